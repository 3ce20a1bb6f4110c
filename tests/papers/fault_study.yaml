# The scenarios that test_planted_faults.py runs, one at a time.
scenarios:
  first-customers:
    {simulate: paths, alpha: 2, beta: 0.5, c: 1, weights: {equally-likely: [1, 5]}, n: [1, 2, 3, 4, 5, 6, 7, 8],
     replicates: 40000, claims: [cid, exchangeable, moments]}
  growth:
    {simulate: dishes, alpha: 2, beta: 0.5, c: 1, n: [1e3, 1e6, 1e9], replicates: 10000,
     claims: [dishes-lln, dishes-clt, dishes-exact, beta-hat]}
  growth-weighted:
    {simulate: dishes, alpha: 2, beta: 0.5, c: 1, weights: {equally-likely: [1, 3]}, n: [1e2, 1e4, 1e6, 1e7],
     replicates: 1000, claims: [dishes-lln, dishes-clt]}
  mean:
    {simulate: paths, alpha: 2, beta: 0, c: 1, n: [1e3, 1e6, 1e9], replicates: 30000,
     claims: [mean-exact, mean-clt, interval-coverage, independent-replicates]}
  sticks:
    {simulate: sticks, prior: {pitman-yor: 1}, n: [1, 2, 20], replicates: 30000,
     claims: [stick-law, stick-pitman-yor]}
  power-tail:
    {simulate: paths, alpha: 2, beta: 0.25, c: 1, weights: {pareto: [1, 1.8]}, n: [10, 100], replicates: 4000,
     claims: [prediction-clt]}
  # The next two have the models and ladders of the default study's mean-two-point and map-random-top.
  tasted:
    {simulate: paths, alpha: 2, beta: 0.25, c: 1, weights: {equally-likely: [0.5, 2]}, horizon: 2, n: [30, 300, 3000],
     replicates: 10000, claims: [dishes-clt, mean-clt, interval-coverage, mean-clt-corrected]}
  steep:
    {simulate: paths, alpha: 2, beta: 0.9, c: 1, weights: {uniform: [1, 3]}, horizon: 2, n: [10, 100, 1000],
     replicates: 30000, claims: [mean-clt-corrected, interval-corrected]}
