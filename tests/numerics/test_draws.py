import numpy as np
import pytest
from scipy import special, stats

from buffetlab.numerics import draws
from buffetlab.numerics.compiled import lean_kernel


def stream(seed, first=0):
    return draws.compiled_stream(np.random.SeedSequence(seed), first)


@pytest.mark.parametrize(
    ("ours", "numpys", "arguments"),
    [
        (draws.uniform, "random", ()),
        (draws.exponential, "standard_exponential", ()),
        (draws.normal, "standard_normal", ()),
        (draws.gamma, "standard_gamma", (1.0,)),
        (draws.gamma, "standard_gamma", (40.0,)),
    ],
)
def test_draws_against_numpy_from_the_same_state(ours, numpys, arguments):
    rng, bits = stream(1), np.random.SFC64()
    bits.state = bits.state | {"state": {"state": np.array(rng.item()[:4], np.uint64)}}
    expected = getattr(np.random.Generator(bits), numpys)(*arguments, size=5000)
    np.testing.assert_allclose([ours(rng, *arguments) for _ in expected], expected, rtol=1e-13)


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.7), (0.05, 3), (0.3, 1e6), (1, 50), (4, 0.5), (3, 7)])
def test_beta_against_scipy(a, b):
    rng = stream(2)
    values = [draws.beta(rng, float(a), float(b)) for _ in range(50_000)]
    assert stats.kstest(special.betainc(a, b, values), "uniform").pvalue > 1e-4


@pytest.mark.parametrize("shape", [0.02, 0.5, 0.999])
def test_gamma_of_a_small_shape_against_scipy(shape):
    rng = stream(6)
    assert (
        stats.kstest([draws.gamma(rng, shape) for _ in range(50_000)], stats.gamma(shape).cdf).pvalue > 1e-4
    )


def test_beta_where_both_gamma_variables_underflow():
    rng = stream(3)
    ones = sum(draws.beta(rng, 1e-4, 3e-4) > 0.5 for _ in range(20_000))
    assert stats.binomtest(ones, 20_000, 0.25).pvalue > 1e-4


def test_neighbouring_replicates_and_seeds_are_independent():
    rng, rows = stream(4), []
    for replicate in range(20_000):
        draws.start_replicate(rng, replicate)
        rows.append([draws.uniform(rng) for _ in range(3)])
    u = np.array(rows)
    assert draws.uniform(stream(4, first=777)) == u[777, 0] != draws.uniform(stream(5, first=777))
    for one, other in [(u[::2, 0], u[1::2, 0]), (u[::2, 2], u[1::2, 2]), (u[:, 0], u[:, 1])]:
        cells = np.histogram2d(one, other, 16, [[0, 1], [0, 1]])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_a_lean_kernel_refuses_the_generator_that_it_would_leak():
    def draw(rng: np.random.Generator) -> float:
        return rng.random()

    with pytest.raises(TypeError, match="leak"):
        lean_kernel(draw)
