"""A config's run under Snakemake: its plan, shards and jobs, and the comparison of two runs."""
