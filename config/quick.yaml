# Every rule and every claim in about a minute. With so few replicates some verdicts stay open.
name: quick

scenarios:
  growth:
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.25]
      weights: [1, 2]
    n: [1e3, 1e6, 1e9, 1e12]
    replicates: 10000
    claims: [dishes-lln, dishes-clt, dishes-exact, beta-hat, beta-hat-consistent, dishes-clt-stable, subset]
    required_n: true

  growth-weighted:
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    weights: {drifting: {base: 2, amplitude: 1, decay: 0.6}}
    n: [1e2, 1e3, 1e5]
    replicates: 2000
    claims: [drifting-weights, finite-menu]

  first-customers:
    simulate: paths
    alpha: 2
    beta: 0.5
    c: 1
    weights: {equally-likely: [1, 5]}
    n: [1, 2, 3, 4]
    replicates: 25000
    claims: [cid, exchangeable, moments, submartingale, exponential-moment]

  mean-standard:
    simulate: paths
    alpha: 0.5
    beta: 0
    c: 1
    n: [1e3, 1e6, 1e12]
    replicates: 20000
    claims: [mean-exact, mean-clt, prediction-clt, interval-coverage, mean-clt-stable, mean-mixture, positive-variance, independent-replicates]

  mean-weighted:
    simulate: paths
    alpha: 2
    beta: 0.25
    c: 1
    weights: {equally-likely: [0.5, 2]}
    horizon: 2
    n: [20, 200, 2000]
    replicates: 10000
    claims: [mean-lln, tail-averages, second-moment, mean-clt, prediction-clt, predictor-clt, prediction-clt-stable, interval-coverage, rate-bounds]

  map:
    simulate: paths
    alpha: 2
    c: 1
    grid:
      beta: [0.5, 0.75]
      weights: [0.8, 2]
    n: [10, 100, 1000]
    replicates: 4000
    claims: [mean-phase, interval-coverage, mean-clt-corrected, prediction-clt-corrected, interval-corrected]
    required_n: true

  off-centre:
    simulate: paths
    alpha: 2
    beta: 0.75
    c: 1
    weights: {drifting: {base: 1, amplitude: 0.5, decay: 0.25}}
    horizon: 2
    n: [30, 300]
    replicates: 4000
    claims: [off-centre]

  empty:
    simulate: paths
    alpha: 1
    beta: -1
    c: 2
    n: [1e2, 1e4, 1e6]
    replicates: 30000
    claims: [empty-buffet, interval-coverage, interval-repaired]

  sticks:
    simulate: sticks
    prior: stable
    n: [1, 2, 50]
    replicates: 20000
    claims: [stick-law, stick-pitman-yor, stick-size-biased]

  sticks-inverse-gaussian:
    simulate: sticks
    prior: {inverse-gaussian: 1}
    n: [1, 2, 200]
    replicates: 20000
    claims: [stick-law, stick-inverse-gaussian]

  partitions:
    simulate: partitions
    grid:
      prior: [pitman-yor: 1, tabulated: {t: [0.02, 0.1, 0.5, 4, 30], h: [0, 3, 0.2, 5, 0]}]
    n: [20, 1e3, 1e5, 1e6]
    replicates: 4000
    claims: [partition-law]

  calibration:
    simulate: fits
    alpha: 5
    beta: 0.5
    c: 5
    weights: 2
    n: [200]
    replicates: 100
    claims: [fit-calibration]

fits:
  aircraft: {file: examples/aircraft.csv, forecast: 365}
