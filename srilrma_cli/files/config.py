"""TOML files, and the presets that ship with the program."""

import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from ..errors import SettingsError
from ..options import suggestion


def presets(*folder: str) -> dict[str, Traversable]:
    entries = files("srilrma_cli").joinpath("configs", *folder).iterdir()
    return {entry.name[:-5]: entry for entry in entries if entry.name.endswith(".toml")}


def read_toml(name: str, *preset_folder: str) -> dict[str, Any]:
    """The table in the file `name`, or else in the preset of that name."""
    shipped = presets(*preset_folder)
    source = Path(name) if Path(name).is_file() else shipped.get(name, Path(name))
    try:
        return tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise SettingsError(
            f"{name}: no such file or preset; {suggestion(name, shipped)}"
        ) from None
    except OSError as error:
        raise SettingsError(f"{name}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError:
        raise SettingsError(f"{name}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:  # the latter from deep nesting
        raise SettingsError(
            f'{name}: not valid TOML ({error}); write lines like bases = 10 or window = "hann"'
        ) from error
