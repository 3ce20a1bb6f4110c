"""Narrowing rows of evidence to as many scenarios as one panel can show. No verdict plays a part."""

import numpy as np
import pandas as pd


def one_per(rows: pd.DataFrame, *keys: str, most: int = 5) -> pd.DataFrame:
    """For each value of `keys`, the scenario with most rungs, then replicates. Thinned evenly to `most`."""
    sizes = rows.groupby("scenario", sort=False).agg(
        rungs=("n", "nunique"), size=("replicates", "max"), **{key: (key, "first") for key in keys}
    )
    ranked = sizes.sort_values(["rungs", "size"], ascending=False, kind="stable")
    best = ranked.drop_duplicates(list(keys)).sort_values(list(keys)) if keys else ranked.head(1)
    names = best.index[np.linspace(0, len(best) - 1, min(most, len(best))).round().astype(int)]
    return rows.set_index("scenario", drop=False).loc[names].reset_index(drop=True)


def commonest(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """The scenarios that share the most usual value of `keys`."""
    if rows.empty:
        return rows
    counts = rows.groupby(list(keys), sort=False).scenario.transform("nunique")
    usual = rows[counts == counts.max()].iloc[0][list(keys)]
    return rows[(rows[list(keys)] == usual).all(axis=1)]


def inside(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.outside.isna()]


def unit_weights(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.constant & (rows.r == 1)]


def random_weights(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[~rows.constant]


def matching(rows: pd.DataFrame, chosen: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.scenario.isin(chosen.scenario)]
