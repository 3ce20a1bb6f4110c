"""Publishing a step's files together, and knowing later whether they still stand as written.

Snakemake deletes a job's outputs before it starts, and trusts any that it finds. Neither suits files
that are committed, so a rule's output is a stamp under work/, and its ledger vouches for the real files.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from buffetlab.files import atomic, write_text
from buffetlab.study.folders import Folders
from buffetlab.study.keys import checksum


@dataclass(frozen=True)
class Ledger:
    folders: Folders
    step: str
    key: str

    @property
    def stamp(self) -> Path:
        return self._home / self.key / "done"

    def revoke_if_stale(self) -> None:
        """Remove the stamp, so that the step reruns, if its files were since changed or removed."""
        entry = self._read()
        files = {self.folders.out / name: written for name, written in entry["files"].items()}
        if entry["key"] != self.key or not all(
            path.is_file() and checksum(path) == written for path, written in files.items()
        ):
            self.stamp.unlink(missing_ok=True)

    @contextmanager
    def publishing(self) -> Iterator[Folders]:
        """Empty folders to write in. If the block succeeds, their files replace the step's earlier ones."""
        self._home.mkdir(parents=True, exist_ok=True)
        draft = Folders(self._home / "draft")
        # A job outlives a killed Snakemake; it must finish before its successor begins.
        with FileLock(self._home / "lock"):
            shutil.rmtree(draft.out, ignore_errors=True)
            try:
                draft.results.mkdir(parents=True)
                draft.figures.mkdir()
                yield draft
                self._publish(draft.out)
            finally:
                shutil.rmtree(draft.out, ignore_errors=True)

    def withdraw(self) -> None:
        """Remove a step that the study no longer has, with its files."""
        self._remove_earlier_files(keep={})
        shutil.rmtree(self._home)

    def _publish(self, draft: Path) -> None:
        paths = sorted(path for path in draft.rglob("*") if path.is_file())
        files = {path.relative_to(draft).as_posix(): checksum(path) for path in paths}
        for name in files:
            with atomic(self.folders.out / name) as partial:
                shutil.move(draft / name, partial)
        self._remove_earlier_files(keep=files)
        write_text(self._home / "ledger.json", json.dumps({"key": self.key, "files": files}, indent=1))

    def _remove_earlier_files(self, keep: dict[str, str]) -> None:
        for name, written in self._read()["files"].items():
            path = self.folders.out / name
            # A file that has changed since is no longer ours to remove.
            if name not in keep and path.is_file() and checksum(path) == written:
                path.unlink()

    def _read(self) -> dict[str, Any]:
        try:
            return json.loads((self._home / "ledger.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return {"key": None, "files": {}}

    @property
    def _home(self) -> Path:
        return self.folders.work / "steps" / self.step
