"""A folder a paper: its `processes`, `claims` and `figures`, which a config finds by their bare names."""

from collections.abc import Mapping
from typing import Any

from buffetlab.base.errors import InputError, finite_number


def family_of(key: str, spec: Any, families: Mapping[str, str]) -> tuple[str, Any]:
    """A config's `{family: arguments}`, as both papers write their laws.

    `families` shows how each one's arguments are written, for the message.
    """
    if not isinstance(spec, Mapping) or len(spec) != 1 or not spec.keys() <= families.keys():
        forms = ", ".join(f"{{{family}: {form}}}" for family, form in families.items())
        raise InputError(f"{key} cannot be {spec!r:.80}. Its families: {forms}")
    ((family, arguments),) = spec.items()
    form = families[family]
    if form.startswith("{"):
        fits = isinstance(arguments, Mapping) and set(arguments) == set(form.strip("{}").split(", "))
    elif form.startswith("["):
        fits = isinstance(arguments, list) and ("…" in form or len(arguments) == form.count(",") + 1)
        arguments = numbers(f"{key}.{family}", arguments) if fits else arguments
    else:
        fits = True
    if not fits:
        raise InputError(f"{key}.{family} is written {form}, not {arguments!r:.80}")
    return family, arguments


def numbers(name: str, values: Any) -> list[float]:
    if not isinstance(values, list) or not values:
        raise InputError(f"{name} must be a list of numbers, not {values!r:.80}")
    return [finite_number(f"each of {name}", value) for value in values]
