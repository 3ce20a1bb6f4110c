"""Checking a study's config, so that a mistake is refused before any job starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from buffetlab.errors import InputError
from buffetlab.sources import PACKAGE
from buffetlab.study.scenario import Scenario

# A wheel carries the workflow inside the package; a checkout has it at its root.
HOME = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
SCHEMA = HOME / "workflow" / "schemas" / "config.schema.yaml"
DEFAULT = HOME / "config" / "default.yaml"
# YAML 1.1 reads 1e4 as text.
POWER_OF_TEN = re.compile(r"[+-]?\d+(\.\d*)?[eE][+-]?\d{1,3}")
TEXT_KEYS = ("name", "outdir", "about", "fits")
WITHOUT_EFFECT = ("outdir", "shard_size")


@dataclass(frozen=True)
class Study:
    name: str
    seed: int
    outdir: str | None
    is_default: bool
    tolerances: dict[str, float]
    scenarios: dict[str, Scenario]
    fits: dict[str, dict[str, Any]]
    config: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        """The config with its defaults filled in, less the keys that cannot change a result."""
        return _effective(self.config)


def load_study(given: Mapping[str, Any]) -> Study:
    """A config without `scenarios` changes the default study. One with them takes only its tolerances."""
    default = _numbers(_read(DEFAULT))
    base = (
        {key: default[key] for key in ("seed", "shard_size", "tolerances")}
        if "scenarios" in given
        else default
    )
    config = base | _numbers(given)
    if isinstance(config["tolerances"], dict):
        config["tolerances"] = default["tolerances"] | config["tolerances"]
    _check(config)
    is_default = _effective(config) == _effective(default)
    if "name" not in given and not is_default:
        config["name"] = "custom"
    scenarios = {}
    for name in config["scenarios"]:
        try:
            scenarios[name] = Scenario.from_config(name, config)
        except InputError as error:
            raise InputError(f"in the config at scenarios.{name}: {error}") from None
    outdir = str(config["outdir"]) if "outdir" in config else None
    fits = config.get("fits", {})
    return Study(
        config["name"], config["seed"], outdir, is_default, config["tolerances"], scenarios, fits, config
    )


def _read(path: Path) -> dict[str, Any]:
    return dict(yaml.safe_load(path.read_text(encoding="utf-8")))


def _effective(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in WITHOUT_EFFECT}


def _numbers(value: Any) -> Any:
    """The same config with each whole number an exact int, however it was written."""
    if isinstance(value, Mapping):
        return {key: item if key in TEXT_KEYS else _numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    if isinstance(value, float) or (isinstance(value, str) and POWER_OF_TEN.fullmatch(value)):
        exact = Decimal(str(value))
        return int(exact) if exact.is_finite() and exact == exact.to_integral_value() else float(exact)
    return value


def _check(config: dict[str, Any]) -> None:
    errors = list(jsonschema.Draft202012Validator(_read(SCHEMA)).iter_errors(config))
    # A misspelt key is both unknown and missing, and the unknown one is what the user must find.
    unknown = [error for error in errors if error.validator == "additionalProperties"]
    if error := jsonschema.exceptions.best_match(unknown or errors):
        place = ".".join(map(str, error.absolute_path)) or "the top level"
        known = f" Known keys: {', '.join(error.schema['properties'])}." if unknown else ""
        raise InputError(f"in the config at {place}: {error.message}.{known}")
