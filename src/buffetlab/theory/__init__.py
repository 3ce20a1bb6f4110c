"""Closed forms: limits, variances and exact laws. No sampler imports them."""
