"""The style sheet and drawing helpers, which take plain arrays."""
