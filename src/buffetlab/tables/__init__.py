"""From tables as people have them to an `Incidence`, or to columns of numbers. `reader` is the way in."""
