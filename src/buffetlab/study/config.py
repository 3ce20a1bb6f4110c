"""Reading a study's config, so that a mistake is refused before any job starts."""

import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

lazy import jsonschema
lazy import yaml

from buffetlab.base.errors import InputError, whole_number
from buffetlab.base.fingerprints import HOME
from buffetlab.engine.measures import DEFAULTS, checked
from buffetlab.engine.scenario import (
    FEWEST_REPLICATES,
    MOST_REPLICATES,
    Scenario,
    as_claims,
    declared,
    sampling_of,
)
from buffetlab.study import lookup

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
    strict: bool
    entries: dict[str, dict[str, Any]]
    """Each scenario as plain data that `build` takes: all that its samples and measures depend on."""
    shard_sizes: dict[str, int]
    fits: dict[str, dict[str, Any]]
    config: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        """The config with its defaults filled in, less the keys that cannot change a result."""
        return _effective(self.config)

    def scenarios(self) -> list[Scenario]:
        return [build(entry) for entry in self.entries.values()]


def load_study(given: Mapping[str, Any], folder: Path | None = None) -> Study:
    """A config without `scenarios` changes the default study. Modules are looked for in `folder` first."""
    if folder is not None and str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    default = _numbers(_read(DEFAULT))
    base = {key: default[key] for key in ("seed", "shard_size")} if "scenarios" in given else default
    config = base | _numbers(given)
    _check(config)
    try:
        config["tolerances"] = DEFAULTS | checked(config.get("tolerances"))
    except InputError as error:
        raise InputError(f"in the config: {error}") from None
    is_default = _effective(config) == _effective(default | {"tolerances": DEFAULTS})
    if "name" not in given and not is_default:
        config["name"] = "custom"
    entries = {}
    known: dict[str, object] = {}
    for name in config["scenarios"]:
        try:
            entries[name] = _entry(name, config)
            scenario = build(entries[name])
            scenario.refuse_if_unfit()
            for claim in scenario.claims:
                if known.setdefault(claim.name, claim) is not claim:
                    raise InputError(f"two claims are named '{claim.name}'")
        except InputError as error:
            raise InputError(f"in the config at scenarios.{name}: {error}") from None
    sizes = {
        name: min(config["shard_size"], entry.get("shard_size", config["shard_size"]))
        for name, entry in config["scenarios"].items()
    }
    outdir = str(config["outdir"]) if "outdir" in config else None
    strict, fits = config.get("strict", False), config.get("fits", {})
    return Study(config["name"], config["seed"], outdir, is_default, strict, entries, sizes, fits, config)


def build(entry: Mapping[str, Any]) -> Scenario:
    # A name may stand for a list of claims.
    named = [as_claims(lookup.resolve(reference)) for reference in entry["claims"]]
    claims, checks = as_claims(sum(named, ())), tuple(map(lookup.resolve, entry["checks"]))
    process = lookup.resolve(entry["simulate"])
    arguments = (entry[key] for key in ("n", "seed", "parameters", "grid"))
    sampling = sampling_of(entry["name"], process, claims, *arguments)
    others = (entry[key] for key in ("tolerances", "about", "required_n"))
    return Scenario(entry["name"], sampling, entry["replicates"], claims, checks, *others)


def _entry(name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    written = config["scenarios"][name]
    process = lookup.reference(written["simulate"], "processes")
    claims = [lookup.reference(claim, "claims") for claim in written["claims"]]
    # Any other key is a parameter of the process.
    own = _read(SCHEMA)["properties"]["scenarios"]["additionalProperties"]["properties"]
    loose, parameters = (
        {key: value for key, value in written.items() if key not in own},
        written.get("parameters", {}),
    )
    if both := loose.keys() & parameters.keys():
        raise InputError(f"'{min(both)}' is given both by itself and under 'parameters'")
    scaled = max(
        round(written["replicates"] * config.get("replicate_factor", 1)),
        config.get("least_replicates", FEWEST_REPLICATES),
    )
    return {
        "name": name,
        "simulate": process,
        "parameters": loose | parameters,
        "grid": written.get("grid", {}),
        "n": written["n"],
        "seed": written.get("seed", config["seed"]),
        "replicates": whole_number("the scaled replicates", scaled, FEWEST_REPLICATES, MOST_REPLICATES),
        "claims": claims,
        "checks": [check for check in _checks_of(process) if check not in claims],
        "tolerances": config["tolerances"],
        "about": written.get("about", ""),
        "required_n": written.get("required_n", False),
    }


def _checks_of(process: str) -> list[str]:
    """The bundled papers' checks of their own samplers run in every scenario."""
    if not process.startswith(lookup.PAPERS):
        return []
    name = declared(lookup.resolve(process)).name
    claims = {reference: lookup.resolve(reference) for reference in lookup.bundled("claims").values()}
    return [
        reference for reference, claim in claims.items() if claim.checks_sampler and name in claim.processes
    ]


@cache
def _read(path: Path) -> dict[str, Any]:
    return dict(yaml.safe_load(path.read_text(encoding="utf-8")))


def _effective(config: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in WITHOUT_EFFECT}


def _numbers(value: Any, floats_too: bool = True) -> Any:
    """The same config with each whole number an exact int. A parameter written 2.0 stays a float."""
    if isinstance(value, Mapping):
        return {
            key: item
            if key in TEXT_KEYS
            else _numbers(item, floats_too and key not in ("parameters", "grid"))
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_numbers(item, floats_too) for item in value]
    if (floats_too and isinstance(value, float)) or (
        isinstance(value, str) and POWER_OF_TEN.fullmatch(value)
    ):
        exact = Decimal(str(value))
        return int(exact) if exact.is_finite() and exact == exact.to_integral_value() else float(exact)
    return value


def _check(config: dict[str, Any]) -> None:
    errors = list(jsonschema.Draft202012Validator(_read(SCHEMA)).iter_errors(config))
    # A misspelt key is both unknown and missing, and the unknown one is what the user must find.
    unknown = [error for error in errors if error.validator == "additionalProperties"]
    if error := jsonschema.exceptions.best_match(unknown or errors):
        place = ".".join(map(str, error.absolute_path)) or "the top level"
        hint = f" Known keys: {', '.join(error.schema['properties'])}." if unknown else ""
        if error.validator == "required":
            hint = f" It has: {', '.join(map(str, error.instance))}."
        raise InputError(f"in the config at {place}: {error.message}.{hint}")
