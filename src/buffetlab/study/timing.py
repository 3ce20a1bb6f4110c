"""Where a study's time and memory go, from Snakemake's benchmark files."""

from pathlib import Path

import pandas as pd

from buffetlab.base.errors import InputError

COLUMNS = {"s": "seconds", "cpu_time": "CPU s", "max_rss": "peak MB"}


def summary(work: Path) -> str:
    """Each job's time and peak memory, then each rule's share of the whole."""
    found = {_job(path.relative_to(work)): pd.read_csv(path, sep="\t") for path in work.glob("*/**/*.tsv")}
    if not found:
        raise InputError(f"no study has run in {work.parent.resolve()}")
    jobs = pd.concat(found).droplevel(1)[list(COLUMNS)].rename(columns=COLUMNS)
    jobs = jobs.apply(pd.to_numeric, errors="coerce").sort_values("seconds", ascending=False)
    rules = jobs.groupby(lambda job: job.split()[0]).seconds.agg(jobs="size", seconds="sum")
    rules.loc["all"] = rules.sum()
    rules = rules.astype({"jobs": int}).assign(percent=100 * rules.seconds / rules.seconds["all"])
    return "\n\n".join(table.to_string(float_format="{:.1f}".format, na_rep="") for table in (jobs, rules))


def _job(benchmark: Path) -> str:
    kind, name, *_ = benchmark.parts
    rules = {"shards": f"simulate {name} {benchmark.stem}", "measures": f"measure {name}"}
    return rules.get(kind, name.replace("fit_", "fit ", 1))
