"""The steps that the Snakemake rules call: simulate, judge, draw, report."""
