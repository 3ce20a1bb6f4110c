from scipy import stats

import buffetlab as bl

EXACT = bl.has_law("heads-exact", lambda s: s["H"], lambda n, p: stats.binom(n, p))
FALSE = bl.has_law("heads-false", lambda s: s["H"], lambda n: stats.binom(n, 0.9))
MISSPELT = bl.has_law("heads-misspelt", lambda s: s["T"], lambda n: stats.binom(n, 0.5))
