"""A folder a paper: its `processes`, `claims` and `figures`, which a config finds by their bare names."""

from collections.abc import Mapping
from typing import Any

from buffetlab.base.errors import InputError, finite_number

type Form = str | list[str] | tuple[str, ...]
"""The names of a family's arguments: of one value, of a list of numbers, or as a tuple, of a dict's keys."""
MORE = "…"
"""Ends the form of a list that may have any length."""


def family_of(key: str, spec: Any, families: Mapping[str, Form]) -> tuple[str, Any]:
    """A config's `{family: arguments}`, as both papers write their laws."""
    if not isinstance(spec, Mapping) or len(spec) != 1 or not spec.keys() <= families.keys():
        forms = ", ".join(f"{{{family}: {_written(form)}}}" for family, form in families.items())
        raise InputError(f"{key} cannot be {spec!r:.80}. Its families: {forms}")
    ((family, arguments),) = spec.items()
    form = families[family]
    if isinstance(form, tuple):
        fits = isinstance(arguments, Mapping) and set(arguments) == set(form)
    elif isinstance(form, list):
        fits = isinstance(arguments, list) and (MORE in form or len(arguments) == len(form))
        arguments = numbers(f"{key}.{family}", arguments) if fits else arguments
    else:
        fits = True
    if not fits:
        raise InputError(f"{key}.{family} is written {_written(form)}, not {arguments!r:.80}")
    return family, arguments


def _written(form: Form) -> str:
    if isinstance(form, str):
        return form
    return f"[{', '.join(form)}]" if isinstance(form, list) else f"{{{', '.join(form)}}}"


def numbers(name: str, values: Any) -> list[float]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{name} must be a list of numbers, not {values!r:.80}")
    return [finite_number(f"each of {name}", value) for value in values]
