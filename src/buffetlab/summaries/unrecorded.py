"""Which files of a `fit --out` folder that has no record were certainly written by buffetlab."""

import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path

_DPI = 170


def report_files(folder: Path) -> Iterator[str]:
    """report.json vouches for the rest, and each of those must also look as it was written."""
    try:
        stored = (folder / "report.json").read_text(encoding="utf-8")
        report = json.loads(stored)
        groups = report.get("groups", {})
        last = [report, *groups.values()][-1]
        ending = last.get("error") or (last["cautions"] or [last["checks"]["order"]["message"]])[-1]
        likelihood = f"Log-likelihood {report['log_likelihood']:,.2f}."
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return
    if json.dumps(report, indent=2) + "\n" != stored or "paper_beta" not in report:
        return
    yield "report.json"
    if (path := folder / "report.txt").is_file():
        text = path.read_text(encoding="utf-8", errors="replace")
        # The text was written just before the JSON, so a later time means an edit.
        untouched = path.stat().st_mtime < (folder / "report.json").stat().st_mtime + 2
        whole = text.startswith("Data\n  ") and "".join(text.split()).endswith("".join(ending.split()))
        if untouched and whole and likelihood in text:
            yield "report.txt"
    labels = [
        re.sub(r"[^A-Za-z0-9]+", "-", f"{k}-{name[:40]}").strip("-") for k, name in enumerate(groups, 1)
    ]
    for place in ["", *(f"groups/{label}/" for label in labels)]:
        yield from (
            place + name for name in ("fit.pdf", "fit.png") if is_plot(folder / place / name, 6.8, 5.4)
        )


def is_plot(path: Path, width: float, height: float) -> bool:
    """Whether this is a figure of that size in inches, with no maker's name: other programs sign theirs."""
    content = path.read_bytes() if path.is_file() else b""
    if path.suffix == ".pdf":
        page = f"/MediaBox [ 0 0 {72 * width:g} {72 * height:g} ]".encode()
        return page in b" ".join(content.split()) and not re.search(rb"/(Producer|Creator|Annot)\b", content)
    # matplotlib 3.10 cuts a size of 951.99… pixels down, where later releases round it.
    headers = [b"IHDR" + struct.pack(">II", to(_DPI * width), to(_DPI * height)) for to in (int, round)]
    return content[12:24] in headers and content[37:41] == b"pHYs"
