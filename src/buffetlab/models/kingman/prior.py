"""1/2-stable Poisson-Kingman priors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from buffetlab.base.errors import InputError, finite_number, positive_number, whole_number
from buffetlab.models.kingman.mass import FixedMass, GammaTilt, MassLaw, UserTilt, log_masses
from buffetlab.models.kingman.sticks import (
    ClusterCounts,
    Sticks,
    break_as_printed,
    break_by_normals,
    fill_counts,
    fill_labels,
)
from buffetlab.numerics import Floats
from buffetlab.numerics.draws import Stream, compiled_stream
from buffetlab.numerics.laws import draw
from buffetlab.numerics.parallel import ordered_map
from buffetlab.numerics.seeds import Seed, root_sequence, stream

MAX_VALUES = 10**9
"""In one result: 8 GB."""
MAX_ROW = 10**8
"""Sticks, items or clusters in one replicate, which is one uninterruptible call of a few seconds."""
MAX_PARAMETER = 1e6
BLOCK_WORK = 2**19
"""Steps that a thread takes at a time. No result depends on it."""


@dataclass(frozen=True, repr=False)
class PoissonKingman:
    """The 1/2-stable Poisson-Kingman prior whose total mass T has density h(t) f(t). Use a constructor below.

    Parameters
    ----------
    mass : MassLaw
        The law of T.
    name : str
        The constructor's call, for `repr`.

    Examples
    --------
    >>> import buffetlab as bl
    >>> bl.PoissonKingman.pitman_yor(theta=1).sticks(200, size=1000, rng=1).shape
    (1000, 200)
    """

    mass: MassLaw
    name: str

    def __repr__(self) -> str:
        return f"PoissonKingman.{self.name}"

    @classmethod
    def stable(cls) -> Self:
        """The normalised 1/2-stable process: h = 1.

        Examples
        --------
        >>> import buffetlab as bl
        >>> bl.PoissonKingman.stable()
        PoissonKingman.stable()
        """
        return cls(GammaTilt(0.0, 0.0), "stable()")

    @classmethod
    def pitman_yor(cls, theta: float) -> Self:
        """Pitman-Yor with discount 1/2 and strength θ > −1/2: h ∝ t^(−θ).

        Parameters
        ----------
        theta : float
            At most 1e6.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.pitman_yor(theta=1)
        """
        if finite_number("theta", theta) <= -0.5:
            raise InputError(f"Pitman-Yor with discount 1/2 needs theta > -1/2, not {theta}")
        return cls(
            GammaTilt(finite_number("theta", theta, -0.5, MAX_PARAMETER), 0.0), f"pitman_yor({theta:g})"
        )

    @classmethod
    def inverse_gaussian(cls, b: float) -> Self:
        """The normalised inverse Gaussian process: h = exp(b − b² t), b > 0.

        Parameters
        ----------
        b : float
            From 1e-6 to 1e6.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.inverse_gaussian(b=2)
        """
        return cls(GammaTilt(0.0, _rate(b)), f"inverse_gaussian({b:g})")

    @classmethod
    def doubly_tilted(cls, theta: float, b: float) -> Self:
        """h ∝ t^(−θ) exp(−b² t). With b > 0, θ may have any sign; b = 0 is Pitman-Yor.

        Parameters
        ----------
        theta : float
            From −1e6 to 1e6.
        b : float
            0, or from 1e-6 to 1e6.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.doubly_tilted(theta=-2, b=1)
        """
        if finite_number("b", b) == 0:
            return cls.pitman_yor(theta)
        law = GammaTilt(finite_number("theta", theta, -MAX_PARAMETER, MAX_PARAMETER), _rate(b))
        return cls(law, f"doubly_tilted({theta:g}, {b:g})")

    @classmethod
    def fixed_mass(cls, t: float) -> Self:
        """The stable process given T = t.

        Parameters
        ----------
        t : float
            From 1e-12 to 1e100.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.fixed_mass(0.3)
        """
        return cls(FixedMass(positive_number("t", t, 1e-12, 1e100)), f"fixed_mass({t:g})")

    @classmethod
    def from_tilt(cls, h: Callable[[Any], Any], points: ArrayLike = (), log: bool = False) -> Self:
        """Any h ≥ 0 with 0 < ∫ h f < ∞, normalised or not, taking arrays or one number at a time.

        Parameters
        ----------
        h : function
            It is searched at steps of 0.012% for t from 1e-6 to 8e6, and of 1.6% from 1e-13 to 1e304.
        points : list of float
            A value of t inside each peak that is narrower than that.
        log : bool
            Whether the function gives log h.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.from_tilt(lambda t: 1 < t < 2)
        """
        if not callable(h):
            raise InputError(f"h must be a function of the total mass t, not {h!r}")
        hints = [positive_number("each of points", t, 1e-13, 1e300) for t in np.ravel(points).tolist()]
        return cls(UserTilt(h, hints, log), f"from_tilt({getattr(h, '__name__', 'h')})")

    def log_tilt(self, t: ArrayLike) -> Floats:
        """log h(t), with h scaled so that ∫ h f = 1.

        Parameters
        ----------
        t : array
            Positive values of the total mass.

        Examples
        --------
        >>> import buffetlab as bl
        >>> float(bl.PoissonKingman.inverse_gaussian(2).log_tilt(1))
        -2.0
        """
        t = np.asarray(t, dtype=float)
        if not (t > 0).all():
            raise InputError("h(t) is defined for t > 0 only")
        return self.mass.log_tilt(t)[()]

    def total_mass(self, size: int | None = None, rng: Seed = None) -> Floats:
        """Draws of T.

        Parameters
        ----------
        size, rng
            As in `sticks`.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.stable()
        >>> prior.total_mass(1000, rng=1).shape
        (1000,)
        """
        return _shaped(self._start(size, 1, rng)[0], size)

    def sticks(
        self, k: int, size: int | None = None, rng: Seed = None, *, workers: int | None = None
    ) -> Floats:
        """The weights P_1, …, P_k in size-biased order, of shape (size, k). They sum to less than 1.

        Parameters
        ----------
        k : int
            The number of sticks.
        size : int, optional
            The number of replicates. None gives one, with no leading axis; 0 only checks the request.
        rng : int, SeedSequence or Generator, optional
            A seed gives the same total masses in every method.
        workers : int, optional
            Threads; by default one per core. The numbers do not depend on it.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.stable()
        >>> prior.sticks(50, rng=1).shape
        (50,)
        """
        k = _row_length("k", k)
        mass, root = self._start(size, k, rng)
        weights, unwanted = np.empty((mass.size, k)), np.empty((0, 0))

        def fill(rows: slice, rng: Stream) -> None:
            break_by_normals(mass[rows], rng, unwanted, weights[rows], unwanted)

        _in_blocks(fill, mass.size, k, root, workers)
        return _shaped(weights, size)

    def break_sticks(
        self,
        k: int,
        size: int | None = None,
        rng: Seed = None,
        method: Literal["normal", "printed"] = "normal",
        *,
        workers: int | None = None,
    ) -> Sticks:
        """`sticks` with all that goes into them, from one normal a stick or from Theorem 1 as printed.

        Parameters
        ----------
        k, size, rng, workers
            As in `sticks`.
        method : {"normal", "printed"}
            Both have the same law.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.stable()
        >>> prior.break_sticks(50, size=10, rng=1).log_odds.shape
        (10, 50)
        """
        if method not in ("normal", "printed"):
            raise InputError(f"method must be 'normal' or 'printed', not {method!r}")
        k = _row_length("k", k)
        mass, root = self._start(size, 3 * k, rng)
        parts = np.empty((3, mass.size, k))

        def fill(rows: slice, rng: Stream) -> None:
            break_by_normals(mass[rows], rng, *parts[:, rows])

        if method == "normal":
            _in_blocks(fill, mass.size, k, root, workers)
        elif mass.size:
            break_as_printed(mass, stream(root, "printed"), *parts)
        logs = log_masses(self.mass, mass, stream(root, "overflow"))
        return Sticks(*(_shaped(part, size) for part in (mass, logs, *parts)))

    def partition(
        self, n: int, size: int | None = None, rng: Seed = None, *, workers: int | None = None
    ) -> NDArray[np.int64]:
        """Cluster labels 0, 1, … of n items in order of appearance, of shape (size, n).

        Parameters
        ----------
        n : int
            The number of items.
        size, rng, workers
            As in `sticks`.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.stable()
        >>> prior.partition(82, size=10, rng=1).shape
        (10, 82)
        """
        n = _row_length("n", n)
        mass, root = self._start(size, n, rng)
        labels = np.empty((mass.size, n), dtype=np.int64)
        _in_blocks(lambda rows, rng: fill_labels(mass[rows], rng, labels[rows]), mass.size, n, root, workers)
        return _shaped(labels, size)

    def draw(
        self, n: int, base: Any, size: int | None = None, rng: Seed = None, *, workers: int | None = None
    ) -> NDArray[Any]:
        """n values from each of `size` random measures whose atoms follow `base`, a SciPy law.

        The shape is (size, n), followed by the shape of one atom if the law is multivariate.

        Parameters
        ----------
        n : int
            The number of values from each measure.
        base : SciPy law
            Frozen, or of the newer kind.
        size, rng, workers
            As in `sticks`.

        Examples
        --------
        >>> import buffetlab as bl
        >>> from scipy import stats
        >>> bl.PoissonKingman.stable().draw(82, stats.norm(0, 1), rng=1).shape
        (82,)
        """
        if not hasattr(base, "rvs") and not hasattr(base, "sample"):
            raise InputError(f"base must be a SciPy law such as scipy.stats.norm(0, 1), not {base!r}")
        root = root_sequence(rng)
        labels = np.atleast_2d(self.partition(n, size, root, workers=workers))
        clusters = labels.max(axis=1) + 1
        labels += (np.cumsum(clusters) - clusters)[:, None]
        # One spare atom, because multivariate laws drop the leading axis of a single draw.
        atoms = draw(base, int(clusters.sum()) + 1, stream(root, "atoms"))
        return _shaped(atoms[labels], size)

    def cluster_counts(
        self, n: int | Sequence[int], size: int | None = None, rng: Seed = None, *, workers: int | None = None
    ) -> ClusterCounts:
        """The number of clusters among the first n items, at each of an increasing list of n.

        Parameters
        ----------
        n : int or list of int
            Up to 1e15.
        size, rng, workers
            As in `sticks`.

        Examples
        --------
        >>> import buffetlab as bl
        >>> prior = bl.PoissonKingman.stable()
        >>> prior.cluster_counts([100, 10**9], size=10, rng=1).counts.shape
        (10, 2)
        """
        rungs = np.array([whole_number("n", rung) for rung in np.ravel(n).tolist()], dtype=float)
        if rungs.size == 0 or (np.diff(rungs) <= 0).any() or rungs[-1] > 1e15:
            raise InputError(f"n must be an increasing list of sample sizes up to 1e15, not {n}")
        mass, root = self._start(size, rungs.size, rng)
        # With no replicate to go by, the request is judged on a trial sample of masses.
        trial = mass if mass.size else self.mass.sample(1000, stream(root, "mass"))
        clusters = np.minimum(rungs[-1], np.sqrt(rungs[-1] / trial))
        if clusters.max() > MAX_ROW:
            raise InputError(
                f"n = {rungs[-1]:g} gives about {clusters.max():.1g} clusters, and the limit is {MAX_ROW:g}. "
                "At that size use the limit √(n / T), with T from total_mass"
            )
        counts = np.empty((mass.size, rungs.size), dtype=np.int64)

        def fill(rows: slice, rng: Stream) -> None:
            fill_counts(mass[rows], rng, rungs, counts[rows])

        _in_blocks(fill, mass.size, clusters.mean() + rungs.size, root, workers)
        return ClusterCounts(_shaped(counts, size), _shaped(mass, size))

    def _start(self, size: int | None, values_each: int, rng: Seed) -> tuple[Floats, np.random.SeedSequence]:
        rows = 1 if size is None else whole_number("size", size, 0)
        if rows * values_each > MAX_VALUES:
            raise InputError(
                f"the result would hold {rows * values_each:.3g} numbers, and the limit is {MAX_VALUES:g}. "
                "Ask for fewer replicates in each call"
            )
        root = root_sequence(rng)
        return self.mass.sample(rows, stream(root, "mass")), root


def _rate(b: float) -> float:
    return positive_number("b", b, 1 / MAX_PARAMETER, MAX_PARAMETER)


def _row_length(name: str, value: int) -> int:
    if whole_number(name, value) > MAX_ROW:
        raise InputError(f"{name} is limited to {MAX_ROW:g}, not {value:g}; cluster_counts goes further")
    return int(value)


def _shaped(values: NDArray[Any], size: int | None) -> Any:
    return values[0] if size is None else values


def _in_blocks(
    fill: Callable[[slice, Stream], None],
    rows: int,
    work_each: float,
    root: np.random.SeedSequence,
    workers: int | None,
) -> None:
    step = max(1, int(BLOCK_WORK / work_each))

    def block(first: int) -> None:
        fill(slice(first, first + step), compiled_stream(root, first))

    for _ in ordered_map(block, range(0, rows, step), label="sampling", workers=workers):
        pass
