"""Reading and writing tables as people have them."""
