"""The weighted Indian buffet process. `model` is its face, and chooses among the samplers beside it."""
