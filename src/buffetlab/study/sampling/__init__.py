"""One module a kind of scenario, each with `simulate(spec, first, count)` and `warm_up()`."""
