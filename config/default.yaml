# The study behind the committed results. docs/study.md explains each key.
name: default
seed: 1
shard_size: 50000

tolerances:
  ks: 0.04
  variance: 0.08
  mean: 0.1 # standard deviations: the shift that makes a KS distance of 0.04
  coverage: 0.015
  relative: 0.05
  exceptions: 0.05
  cell_ks: 0.07 # a cell has a third of the replicates, so √3 times the above
  cell_variance: 0.14
  effect: 0.05
  exact_variance: 0.15
  calibration: 0.02

scenarios:
  growth-log:
    about: Logarithmic growth, where every limit is slow.
    simulate: dishes
    alpha: 5
    beta: 0
    c: 1
    grid:
      weights: [1, equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: [1e3, 1e6, 1e15, 1e50, 1e150, 1e300]
    replicates: 20000
    claims: [dishes-lln, dishes-clt, beta-hat]
    required_n: true

  growth-standard:
    about: The standard IBP. β = 0.1 is slow and stays in.
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.1, 0.25, 0.5, 0.75]
    n: [1e3, 1e6, 1e9, 1e12, 1e15, 1e18]
    replicates: 100000
    claims: [dishes-lln, dishes-clt, dishes-exact, beta-hat]
    required_n: true

  growth-weighted-slow:
    about: Random weights at small β.
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0.1, 0.25]
      weights: [equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: [1e3, 1e6, 1e9, 1e12, 1e15, 1e18]
    replicates: 10000
    claims: [dishes-lln, dishes-clt, beta-hat]
    required_n: true

  growth-weighted:
    about: Bounded and unbounded weights at β = 1/2.
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    grid:
      weights: [equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: [1e2, 1e3, 1e4, 1e5, 1e7, 1e9]
    replicates: 10000
    claims: [dishes-lln, dishes-clt, beta-hat]
    required_n: true

  growth-heavy:
    about: Weights whose sums must be drawn one by one, with a power tail among them.
    simulate: dishes
    alpha: 2
    beta: 0.75
    c: 1
    grid:
      weights: [uniform: [1, 3], pareto: [1, 2.5]]
    n: [30, 300, 3000, 30000]
    replicates: 10000
    claims: [dishes-lln, dishes-clt]

  growth-given:
    about: One draw of the weights serves all replicates, so that L_n has a known law.
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.5]
      weights: [2, given: {uniform: [1, 3]}, given: {gamma: [1, 1, 2]}]
    n: [10, 100, 1e3, 1e4]
    replicates: 20000
    claims: [dishes-exact]

  drift:
    about: Weights that settle fast enough for Lemma 6 (decay 0.6), and too slowly (decay 0.1).
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    grid:
      weights:
        - drifting: {base: {equally-likely: [1, 3]}, amplitude: 1, decay: 0.6}
        - drifting: {base: {equally-likely: [1, 3]}, amplitude: 0.3, decay: 0.1}
    n: [1e3, 1e5, 1e7, 1e9]
    replicates: 10000
    claims: [drifting-weights]

  subset:
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    grid:
      weights: [1, equally-likely: [1, 3]]
    n: [1e2, 1e4, 1e6, 1e7]
    replicates: 10000
    claims: [subset]

  menu:
    simulate: dishes
    alpha: 0.5
    c: 2
    grid:
      beta: [0, 0.5]
      weights: [1, equally-likely: [1, 3]]
    n: [10, 1e2, 1e4, 1e6]
    replicates: 20000
    claims: [finite-menu]

  menu-finite:
    about: Many replicates, because e^L has a long tail.
    simulate: dishes
    alpha: 0.5
    beta: -1
    c: 2
    grid:
      weights: [1, equally-likely: [1, 3]]
    n: [10, 1e2, 1e4, 1e6]
    replicates: 200000
    claims: [finite-menu]

  first-customers:
    simulate: paths
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.5]
      weights: [1, equally-likely: [1, 5]]
    n: [1, 2, 3, 4, 5, 6]
    replicates: 200000
    claims: [cid, exchangeable, moments]

  mean-standard:
    about: The standard IBP, to the largest n that can be counted exactly.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    n: [1e2, 1e3, 1e6, 1e9, 1e12, 1e15]
    replicates: 40000
    claims: [mean-exact, mean-lln, mean-clt, prediction-clt, interval-coverage, mean-clt-stable, independent-replicates]

  mean-mixture:
    about: A small α makes σ vary much from path to path.
    simulate: paths
    alpha: 0.5
    beta: 0
    c: 1
    n: [1e3, 1e6, 1e12]
    replicates: 40000
    claims: [mean-mixture]

  mean-power:
    about: The standard IBP with power growth.
    simulate: paths
    alpha: 2
    beta: 0.25
    c: 1
    n: [1e2, 1e4, 1e6, 1e9, 1e12]
    replicates: 10000
    claims: [mean-lln, mean-clt, prediction-clt, interval-coverage]

  mean-negative:
    about: A buffet that stays empty with probability 0.135 when the weights are 1.
    simulate: paths
    alpha: 1
    beta: -1
    c: 2
    grid:
      weights: [1, 2]
    n: [1e2, 1e4, 1e6, 1e12]
    replicates: 100000
    claims: [empty-buffet, mean-lln, mean-clt, prediction-clt, interval-coverage]

  mean-uniform:
    about: Run to two horizons, to show that the stand-in for Z decides no verdict.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    weights: {uniform: [1, 3]}
    grid:
      horizon: [50, 100]
    n: [10, 100, 1000]
    replicates: 40000
    claims: [mean-clt, interval-coverage, mean-clt-stable]

  mean-two-point:
    simulate: paths
    alpha: 2
    beta: 0.25
    c: 1
    weights: {equally-likely: [0.5, 2]}
    n: [10, 100, 1000]
    replicates: 40000
    claims: [mean-clt, interval-coverage, mean-clt-stable, mean-clt-corrected, interval-corrected, independent-replicates]

  mean-weighted-negative:
    simulate: paths
    alpha: 2
    beta: -0.5
    c: 2
    weights: {equally-likely: [1, 5]}
    n: [10, 100, 1000]
    replicates: 30000
    claims: [mean-clt, prediction-clt, interval-coverage, mean-clt-corrected, interval-corrected]

  mean-weighted-steep:
    about: Random weights past the paper's bound on β.
    simulate: paths
    alpha: 2
    beta: 0.6
    c: 1
    weights: {equally-likely: [1, 5]}
    n: [10, 100, 1000]
    replicates: 20000
    claims: [mean-clt, interval-coverage, mean-clt-corrected, interval-corrected]

  long-paths:
    about: Random weights without Z, which allows longer paths.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    grid:
      weights: [uniform: [1, 3], equally-likely: [1, 5]]
    n: [1e2, 1e3, 1e4, 5e4]
    replicates: 10000
    claims: [mean-lln, prediction-clt, prediction-clt-stable, rate-bounds]

  long-paths-power:
    simulate: paths
    alpha: 2
    c: 1
    weights: {equally-likely: [1, 5]}
    grid:
      beta: [0.25, 0.5, 0.75]
    n: [200, 2000, 20000]
    replicates: 10000
    claims: [mean-lln, prediction-clt, prediction-clt-corrected, rate-bounds]

  stable-growth:
    simulate: paths
    alpha: 1
    beta: 0.5
    c: 0
    weights: 1
    n: [1e2, 1e4, 1e6, 1e7]
    replicates: 10000
    claims: [dishes-clt-stable, mean-lln, mean-clt, prediction-clt]

  phase:
    about: At and above the paper's bound on β.
    simulate: paths
    alpha: 2
    c: 1
    weights: 2
    grid:
      beta: [0.5, 0.75]
    n: [1e3, 1e4, 1e5]
    replicates: 10000
    claims: [mean-phase, prediction-clt-corrected]

  map-constant:
    about: The map of coverage over β and r, where Z is drawn without the drift formula.
    simulate: paths
    alpha: 2
    c: 1
    grid:
      beta: [-0.5, 0, 0.25, 0.45, 0.5, 0.75]
      weights: [0.8, 1, 2]
    n: [1e2, 1e3, 1e4]
    replicates: 30000
    claims: [mean-lln, mean-clt, prediction-clt, interval-coverage, mean-clt-corrected, interval-corrected]
    required_n: true

  map-constant-top:
    about: The map's last column. Weights must exceed β.
    simulate: paths
    alpha: 2
    beta: 0.9
    c: 1
    grid:
      weights: [0.95, 1, 2]
    n: [1e2, 1e3, 1e4]
    replicates: 2000
    claims: [interval-coverage, mean-clt-corrected, interval-corrected]
    required_n: true

  map-random:
    about: The map for random weights, with few replicates because each runs on to 500,000 customers.
    simulate: paths
    alpha: 2
    c: 1
    grid:
      beta: [-0.5, 0, 0.25, 0.5, 0.75]
      weights: [uniform: [0.76, 0.94], uniform: [0.76, 1.24], uniform: [1, 3]]
    n: [1e2, 1e3, 1e4]
    replicates: 1000
    shard_size: 250
    claims: [interval-coverage, mean-clt-corrected, interval-corrected]

  map-random-top:
    simulate: paths
    alpha: 2
    beta: 0.9
    c: 1
    grid:
      weights: [uniform: [0.91, 0.99], uniform: [0.91, 1.09], uniform: [1, 3]]
    n: [1e2, 1e3, 1e4]
    replicates: 200
    claims: [interval-coverage, mean-clt-corrected, interval-corrected]

  sticks:
    simulate: sticks
    grid:
      prior: [stable, pitman-yor: -0.25, pitman-yor: 1]
    n: [1, 2, 10, 200]
    replicates: 40000
    claims: [stick-law, stick-pitman-yor]

  sticks-inverse-gaussian:
    simulate: sticks
    grid:
      prior: [inverse-gaussian: 1, inverse-gaussian: 3]
    n: [1, 2, 10, 500]
    replicates: 40000
    claims: [stick-law, stick-inverse-gaussian, stick-size-biased]

  sticks-stable-jumps:
    simulate: sticks
    prior: stable
    n: [1, 2, 3]
    replicates: 40000
    claims: [stick-size-biased]

  sticks-tabulated:
    about: A tilt with two humps and no closed form.
    simulate: sticks
    prior: &humps {tabulated: {t: [0.02, 0.1, 0.5, 4, 30], h: [0, 3, 0.2, 5, 0]}}
    n: [1, 2, 10, 200]
    replicates: 40000
    claims: [stick-law]

  partitions:
    simulate: partitions
    grid:
      prior: [stable, pitman-yor: 1, inverse-gaussian: 1]
    n: [20, 82, 1e4, 1e6, 1e7]
    replicates: 10000
    claims: [partition-law]

  partitions-tabulated:
    simulate: partitions
    prior: *humps
    n: [20, 82, 1e4, 1e6, 1e7]
    replicates: 10000
    claims: [partition-law]

  calibration:
    about: The library's own intervals and test, with every parameter estimated.
    simulate: fits
    alpha: 5
    c: 5
    grid:
      beta: [0, 0.7]
      weights: [uniform: [1, 3]]
    n: [2000]
    replicates: 2000
    shard_size: 500
    claims: [fit-calibration]

fits:
  aircraft: {file: examples/aircraft.csv, forecast: 365}
