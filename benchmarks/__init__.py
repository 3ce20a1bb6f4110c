"""Timings of buffetlab beside its peers: python -m benchmarks."""
