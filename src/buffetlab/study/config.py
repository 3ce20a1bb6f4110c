"""Reading a study's config, so that a mistake is refused before any job starts."""

import math
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

lazy import jsonschema
lazy import yaml

from buffetlab.base.errors import InputError, whole_number
from buffetlab.base.fingerprints import HOME
from buffetlab.engine.scenario import BLOCK, FEWEST_REPLICATES, MOST_REPLICATES, Scenario, least_and_most
from buffetlab.study import lookup
from buffetlab.study.lookup import Entry, scenario_of
lazy from buffetlab.engine.measures import DEFAULTS, checked
lazy from buffetlab.engine.measuring import refuse_if_unfit
lazy from buffetlab.report.contents import Contents, declared_in

SCHEMA = HOME / "workflow" / "schemas" / "config.schema.yaml"
DEFAULT = HOME / "config" / "default.yaml"
# YAML 1.1 reads 1e4 as text.
POWER_OF_TEN = re.compile(r"[+-]?\d+(\.\d*)?[eE][+-]?\d{1,3}")
TEXT_KEYS = ("name", "outdir", "about", "fits", "open")
WITHOUT_EFFECT = ("outdir", "shard_size")


@dataclass(frozen=True)
class Study:
    """A config that has been checked. It is plain data, and loads its scenarios when asked."""

    config: dict[str, Any]
    """With its defaults filled in."""
    entries: dict[str, Entry]
    is_default: bool

    def as_dict(self) -> dict[str, Any]:
        """The config, less the keys that cannot change a result."""
        return _effective(self.config)

    def scenarios(self) -> list[Scenario]:
        return list(map(scenario_of, self.entries.values()))

    def shard_size(self, name: str) -> int:
        sizes = self.config["shard_size"], self.config["scenarios"][name].get("shard_size", math.inf)
        return BLOCK * math.ceil(min(sizes) / BLOCK)

    @property
    def strict(self) -> bool:
        return self.config.get("strict", False)

    @property
    def fits(self) -> dict[str, dict[str, Any]]:
        return self.config.get("fits", {})

    @property
    def users_modules(self) -> list[str]:
        named = (module for entry in self.entries.values() for module in modules_of(entry))
        return [module for module in dict.fromkeys(named) if not module.startswith(lookup.PAPERS)]

    def contents(self) -> Contents:
        scenarios = dict(zip(self.entries, self.scenarios(), strict=True))
        has_papers = lookup.PAPERS in sys.modules
        bundled = list(map(lookup.resolve, lookup.bundled("claims").values())) if has_papers else []
        theirs, ours = declared_in(self.users_modules), lookup.bundled_figures() if has_papers else []
        tags = {
            tag: [case for name, grid in parts.items() for case in _tagged(tag, scenarios, name, grid)]
            for tag, parts in self.config.get("tags", {}).items()
        }
        contents = Contents.of(list(scenarios.values()), theirs, bundled, ours)
        return replace(contents, strict=self.strict, tags=tags).looking(self.config.get("figures", {}))


def modules_of(entry: Entry) -> list[str]:
    """That of the process, and then those of the claims."""
    return [reference.partition(":")[0] for reference in (entry["process"], *entry["claims"])]


def _tagged(tag: str, scenarios: Mapping[str, Scenario], name: str, grid: Mapping[str, Any]) -> list[str]:
    """The cases of a part of a scenario's grid, in its order."""
    if name in scenarios and grid.keys() <= scenarios[name].grid.keys():
        cases = replace(scenarios[name], grid={**scenarios[name].grid, **grid}).cases
        if cases.keys() <= scenarios[name].cases.keys():
            return list(cases)
    raise InputError(f"in the config at tags.{tag}.{name}: that is not a scenario with a part of its grid")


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
    if unknown := config.get("open", {}).keys() - config["scenarios"].keys():
        raise InputError(f"in the config at open.{min(unknown)}: there is no such scenario")
    entries: dict[str, Entry] = {}
    known: dict[str, object] = {}
    for name in config["scenarios"]:
        try:
            entries[name] = _entry(name, config)
            scenario = scenario_of(entries[name])
            refuse_if_unfit(scenario)
            for claim in scenario.claims:
                if known.setdefault(claim.name, claim) is not claim:
                    raise InputError(f"two claims are named '{claim.name}'")
        except InputError as error:
            raise InputError(f"in the config at scenarios.{name}: {error}") from None
    return Study(config, entries, is_default)


def _entry(name: str, config: Mapping[str, Any]) -> dict[str, Any]:
    written = config["scenarios"][name]
    process = lookup.reference(written["simulate"], "processes")
    claims = [lookup.reference(claim, "claims") for claim in written["claims"]]
    # Any other key is a parameter of the process.
    own = _read(SCHEMA)["properties"]["scenarios"]["additionalProperties"]["properties"]
    loose = {key: value for key, value in written.items() if key not in own}
    parameters = written.get("parameters", {})
    if both := loose.keys() & parameters.keys():
        raise InputError(f"'{min(both)}' is given both by itself and under 'parameters'")
    factor, floor = config.get("replicate_factor", 1), config.get("least_replicates", FEWEST_REPLICATES)
    least, most = (
        max(round(end * factor), floor) for end in least_and_most(written.get("replicates", "auto"))
    )
    return {
        "name": name,
        "process": process,
        "parameters": loose | parameters,
        "grid": written.get("grid", {}),
        "n": written["n"],
        "seed": written.get("seed", config["seed"]),
        "replicates": whole_number("the scaled replicates", least, FEWEST_REPLICATES, MOST_REPLICATES),
        "most_replicates": min(most, MOST_REPLICATES),
        "excused": config.get("open", {}).get(name, {}),
        "claims": claims,
        "tolerances": config["tolerances"],
        "about": written.get("about", ""),
        "finds_required_n": written.get("required_n", False),
    }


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
            else _numbers(item, floats_too and key not in ("parameters", "grid", "tags"))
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
