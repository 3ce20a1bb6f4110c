import buffetlab as bl

from .gaps import gaps  # noqa: TID252


@bl.process(specimen=lambda n, rng, p: {"tosses": rng.random(7) < p})
def heads(n, replicates, rng, p=0.5):
    return {"H": rng.binomial(gaps(n), p, (replicates, len(n))).cumsum(axis=1)}
