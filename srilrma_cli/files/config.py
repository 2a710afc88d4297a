"""TOML files, and the presets that ship with the program."""

import tomllib
from pathlib import Path
from typing import Any

from ..errors import SettingsError
from ..options import suggestion

_PACKAGE = Path(__file__).parent.parent
# A wheel has the presets inside the package, and a checkout has them beside it.
_PRESETS = (_PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent) / "configs"


def presets(*folder: str) -> dict[str, Path]:
    return {path.stem: path for path in _PRESETS.joinpath(*folder).glob("*.toml")}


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
