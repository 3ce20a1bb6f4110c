# The full study on SLURM: snakemake --profile profiles/slurm
executor: slurm
configfile: ../../config/full.yaml
jobs: 200
latency-wait: 60
retries: 1
show-failed-logs: true
