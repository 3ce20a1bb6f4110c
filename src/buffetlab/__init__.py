"""Verify limit theorems by simulation; fit the weighted Indian buffet process and Poisson-Kingman priors."""

# Each name loads on first use, since NumPy, numba and SciPy take a second to import.
lazy from buffetlab.base.errors import InputError
lazy from buffetlab.base.incidence import Incidence
lazy from buffetlab.engine.claims.by_moments import Constant, Moments
lazy from buffetlab.engine.claims.claim import Claim, Samples, all_of
lazy from buffetlab.engine.claims.coverage import covers
lazy from buffetlab.engine.claims.finite import has_law, has_moments
lazy from buffetlab.engine.claims.in_law import converges_in_law
lazy from buffetlab.engine.claims.to_limit import converges_to
lazy from buffetlab.engine.judging import Tables
lazy from buffetlab.engine.scenario import process
lazy from buffetlab.inference.features.checks import Check, Checks
lazy from buffetlab.inference.features.core import Core
lazy from buffetlab.inference.features.estimate import BetaTest, Interval, WeightComparison
lazy from buffetlab.inference.features.fitting import Fit, fit
lazy from buffetlab.inference.features.forecast import Forecast
lazy from buffetlab.inference.features.groups import GroupComparison
lazy from buffetlab.inference.features.report import Report
lazy from buffetlab.inference.mixture.fitting import fit_mixture, prior_for_clusters
lazy from buffetlab.inference.mixture.normals import NormalInverseGamma, NormalInverseWishart
lazy from buffetlab.inference.mixture.result import Density, MixtureFit
lazy from buffetlab.models.ibp.model import WeightedIBP
lazy from buffetlab.models.kingman.prior import PoissonKingman
lazy from buffetlab.models.weights import Discrete, Drifting, ShiftedGamma, Uniform
lazy from buffetlab.papers.weighted_ibp.required import required_n
lazy from buffetlab.report.declarations import Headline, Paper, Plot, Remark, StudyResults
lazy from buffetlab.report.result import Result, verify
lazy from buffetlab.study.lookup import redraw
lazy from buffetlab.tables.reader import read_incidence
lazy from buffetlab.theory.clusters import cluster_pmf, expected_clusters
lazy from buffetlab.theory.sticks import stick_cdf, stick_pdf

__version__ = "0.3.0"

__all__ = [
    "BetaTest",
    "Check",
    "Checks",
    "Claim",
    "Constant",
    "Core",
    "Density",
    "Discrete",
    "Drifting",
    "Fit",
    "Forecast",
    "GroupComparison",
    "Headline",
    "Incidence",
    "InputError",
    "Interval",
    "MixtureFit",
    "Moments",
    "NormalInverseGamma",
    "NormalInverseWishart",
    "Paper",
    "Plot",
    "PoissonKingman",
    "Remark",
    "Report",
    "Result",
    "Samples",
    "ShiftedGamma",
    "StudyResults",
    "Tables",
    "Uniform",
    "WeightComparison",
    "WeightedIBP",
    "all_of",
    "cluster_pmf",
    "converges_in_law",
    "converges_to",
    "covers",
    "expected_clusters",
    "fit",
    "fit_mixture",
    "has_law",
    "has_moments",
    "prior_for_clusters",
    "process",
    "read_incidence",
    "redraw",
    "required_n",
    "stick_cdf",
    "stick_pdf",
    "verify",
]
