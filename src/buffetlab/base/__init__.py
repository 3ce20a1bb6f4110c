"""What every other folder stands on: errors, safe writing, hashes of code, and the incidence matrix."""
