# The default scenarios with ten times the replicates or more, for a cluster.
name: full
shard_size: 10000
replicate_factor: 10
least_replicates: 100000

tolerances:
  ks: 0.02
  mean: 0.05
  cell_ks: 0.035
