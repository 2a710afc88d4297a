"""Merges a --config file with the flags on the command line."""

from math import inf
from pathlib import Path
from typing import Any, cast

import click

from ..errors import SettingsError
from ..files.config import read_toml
from ..option_kinds import File
from ..options import OPTIONS, suggestion, uses

_FILE_KEYS = {name for name, option in OPTIONS.items() if isinstance(option.kind, File)}


def with_config(context: click.Context, flags: dict[str, Any]) -> dict[str, Any]:
    """`flags`, with the config's values wherever a flag was not given."""
    config = flags["config"]
    if config is None:
        return flags
    # One config serves every command, so its keys are those of the command with the most flags.
    widest = cast(click.Group, context.find_root().command).commands["separate"]
    options = {p.name: p for p in widest.params if p.name and p.name not in ("inputs", "config")}
    values: dict[str, Any] = {}
    for key, value in read_toml(config).items():
        name = key.replace("-", "_")
        if name not in options:
            known = [option.replace("_", "-") for option in options]
            raise SettingsError(f"{config}: unknown key '{key}'; {suggestion(key, known)}")
        if name in values:
            raise SettingsError(f"{config}: '{key}' is given twice; keep one spelling")
        # As text, a value gets exactly the checks that the flag gets.
        texts = [str(item) for item in (value if isinstance(value, list) else [value])]
        if name in _FILE_KEYS:
            texts = [_beside(config, text) for text in texts]
        try:
            typed = texts if options[name].multiple else ",".join(texts)
            values[name] = options[name].type_cast_value(context, typed)
        except click.BadParameter as error:
            raise SettingsError(f"{config}: '{key}': {error.message}") from error

    typed_flags = {
        name: value
        for name, value in flags.items()
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT
    }
    return flags | _still_relevant(values, typed_flags) | typed_flags


def _beside(config: str, name: str) -> str:
    """A file that a config names is looked for beside the config first."""
    path = Path(config).parent / name
    return str(path) if path.is_file() else name


def _still_relevant(values: dict[str, Any], typed: dict[str, Any]) -> dict[str, Any]:
    """Flags win, so a key that only served a choice which a flag overrode goes with it."""
    dropped = set()
    own_method = values.get("method", "sr-ilrma" if "regularizer" in values else None)
    method = typed.get("method", "sr-ilrma" if "regularizer" in typed else own_method)
    if method and method != own_method:
        dropped = {"method", *(name for name in OPTIONS if not uses(method, name))}
    chosen = [(own_method, method), (values.get("regularizer"), typed.get("regularizer"))]
    if any(old and new and old != new for old, new in chosen):
        dropped.add("weight")  # each penalty has its own scale
    if "warmup" in typed:
        dropped.add("init_tdoa")
    if typed.get("init_tdoa") == "random" or typed.get("iterations", inf) <= values.get(
        "warmup", 0
    ):
        dropped.add("warmup")
    if "window_ms" in typed and values.get("window_ms", typed["window_ms"]) != typed["window_ms"]:
        dropped.add("hop_ms")
    if "turns" in typed:
        dropped |= {"steering", "azimuths", "elevations"}
    if typed.keys() & {"steering", "azimuths"}:
        dropped.add("turns")
    if "steering" in typed:
        dropped |= {"azimuths", "elevations"}
    if "azimuths" in typed:
        dropped |= {"steering", "elevations"}
    return {name: value for name, value in values.items() if name not in dropped}
