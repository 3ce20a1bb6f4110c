# The study behind the committed results. docs/study.md explains each key, and the rule by which
# the ladders are chosen. Replicates are `auto` unless a scenario gives the least and the most.
name: default
seed: 1
shard_size: 120000
strict: true

scenarios:
  growth-log:
    about: Logarithmic growth, where every limit is slow.
    simulate: dishes
    alpha: 5
    beta: 0
    c: 1
    grid:
      weights: [1, equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: &to-1e300 [1e3, 1e6, 1e15, 1e50, 1e150, 1e240, 1e290, 1e300]
    claims: [dishes-lln, dishes-clt, beta-hat, beta-hat-consistent, dishes-clt-stable]
    required_n: true

  growth-standard-log:
    about: The standard IBP with logarithmic growth.
    simulate: dishes
    alpha: 2
    beta: 0
    c: 1
    n: *to-1e300
    claims: &growth-exact [dishes-lln, dishes-clt, dishes-exact, beta-hat, beta-hat-consistent]
    required_n: true

  growth-stable-log:
    about: Stability at β = 0, with rungs so far apart that the pull of the first customers is seen to fall.
    simulate: dishes
    alpha: 2
    beta: 0
    c: 1
    n: [1e3, 1e15, 1e130, 1e300]
    replicates: [12000, 384000]
    claims: [dishes-clt-stable]

  growth-standard-slow:
    about: The standard IBP at small β.
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0.1, 0.25]
    n: [1e3, 1e6, 1e12, 1e18, 1e40, 1e45, 1e50]
    claims: *growth-exact
    required_n: true

  growth-standard:
    about: The standard IBP at large β.
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0.5, 0.75]
    n: [1e3, 1e6, 1e9, 1e12, 1e17, 1e18, 1e19]
    claims: *growth-exact
    required_n: true

  growth-weighted-slowest:
    about: Random weights at β = 0.1.
    simulate: dishes
    alpha: 2
    beta: 0.1
    c: 1
    grid:
      weights: [equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: [1e3, 1e6, 1e12, 1e18, 1e26, 1e28, 1e30]
    claims: [dishes-lln, dishes-clt, beta-hat, beta-hat-consistent]
    required_n: true

  growth-weighted-slow:
    about: Random weights at β = 1/4.
    simulate: dishes
    alpha: 2
    beta: 0.25
    c: 1
    grid:
      weights: [equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: [1e3, 1e6, 1e9, 1e11, 1e13, 1e15]
    claims: [dishes-lln, dishes-clt, beta-hat, dishes-clt-stable]
    required_n: true

  growth-weighted:
    about: Bounded and unbounded weights at β = 1/2.
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    grid:
      weights: [equally-likely: [1, 3], gamma: [1, 1, 2]]
    n: [1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8]
    claims: [dishes-lln, dishes-clt, beta-hat, dishes-clt-stable]
    required_n: true

  growth-heavy:
    about: Weights whose sums must be drawn one by one, with a power tail among them.
    simulate: dishes
    alpha: 2
    beta: 0.75
    c: 1
    grid:
      weights: [uniform: [1, 3], pareto: [1, 2.5]]
    n: [30, 300, 1000, 10000]
    claims: [dishes-clt]

  growth-heavy-followed:
    about: The strong law for the same weights, and for weights with no variance.
    simulate: dishes
    alpha: 2
    beta: 0.75
    c: 1
    followed: 1
    grid:
      weights: [uniform: [1, 3], pareto: [1, 2.5], pareto: [1, 1.8]]
    n: [30, 300, 3000, 3e4, 3e5, 4e5]
    replicates: [500, 8000]
    claims: [dishes-lln]

  growth-infinite-variance:
    about: Condition (5) holds though the weights have no variance.
    simulate: dishes
    alpha: 20
    beta: 0.25
    c: 1
    weights: {pareto: [1, 1.8]}
    n: [30, 300, 3000, 30000]
    claims: [dishes-clt]

  growth-infinite-variance-followed:
    about: The strong law for the same weights.
    simulate: dishes
    alpha: 20
    beta: 0.25
    c: 1
    weights: {pareto: [1, 1.8]}
    followed: 1
    n: [30, 300, 3000, 3e4, 3e5, 4e5]
    replicates: [500, 8000]
    claims: [dishes-lln]

  growth-given:
    about: One draw of the weights serves all replicates, so that L_n has a known law.
    simulate: dishes
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.5]
      weights: [2, given: {uniform: [1, 3]}, given: {gamma: [1, 1, 2]}]
    n: [10, 100, 1e3, 1e4]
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
    n: [1e3, 1e5, 1e7, 1e8, 1e9]
    claims: [drifting-weights]

  subset:
    simulate: dishes
    alpha: 2
    beta: 0.5
    c: 1
    grid:
      weights: [1, equally-likely: [1, 3]]
    n: [1e2, 1e4, 1e7, 1e8, 1e9]
    claims: [subset]

  menu:
    simulate: dishes
    alpha: 0.5
    c: 2
    grid:
      beta: [-1, 0, 0.5]
      weights: [1, equally-likely: [1, 3]]
    n: [10, 1e2, 1e3, 1e4, 1e6]
    claims: [finite-menu]

  first-customers:
    simulate: paths
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.5]
      weights: [1, equally-likely: [1, 5]]
    n: [1, 2, 3, 4, 5, 6]
    claims: [cid, exchangeable, moments, submartingale, exponential-moment]

  mean-standard:
    about: The standard IBP, to the largest n that can be counted exactly.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    n: [1e2, 1e3, 1e6, 1e9, 1e12, 1e15]
    claims: [mean-exact, mean-clt, prediction-clt, predictor-clt, interval-coverage, mean-clt-stable, positive-variance, independent-replicates]

  mean-mixture:
    about: A small α makes σ vary much from path to path.
    simulate: paths
    alpha: 0.5
    beta: 0
    c: 1
    n: [1e3, 1e6, 1e12]
    claims: [mean-mixture]

  mean-power:
    about: The standard IBP with power growth.
    simulate: paths
    alpha: 2
    beta: 0.25
    c: 1
    n: [1e2, 1e4, 1e6, 1e8]
    claims: [mean-clt, prediction-clt, interval-coverage, positive-variance]

  mean-negative:
    about: A buffet that stays empty with probability 0.135 when the weights are 1.
    simulate: paths
    alpha: 1
    beta: -1
    c: 2
    grid:
      weights: [1, 2]
    n: [1e2, 1e4, 1e6, 1e12]
    claims: [empty-buffet, mean-clt, prediction-clt, interval-coverage, interval-repaired]

  mean-uniform:
    about: A short and a long horizon. The long one leaves out 2% of Z's fluctuation after n, or less.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    weights: {uniform: [1, 3]}
    grid:
      horizon: [2, 50]
    n: [10, 100, 1000]
    claims: [mean-clt, predictor-clt, interval-coverage, mean-clt-stable]

  mean-two-point:
    simulate: paths
    alpha: 2
    beta: 0.25
    c: 1
    weights: {equally-likely: [0.5, 2]}
    horizon: 2
    n: [30, 300, 3000]
    replicates: [12000, 384000]
    claims: [mean-clt, predictor-clt, interval-coverage, mean-clt-stable, mean-clt-corrected, interval-corrected, independent-replicates]

  mean-weighted-negative:
    simulate: paths
    alpha: 2
    beta: -0.5
    c: 2
    weights: {equally-likely: [1, 5]}
    horizon: 2
    n: [30, 300, 3000]
    replicates: [48000, 384000]
    claims: [empty-buffet, mean-clt, prediction-clt, interval-coverage, interval-repaired, mean-clt-corrected, interval-corrected]

  mean-weighted-steep:
    about: Random weights past the paper's bound on β, with a long horizon.
    simulate: paths
    alpha: 2
    beta: 0.6
    c: 1
    weights: {equally-likely: [1, 5]}
    horizon: 25
    n: [10, 100, 1000]
    claims: [mean-clt, interval-coverage, mean-clt-corrected, interval-corrected]

  mean-far:
    about: Random weights at a large n and κ = 5.5, where 2κ − 1 stands far from any other formula.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    weights: {discrete: {values: [1, 20], probabilities: [0.95, 0.05]}}
    horizon: 2
    n: [1e2, 1e3, 1e4, 1e5]
    replicates: [12000, 48000]
    claims: [mean-clt, prediction-clt, predictor-clt, mean-clt-stable, prediction-clt-stable]

  mean-unlike:
    about: Weights that are not identically distributed, and unbounded ones.
    simulate: paths
    alpha: 2
    beta: 0.25
    c: 1
    grid:
      weights: [drifting: {base: {equally-likely: [1, 5]}, amplitude: 3, decay: 0.5}, gamma: [1, 1, 2]]
    horizon: 2
    n: [10, 100, 3000]
    replicates: [12000, 768000]
    claims: [mean-clt, prediction-clt, mean-clt-corrected, prediction-clt-corrected]

  off-centre:
    about: A drift too slow for the corrected CLT.
    simulate: paths
    alpha: 2
    beta: 0.75
    c: 1
    weights: {drifting: {base: 1, amplitude: 0.5, decay: 0.25}}
    horizon: 2
    n: [30, 300, 3000]
    claims: [off-centre]

  long-paths:
    about: Random weights without Z.
    simulate: paths
    alpha: 2
    beta: 0
    c: 1
    grid:
      weights: [uniform: [1, 3], equally-likely: [1, 5]]
    n: [30, 300, 3000, 30000]
    claims: [prediction-clt, prediction-clt-stable, rate-bounds, exponential-moment, positive-variance]

  long-paths-power:
    simulate: paths
    alpha: 2
    c: 1
    weights: {equally-likely: [1, 5]}
    grid:
      beta: [0.25, 0.5]
    n: [1e2, 1e3, 1e4]
    claims: [dishes-clt, prediction-clt, prediction-clt-corrected, rate-bounds, positive-variance]

  long-paths-steep:
    about: Here L_n is large enough for Theorem 5 on paths with every tasting drawn.
    simulate: paths
    alpha: 2
    beta: 0.75
    c: 1
    weights: {equally-likely: [1, 5]}
    n: [1e2, 1e3, 1e4]
    claims: [dishes-clt, prediction-clt, prediction-clt-corrected, rate-bounds]

  strong-laws-weighted:
    about: Every path is followed at every m, with each tasting drawn.
    simulate: paths
    alpha: 2
    c: 1
    followed: 1
    grid:
      beta: [0, 0.25, 0.5]
      weights: [uniform: [1, 3], equally-likely: [1, 5]]
    n: &followed [1e2, 1e3, 1e4, 1e5, 2e5]
    replicates: [500, 8000]
    claims: [mean-lln, tail-averages, second-moment]

  strong-laws-tasted:
    about: Theorem 4 at β = 1/2, on paths with each tasting drawn.
    simulate: paths
    alpha: 2
    beta: 0.5
    c: 1
    weights: {equally-likely: [1, 5]}
    followed: 1
    n: *followed
    replicates: [500, 8000]
    claims: [dishes-lln]

  strong-laws-steep:
    about: The same at β = 3/4, where the tastings also test Theorem 4.
    simulate: paths
    alpha: 2
    beta: 0.75
    c: 1
    weights: {equally-likely: [1, 5]}
    followed: 1
    n: [1e2, 1e3, 2e4, 2e5, 2.4e5]
    replicates: [500, 8000]
    claims: [dishes-lln, mean-lln]

  strong-laws-constant:
    simulate: paths
    alpha: 2
    c: 1
    followed: 0.05
    grid:
      beta: [-0.5, 0, 0.25, 0.45, 0.5]
      weights: [0.8, 1, 2]
    n: *followed
    claims: [mean-lln]
    required_n: true

  strong-laws-constant-steep:
    simulate: paths
    alpha: 2
    beta: 0.75
    c: 1
    followed: 1
    grid:
      weights: [0.8, 1, 2]
    n: *followed
    replicates: [500, 8000]
    claims: [mean-lln]
    required_n: true

  strong-laws-negative:
    simulate: paths
    alpha: 1
    beta: -1
    c: 2
    followed: 0.05
    grid:
      weights: [1, 2]
    n: *followed
    claims: [mean-lln, tail-averages]

  stable-growth:
    simulate: paths
    alpha: 1
    beta: 0.5
    c: 0
    weights: 1
    n: [1e2, 1e4, 1e5, 1e6]
    claims: [mean-lln, mean-clt, prediction-clt]

  stable-growth-counts:
    simulate: dishes
    alpha: 1
    beta: 0.5
    c: 0
    n: [1e2, 1e4, 1e6, 1e8, 1e10]
    claims: [dishes-clt-stable]

  phase:
    about: At and above the paper's bound on β.
    simulate: paths
    alpha: 2
    c: 1
    weights: 2
    grid:
      beta: [0.5, 0.75]
    n: [1e2, 1e3, 1e4]
    claims: [mean-phase, prediction-clt-corrected]

  map-constant:
    about: The map of coverage over β and r. Its intervals are for Z itself.
    simulate: paths
    alpha: 2
    c: 1
    grid:
      beta: [0, 0.25, 0.45, 0.5, 0.75]
      weights: [0.8, 1, 2]
    n: &map [30, 300, 3000]
    claims: [mean-clt, prediction-clt, interval-coverage, mean-clt-corrected, interval-corrected]
    required_n: true

  map-constant-negative:
    about: The map's first column, where the buffet can stay empty.
    simulate: paths
    alpha: 2
    beta: -0.5
    c: 1
    grid:
      weights: [0.8, 1, 2]
    n: [1e2, 1e3, 1e4, 1e6, 1e8]
    claims: [mean-clt, prediction-clt, interval-coverage, interval-repaired, mean-clt-corrected, interval-corrected]
    required_n: true

  map-constant-top:
    about: The map's last column. Weights must exceed β.
    simulate: paths
    alpha: 2
    beta: 0.9
    c: 1
    grid:
      weights: [1, 2]
    n: &map-top [10, 100, 1000]
    claims: &map-claims [interval-coverage, mean-clt-corrected, interval-corrected]
    required_n: true

  map-constant-corner:
    about: Weights barely above β, where the limits come last.
    simulate: paths
    alpha: 2
    beta: 0.9
    c: 1
    weights: 0.95
    n: &map-corner [60, 600, 6000]
    claims: *map-claims
    required_n: true

  map-random:
    about: The map for random weights. Its intervals are for E(Z | F_m) at m = 2n, and narrower to match.
    simulate: paths
    alpha: 2
    c: 1
    horizon: 2
    grid:
      beta: [0, 0.25, 0.5, 0.75]
      weights: [uniform: [0.76, 0.94], uniform: [0.76, 1.24], uniform: [1, 3]]
    n: *map
    claims: *map-claims

  map-random-negative:
    simulate: paths
    alpha: 2
    beta: -0.5
    c: 1
    horizon: 2
    grid:
      weights: [uniform: [0.76, 0.94], uniform: [0.76, 1.24]]
    n: *map
    claims: &negative [interval-coverage, interval-repaired, mean-clt-corrected, interval-corrected]

  map-random-negative-slow:
    about: A dish that everybody takes leaves σ̂ at 0 for long, so coverage settles slowly here.
    simulate: paths
    alpha: 2
    beta: -0.5
    c: 1
    horizon: 2
    weights: {uniform: [1, 3]}
    n: *map
    replicates: 120000
    claims: *negative

  map-random-top:
    simulate: paths
    alpha: 2
    beta: 0.9
    c: 1
    horizon: 2
    grid:
      weights: [uniform: [0.91, 1.09], uniform: [1, 3]]
    n: *map-top
    claims: *map-claims

  map-random-corner:
    simulate: paths
    alpha: 2
    beta: 0.9
    c: 1
    weights: {uniform: [0.91, 0.99]}
    horizon: 2
    n: *map-corner
    claims: *map-claims

  sticks:
    simulate: sticks
    grid:
      prior: [stable, pitman-yor: -0.45, pitman-yor: -0.25, pitman-yor: 1]
    n: [1, 2, 10, 200]
    claims: [stick-law, stick-pitman-yor]

  sticks-inverse-gaussian:
    simulate: sticks
    grid:
      prior: [inverse-gaussian: 1, inverse-gaussian: 3]
    n: [1, 2, 10, 500]
    claims: [stick-law, stick-inverse-gaussian, stick-size-biased]

  sticks-stable-jumps:
    simulate: sticks
    prior: stable
    n: [1, 2, 3]
    claims: [stick-size-biased]

  sticks-tabulated:
    about: A tilt with two humps and no closed form.
    simulate: sticks
    prior: &humps {tabulated: {t: [0.02, 0.1, 0.5, 4, 30], h: [0, 3, 0.2, 5, 0]}}
    n: [1, 2, 10, 200]
    claims: [stick-law]

  partitions:
    simulate: partitions
    grid:
      prior: [stable, pitman-yor: 1, inverse-gaussian: 1, *humps]
    n: [20, 82, 1e4, 1e6, 1e7, 1e8, 1.2e8]
    claims: [partition-law]

  calibration:
    about: The library's own intervals and test, with every parameter estimated.
    simulate: fits
    alpha: 5
    c: 5
    grid:
      beta: [0, 0.7]
      weights: [uniform: [1, 3]]
    n: [1000]
    replicates: [4000, 16000]
    shard_size: 2000
    claims: [fit-calibration]

# Statements that are tried and may stay open, each with the reason. No replicates are added for them.
open:
  growth-log:
    dishes-clt-stable: The pull of the first ten customers fades like 1/√(log n), too slowly for a fall to be seen between these rungs.
    beta-hat: &skewed The skewness of β̂ fades like 1/√(log n). A run that sees it cannot see it fall between these rungs.
  growth-standard-log:
    beta-hat: *skewed
  growth-heavy: &power-tail
    sampler-moments: Under a power tail one weight can stop all later births, and allowing for that takes about 100,000 paths.
  growth-infinite-variance:
    <<: *power-tail
    dishes-clt: With no variance in the weights, the shape of L_n settles too slowly for a fall to be seen by n = 30,000.
  growth-heavy-followed: &few-paths
    sampler-moments: &costly These paths are too costly to draw the thousands that its tests need. Other scenarios check the same sampler.
  growth-infinite-variance-followed:
    <<: *few-paths
    dishes-lln: The worst later error is still above its tolerance at n = 30,000, and every weight must be drawn.
  mean-weighted-negative:
    interval-repaired: &no-spread While σ̂ is still 0 on some paths, the standardised statistic has a small gap that hardly falls by n = 3000.
    interval-corrected: *no-spread
  mean-far:
    mean-clt-stable: &rare-weights Given a low Z, the law is at the edge of its tolerance at n = 10,000. A rung at a million would cost ten times as much.
    prediction-clt-stable: *rare-weights
  long-paths:
    positive-variance: At β = 0, Q − Z² is often tiny, so the chance that its estimate is below 1/√n is still above its tolerance at n = 3000.
  long-paths-power:
    dishes-clt: At n = 1000, L_n takes so few values that its steps alone are near or above the tolerance for KS.
  strong-laws-weighted: *few-paths
  strong-laws-tasted:
    <<: *few-paths
    dishes-lln: At n = 10,000 there are too few dishes for the worst later error to be within 5%, and every tasting must be drawn.
  strong-laws-steep: *few-paths
  strong-laws-constant-steep:
    <<: *few-paths
    dishes-exact: *costly
  map-random-negative-slow:
    interval-repaired: *no-spread
    mean-clt-corrected: *no-spread
    interval-corrected: *no-spread
  calibration: *few-paths

# Which scenarios the papers' figures show in detail: for each tag, a part of each scenario's grid.
tags:
  typical-growth: {growth-weighted: {weights: [equally-likely: [1, 3]]}}
  slow-growth: {growth-log: {weights: [equally-likely: [1, 3]]}}
  growth-by-beta: {growth-standard-log: {}, growth-standard-slow: {beta: [0.1]}, growth-standard: {}}
  growth-paths:
    growth-log: {weights: [equally-likely: [1, 3]]}
    growth-weighted-slow: {weights: [equally-likely: [1, 3]]}
    growth-heavy-followed: {weights: [uniform: [1, 3]]}
  mean-paths:
    mean-unlike: {weights: [drifting: {base: {equally-likely: [1, 5]}, amplitude: 3, decay: 0.5}]}
    mean-power: {}
  varied-weights: {mean-far: {}}
  slow-mean: {map-constant: {beta: [0.45], weights: [0.8]}}
  slow-prediction: {long-paths-power: {beta: [0.25]}}
  stability:
    mean-two-point: {}
    long-paths: {weights: [equally-likely: [1, 5]]}
    growth-weighted: {weights: [gamma: [1, 1, 2]]}
  biased-by-beta: {map-constant: {beta: [0.25, 0.45, 0.5, 0.75], weights: [2]}}
  corrected-mean: {mean-weighted-steep: {}, map-constant: {beta: [0.5], weights: [2]}}
  corrected-prediction: {long-paths-steep: {}}
  unweighted-interval: {mean-standard: {}}
  weighted-interval: {mean-uniform: {horizon: [50]}}
  biased-interval: {map-constant: {beta: [0.5], weights: [2]}}
  empty-buffet: {mean-negative: {weights: [1]}}
  tilted-sticks: {sticks-inverse-gaussian: {prior: [inverse-gaussian: 1]}}
  beta-sticks: {sticks: {prior: [pitman-yor: -0.25, pitman-yor: 1, stable]}}
  partitions: {partitions: {prior: [*humps, pitman-yor: 1, inverse-gaussian: 1, stable]}}

fits:
  aircraft: {file: examples/aircraft.csv, forecast: 365}
