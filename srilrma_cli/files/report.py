"""The stored formats: `report.json` and `cost.csv`."""

import csv
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from ..naming import source_names
from ..raw_formats import RawLayout
from .privacy import shareable
from .shapes import Maybe, Misshapen, check_shape

FORMAT_VERSION = 1
REPORT, COSTS, CLIPS = "report.json", "cost.csv", "clips"

_LARGEST_REPORT = 2**26  # characters
_MOST_NUMBERS = 2**16  # A source's number is at most that of a channel.
_LONGEST_DELAY = 2**31  # samples

Report = dict[str, Any]


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def _delay(value: Any) -> bool:
    return value is None or (_number(value) and abs(value) < _LONGEST_DELAY)


def _count(value: Any) -> bool:
    return type(value) is int and 0 < value < 2**31


def _file_name(value: Any) -> bool:
    plain = isinstance(value, str) and value.isprintable() and value.strip(".")
    return bool(plain) and Path(value).name == value


# Every part that srilrma reads back.
_SHAPE = {
    "fingerprint": str,
    "input": {"rate": _count, "channels": _count, "frames": lambda n: _number(n) and n > 0},
    "settings": {"method": str},
    "channels_used": [_count],
    "reference_channel": _count,
    "sources": [
        {
            "file": _file_name,
            "delays_samples": [_delay],
            "level_db": _number,
            "azimuth_deg": Maybe(_number),
            "mirror_azimuth_deg": Maybe(_number),
        }
    ],
    "sources_estimated": bool,
    "residual": Maybe({"file": _file_name, "level_db": _number}),
    "delay_history": [{"iteration": _number, "delays_samples": [[_delay]]}],
    "output": {"channels": [_count], "gain": lambda gain: _number(gain) and gain > 0},
    "files": lambda files: (
        isinstance(files, dict)
        and all(_file_name(name.removeprefix(f"{CLIPS}/")) for name in files)
    ),
    "warnings": [str],
}
# Earlier reports lack these keys of a source.
_LATER_KEYS: Report = {
    "places": [],
    "may_be_same_as": [],
    "name": None,
    "label": None,
    "number": None,
    "confidence": None,
}
_LATER_SHAPE = {
    "name": Maybe(str),
    "label": Maybe(str),
    "number": Maybe(lambda number: _count(number) and number <= _MOST_NUMBERS),
    "confidence": Maybe(_number),
    "places": [
        {
            "start_s": _number,
            "end_s": _number,
            "delays_samples": [_delay],
            "azimuth_deg": Maybe(_number),
        }
    ],
    "may_be_same_as": [_count],
}


class CostRow(NamedTuple):
    stage: str
    iteration: int
    cost: float
    likelihood: float
    penalty: float
    weight: float


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_report(folder: Path, report: Report, paths: Iterable[Path]) -> None:
    """`paths` are the run's inputs and outputs, whose folders the report must not give away."""
    report = shareable(report, [folder, *paths])
    text = json.dumps({"format_version": FORMAT_VERSION} | report, indent=1, allow_nan=False)
    (folder / REPORT).write_text(text + "\n", encoding="utf-8")


def read_report(path: Path) -> Report:
    """The report at `path`, or in the result folder `path`."""
    path = path / REPORT if path.is_dir() else path
    try:
        with path.open(encoding="utf-8-sig") as file:
            report = json.loads(file.read(_LARGEST_REPORT))
        check_shape(report, {"format_version": _count})
        if report["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer srilrma; upgrade to read it")
        check_shape(report, _SHAPE)
        for source in report["sources"]:
            check_shape(_LATER_KEYS | source, _LATER_SHAPE)
        check_shape(output_rate(report), _count, "output.rate")
        _check_counts(report)
        _check_raw(report["settings"].get("raw"))
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); name a result folder, OUTDIR/<input name>"
        ) from error
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, Misshapen) else "not JSON in UTF-8, or over 64 MB"
        raise InputError(
            f"{path}: not a report that srilrma wrote ({cause}); name one that is"
        ) from error
    return dict(report)


def output_rate(report: Report) -> int:
    """Of the result's files. Reports from before --output-rate give only the input's."""
    return report["output"].get("rate", report["input"]["rate"])


def output_frames(report: Report) -> int:
    return round(report["input"]["frames"] * output_rate(report) / report["input"]["rate"])


def seconds_of(report: Report) -> float:
    return report["input"]["frames"] / report["input"]["rate"]


def numbers_of(report: Report) -> list[int]:
    """Reports up to 0.3.0 have no numbers, as their sources always counted from 1."""
    return [source.get("number") or n for n, source in enumerate(report["sources"], start=1)]


def names_of(report: Report) -> list[str]:
    numbers, sources = numbers_of(report), report["sources"]
    named = {number: source.get("name") for number, source in zip(numbers, sources, strict=True)}
    names = [named.get(number + 1) for number in range(max(numbers))]
    return source_names(names, [source.get("label") for source in sources], numbers)


def _check_counts(report: Report) -> None:
    channels, sources = report["input"]["channels"], report["sources"]
    tables = [[source["delays_samples"] for source in sources]]
    tables += [entry["delays_samples"] for entry in report["delay_history"]]
    rows = [place["delays_samples"] for source in sources for place in source.get("places", [])]
    rows += [row for table in tables for row in table]
    if not sources or min(map(len, tables)) < len(sources) or {*map(len, rows)} != {channels}:
        raise Misshapen("delays_samples must have a value for each source and channel")
    named = [*report["channels_used"], *report["output"]["channels"]]
    references = [entry.get("reference_channel", named[-1]) for entry in (report, *sources)]
    if any(c not in report["output"]["channels"] for c in references) or max(named) > channels:
        raise Misshapen("its channel numbers disagree")


def _check_raw(raw: Any) -> None:
    """Reports from before --raw have no such setting."""
    try:
        if raw is not None:
            RawLayout.named(raw if isinstance(raw, str) else "")
    except ValueError:
        raise Misshapen("settings.raw is not a value of --raw") from None


def append_costs(folder: Path, rows: Iterable[CostRow]) -> None:
    with (folder / COSTS).open("a", newline="", encoding="utf-8") as file:
        table = csv.writer(file, lineterminator="\n")
        if file.tell() == 0:
            table.writerow(CostRow._fields)
        table.writerows(rows)


def read_costs(folder: Path) -> list[CostRow]:
    path = folder / COSTS
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = [
                CostRow(
                    row["stage"],
                    int(row["iteration"]),
                    *(float(row[k]) for k in CostRow._fields[2:]),
                )
                for row in csv.DictReader(file)
            ]
        if not all(row.stage and _count(row.iteration + 1) and _number(row.cost) for row in rows):
            raise ValueError("a row is out of range")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except (ValueError, KeyError, TypeError, csv.Error) as error:
        raise InputError(f"{path}: not as srilrma wrote it; separate the input again") from error
    return rows
