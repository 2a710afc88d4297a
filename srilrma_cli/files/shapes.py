"""Checks parsed JSON against the shape that its readers rely on."""

from dataclasses import dataclass
from typing import Any


class Misshapen(ValueError):
    """Its text names the part at fault."""


@dataclass(frozen=True)
class Maybe:
    """This shape, or null."""

    shape: Any


def check_shape(value: Any, shape: Any, where: str = "") -> None:
    """A shape is a dict of required keys, a list of its items' one shape, a type or a test."""
    if isinstance(shape, Maybe):
        if value is not None:
            check_shape(value, shape.shape, where)
    elif isinstance(shape, dict):
        check_shape(value, dict, where)
        for key, inner in shape.items():
            place = f"{where}.{key}".lstrip(".")
            if key not in value:
                raise Misshapen(f"{place} is missing")
            check_shape(value[key], inner, place)
    elif isinstance(shape, list):
        check_shape(value, list, where)
        for index, item in enumerate(value):
            check_shape(item, shape[0], f"{where}[{index}]")
    elif not (isinstance(value, shape) if isinstance(shape, type) else shape(value)):
        raise Misshapen(f"{where or 'the whole'} has a wrong value")
