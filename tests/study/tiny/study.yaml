# The smallest study that reaches every rule but the fit. It needs no numba.
name: tiny
shard_size: 1000

figures: {formats: [png], dpi: 50}

scenarios:
  short:
    simulate: "coins.process:heads"
    claims: ["statements:EXACT"]
    grid: {p: [0.5, 0.25]}
    n: [10, 100]
    replicates: 2000

  long:
    simulate: "coins.process:heads"
    claims: ["statements:EXACT"]
    n: [1e3]
    replicates: 1000
