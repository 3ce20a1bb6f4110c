"""What can be claimed: `claim` says what all kinds share, and each kind has a module beside it."""
