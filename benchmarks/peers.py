"""Calls of the R packages ProductFormFA and BNPmix, where they are installed. R's start-up is not timed."""

import subprocess

import numpy as np

from benchmarks.measure import SECONDS_PER_TIMING, Bench, output_of

PRODUCT_FORM, BNPMIX = "ProductFormFA", "BNPmix"


def installed(rscript: str | None) -> list[str]:
    def loads(package: str) -> bool:
        return not subprocess.run([f"{rscript}", "-e", f"library({package})"], capture_output=True).returncode

    return [package for package in (PRODUCT_FORM, BNPMIX) if rscript and loads(package)]


def _timed(bench: Bench, package: str, call: str, *, before: str = "", after: str = "NULL") -> np.ndarray:
    """The mean time of `call`, then the numbers in `after`, which may use the call's `result`."""
    script = bench.path("peer.R")
    script.write_text(
        f"""
        suppressMessages(library({package}))
        input <- commandArgs(TRUE)[1]
        set.seed(1)
        {before}
        now <- function() {"sum(proc.time()[1:2])" if bench.cpu_time else "as.numeric(Sys.time())"}
        times <- c()
        while (sum(times) < {4 * SECONDS_PER_TIMING}) {{
            start <- now()
            result <- {call}
            times <- c(times, now() - start)
        }}
        # The first of several calls is slowed by R's own compiler.
        cat("\\n", mean(tail(times, max(1, length(times) - 1))), {after})
        """
    )
    last_line = output_of(bench.rscript, script, bench.path("peer.txt")).splitlines()[-1]
    return np.array(last_line.split(), dtype=float)


def sample_seconds(bench: Bench, beta: float, n: int) -> float:
    # The peer draws the mass from a gamma law, which these two numbers pin at 5.
    return _timed(bench, PRODUCT_FORM, f"rGammaIBP({beta}, 1, 5e8, 1e8, {n})")[0]


def fit(bench: Bench, matrix: np.ndarray) -> tuple[float, float]:
    """The time of the peer's maximum likelihood fit, and its estimate of β."""
    np.savetxt(bench.path("peer.txt"), matrix, fmt="%d")
    seconds, beta = _timed(
        bench,
        PRODUCT_FORM,
        'GibbsFA_eb(data, "GammaIBP_eb", "EFPF", eb_params = guess, var_GammaIBP = 1)',
        before="data <- unname(as.matrix(read.table(input)));"
        'guess <- eb_params("IBP", list(alpha = 0.5, s = 1, Gamma = mean(rowSums(data))), list())',
        after="result$alpha",
    )
    return seconds, beta


def r_data(bench: Bench, expression: str) -> np.ndarray:
    """One of the tables that come with R."""
    text = output_of(bench.rscript, "-e", f"write.table({expression}, row.names = FALSE, col.names = FALSE)")
    return np.loadtxt(text.splitlines())


def mixture(bench: Bench, y: np.ndarray, base: str, draws: int, warmup: int) -> tuple[float, np.ndarray]:
    """The time of the marginal sampler, with no density estimate, and its cluster counts. `base` is in R."""
    np.savetxt(bench.path("peer.txt"), y)
    mcmc = f'niter = {draws + warmup}, nburn = {warmup}, method = "MAR", hyper = FALSE, print_message = FALSE'
    numbers = _timed(
        bench,
        BNPMIX,
        f'PYdensity(y, list({mcmc}), list(strength = 1, discount = 0.5, {base}), list(out_type = "CLUST"))',
        before="y <- drop(unname(as.matrix(read.table(input))))",
        after="apply(result$clust, 1, function(labels) length(unique(labels)))",
    )
    return numbers[0], numbers[1:]
