"""Makes the Python functions speak of keywords, where the rest of the program speaks of flags.

Messages are written once, with flags. They are reworded here as they leave `separate` or `demix`.
"""

import inspect
import os
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import wraps
from pathlib import PurePath
from typing import Any, ParamSpec, TypeVar

from .errors import SettingsError, SrilrmaError
from .jobs.config import with_config
from .option_kinds import Choice, File, Number, NumberOr, Numbers, Switch
from .options import OPTIONS, THREADS, flag, suggestion

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_KINDS = {name: option.kind for name, option in OPTIONS.items()}
_KINDS |= {"threads": THREADS, "config": File()}
_FLAG = rf"(?<![^\s(])(?:{'|'.join(map(flag, _KINDS))})(?![\w/-]|\.\w)"
_NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*")(?!\w)"""  # Messages quote the values that they refuse.
# These flags have no keyword, so the advice that names them is replaced whole.
_ADVICE = {"give them all with --merge": "stack them as the columns of one array"}


def keyword_interface(
    refusals: Mapping[str, str],
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Decorates a public function, so that its errors and its result's warnings name keywords.

    An unknown keyword raises `SettingsError`, and not `TypeError`. `refusals` has the message for
    each setting that the function does not take. Such a setting is ignored if it is off.
    """

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        known = inspect.signature(function).parameters

        @wraps(function)
        def called(*args: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
            for name in [name for name in keywords if name not in known]:
                if name not in refusals:
                    raise SettingsError(f"unknown setting '{name}'; {suggestion(name, known)}")
                if not _is_off(keywords.pop(name)):
                    raise SettingsError(refusals[name])
            try:
                result = function(*args, **keywords)
            except SrilrmaError as error:
                error.args = (in_keywords(str(error), _users_texts(keywords)),)
                raise
            if warnings := getattr(result, "warnings", None):
                texts = [*_users_texts(keywords), *_texts_in(getattr(result, "labels", None))]
                warnings[:] = [in_keywords(warning, texts) for warning in warnings]
            return result

        return called

    return decorate


def given_keywords(arguments: Mapping[str, Any], *, but: Container[str]) -> dict[str, Any]:
    """Those of a function's `arguments` that were given, without the ones named in `but`."""
    return {name: v for name, v in arguments.items() if v is not None and name not in but}


def in_keywords(message: str, users_texts: Iterable[str] = ()) -> str:
    """Rewords `--window-ms` as `window_ms=`, and `--method auto` as `method="auto"`.

    Anything in quotes stays as it is, and so do the `users_texts`, such as file names.
    """
    unquoted = {
        text for text in users_texts if re.search(_FLAG, text) and repr(text) not in message
    }
    kept = [*map(re.escape, sorted(unquoted, key=len, reverse=True)), _QUOTED]
    advice = "|".join(map(re.escape, _ADVICE))
    pattern = rf"{'|'.join(kept)}|(?P<advice>{advice})|{'|'.join(map(_flag_pattern, _KINDS))}"

    def reworded(match: re.Match[str]) -> str:
        name, value = match.lastgroup, match[0].partition(" ")[2]
        if name is None:
            return match[0]
        if name == "advice":
            return _ADVICE[match[0]]
        if isinstance(_KINDS[name], Switch) and not message.startswith(" is ", match.end()):
            return f"{name}=True"
        bare = not value or value.isupper() or re.fullmatch(_NUMBER, value)
        return f"{name}={value}" if bare else f'{name}="{value}"'

    return re.sub(pattern, reworded, message)


def _flag_pattern(name: str) -> str:
    """Matches the flag, with the value after it if there is one, as a group of that name."""
    match _KINDS[name]:
        case Choice(words):
            values = list(map(re.escape, words))
        case Number():
            values = [_NUMBER]
        case NumberOr(word=word) | Numbers(word=word):
            values = [rf"{_NUMBER}(?:,{_NUMBER})*", *([word] if word else [])]
        case File(metavar):
            values = [re.escape(metavar), r"linear:\S*(?<![:;,.])"]
        case _:
            values = []
    value = rf"(?: (?:{'|'.join(values)})(?![\w-]))?" if values else ""
    return rf"(?P<{name}>(?={_FLAG}){flag(name)}(?![\w-]){value})"


def _users_texts(keywords: Mapping[str, Any]) -> list[str]:
    """The names of files and talkers, and any other text, in the keywords and in their config."""
    values, config = list(keywords.values()), keywords.get("config")
    if isinstance(config, str | os.PathLike) and os.path.isfile(config):  # noqa: PTH113 (no errors)
        with suppress(SrilrmaError):
            values += with_config({"config": config}).values()
    return [text for value in values for text in _texts_in(value)]


def _texts_in(value: Any, depth: int = 2) -> Iterator[str]:
    """Looks `depth` lists deep, which reaches the talkers in a list of turns."""
    if isinstance(value, str | os.PathLike):
        text = os.fsdecode(value)
        yield from (text, str(PurePath(text)))
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from _texts_in(item, depth - 1)


def _is_off(value: Any) -> bool:
    return value is None or (isinstance(value, int | float) and not value)
