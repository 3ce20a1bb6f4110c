# The smallest study that reaches both models.
name: tiny
shard_size: 2000

scenarios:
  growth:
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    weights: {equally-likely: [1, 3]}
    n: [1e2, 1e3]
    replicates: 4000
    claims: [dishes-clt]

  sticks:
    simulate: sticks
    prior: stable
    n: [1, 2]
    replicates: 2000
    claims: [stick-law]
