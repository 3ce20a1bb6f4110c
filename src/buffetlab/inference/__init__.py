"""Fits, intervals, forecasts and mixtures for users' own data."""
