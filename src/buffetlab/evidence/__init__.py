"""Distances, bounds and verdicts. Nothing here knows a model."""
