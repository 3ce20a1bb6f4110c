"""The weighted Indian buffet process and its samplers."""
