"""`fit_mixture` beside scikit-learn's BayesianGaussianMixture on labelled data, for docs/mixtures.md.

python checks/mixture_accuracy.py        needs scikit-learn, which also supplies iris and wine
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture

import buffetlab as bl

FOLDS = 3
NEW = 1000
"""Held-out points of a simulated mixture."""

type Method = Callable[[np.ndarray], tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]]
"""From points to their labels and a log density."""


def ours(x: np.ndarray):
    fit = bl.fit_mixture(x, rng=0)
    return fit.labels, fit.log_density


def theirs(x: np.ndarray, **options: int):
    with warnings.catch_warnings(action="ignore"):
        model = BayesianGaussianMixture(random_state=0, **options).fit(x)
    return model.predict(x), model.score_samples


# By default the peer has room for one component, so it is also run with room for ten.
METHODS: dict[str, Method] = {"buffetlab": ours, "peer": theirs, "peer, 10": partial(theirs, n_components=10)}


def public() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    birds = pd.read_csv(Path(__file__).parents[1] / "examples" / "penguin_sizes.csv")
    yield "Penguins", birds.iloc[:, 1:].to_numpy(float), birds["species"].to_numpy()
    yield "Iris", *load_iris(return_X_y=True)
    yield "Wine", *load_wine(return_X_y=True)


def simulated(
    n: int, d: int, groups: int, apart: float, freedom: float = 1e6
) -> tuple[np.ndarray, np.ndarray]:
    """Student groups of random shapes and shares, with centres about `apart` standard deviations apart."""
    rng = np.random.default_rng([n, d, groups])
    labels = rng.choice(groups, n + NEW, p=rng.dirichlet(np.full(groups, 5)))
    x = np.empty((n + NEW, d))
    for group in range(groups):
        shape = stats.wishart(d + 4, np.eye(d) / (d + 4)).rvs(random_state=rng)
        law = stats.multivariate_t(rng.normal(0, apart / np.sqrt(2 * d), d), shape, df=freedom)
        x[labels == group] = law.rvs(np.sum(labels == group), random_state=rng)
    return x, labels


SIMULATED = {
    "One normal law": (200, 3, 1, 0),
    "6 groups, apart": (400, 2, 6, 15),
    "3 groups, overlapping": (400, 2, 3, 3),
    "3 groups, Student's t with 3 degrees": (400, 3, 3, 10, 3),
    "4 groups, apart": (300, 10, 4, 7),
}


def cross_validated(method: Method, x: np.ndarray) -> float:
    fold = np.random.default_rng(0).permutation(len(x)) % FOLDS
    return float(np.concatenate([method(x[fold != k])[1](x[fold == k]) for k in range(FOLDS)]).mean())


def show(name: str, shape: tuple[int, ...], scores: list[tuple[float, float]]) -> None:
    cells = [f"{score:.2f}" for kind in zip(*scores, strict=True) for score in kind]
    print(f"| {name}, {shape[0]} × {shape[1]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| Data |", *(f"{kind}: {name} |" for kind in ("ARI", "Log density") for name in METHODS))
    print("|---" * 7 + "|")
    for name, x, truth in public():
        scores = [
            (adjusted_rand_score(truth, run(x)[0]), cross_validated(run, x)) for run in METHODS.values()
        ]
        show(name, x.shape, scores)
    for name, design in SIMULATED.items():
        x, truth = simulated(*design)
        fits = [run(x[:-NEW]) for run in METHODS.values()]
        scores = [(adjusted_rand_score(truth[:-NEW], labels), at(x[-NEW:]).mean()) for labels, at in fits]
        show(name, design, scores)
