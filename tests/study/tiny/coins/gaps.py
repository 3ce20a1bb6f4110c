import numpy as np


def gaps(n):
    return np.diff(n, prepend=0)
