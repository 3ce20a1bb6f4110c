"""Starting the workflow as a user would, and reading what it did."""

import re
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
TINY = Path(__file__).with_name("tiny")
CONFIG = "tiny/study.yaml"
VERIFY = [sys.executable, "-c", "from buffetlab.cli import main; main()", "verify", "--cores", "2"]
DRAWING = {"figure_data": 1, "draw": 1, "write_report": 1}
JUDGING = {"judge": 1, **DRAWING}


def command(*arguments, config=CONFIG, out="out", cores=2, checkout=CHECKOUT):
    """Snakemake's command line. Later arguments of the form KEY=VALUE go to --config."""
    settings = [argument for argument in arguments if "=" in argument] + ([f"outdir={out}"] if out else [])
    return [
        *(sys.executable, "-m", "snakemake", *(argument for argument in arguments if "=" not in argument)),
        *("--snakefile", str(checkout / "Snakefile"), "--cores", str(cores)),
        *(("--configfile", str(config)) if config else ()),
        *(("--config", *settings) if settings else ()),
    ]


def run(words, folder, *, fails=False, **options):
    """All that the command prints."""
    done = subprocess.run(
        words, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900, **options
    )
    assert (done.returncode != 0) == fails, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def jobs(output):
    """How many jobs of each rule Snakemake planned, besides the target."""
    table = output.partition("Job stats:")[2].partition("\ntotal")[0]
    counts = re.findall(r"^(\w+) +(\d+)$", table, re.M)
    return {rule: int(count) for rule, count in counts if rule not in ("all", "tables")}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def contents(folder, pattern="*"):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob(pattern) if path.is_file()}


def tables(out):
    found = {path.name: path.read_bytes() for path in (out / "results").glob("*.csv")}
    assert "verdicts.csv" in found
    return found


def shards(out):
    return sorted((out / "work" / "shards").rglob("[0-9]*.npz"))
