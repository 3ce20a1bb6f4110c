"""Compiling, random numbers, threads, special functions and SciPy's laws. Nothing here knows a model."""
