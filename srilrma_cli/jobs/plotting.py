"""One picture of a result: cost by stage, delays, turns, and spectrograms."""

from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ..dsp.stft import Stft
from ..errors import InputError, SettingsError
from ..files.pictures import MARK, sealed
from ..files.report import CostRow, Report, read_costs, read_report
from ..files.rttm import TURNS, read_turns
from ..files.stored import StoredResult, read_result

_SHOWN_SECONDS, _RANGE_DB = 60, 70
_BESIDE: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
# File names are text, never TeX.
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 9}


def draw_result(folders: dict[str, Path], output: Path) -> None:
    """`folders` by label. The first gets the whole picture; the others only add their costs."""
    kind = output.suffix.lower()[1:]
    if kind not in ("png", "pdf", "svg"):
        raise SettingsError(f"{output}: unknown picture format; end the name in .png, .pdf or .svg")
    title, first = next(iter(folders.items()))
    result = read_result(first, _SHOWN_SECONDS)
    rows = -(-(len(result.sources) + 1) // 3)
    heights = [3.1, 2.5 * rows]
    if has_turns := TURNS in result.report["files"]:
        heights.insert(1, 0.9 + 0.22 * len(result.sources))
    with rc_context(_STYLE):
        figure = Figure(figsize=(11, 0.3 + sum(heights)), layout="constrained")
        figure.suptitle(_printable(f"{title} ({result.report['settings']['method']})"), size=12)
        top, *middle, bottom = np.ravel(figure.subfigures(len(heights), 1, height_ratios=heights))  # type: ignore[arg-type]
        if has_turns:
            _draw_turns(middle[0].subplots(), first, result.report)
        cost_axes, delay_axes = top.subplots(1, 2, width_ratios=[4, 3])
        _draw_costs(cost_axes, folders)
        _draw_delays(delay_axes, result.report, _stages(first))
        _draw_spectrograms(bottom, result, rows)
        drawn = BytesIO()
        figure.savefig(
            drawn, format=kind, dpi=110, metadata={} if kind == "png" else {"Creator": MARK}
        )
    try:
        output.write_bytes(sealed(drawn.getvalue()) if kind == "png" else drawn.getvalue())
    except OSError as error:
        raise InputError(
            f"{output}: cannot be written ({error.strerror}); choose another place with -o"
        ) from error


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _stages(folder: Path) -> dict[str, list[CostRow]]:
    """The stages of a recording's first block."""
    applied = "applied_filters" in read_report(folder)  # and so never fitted
    stages = groupby([] if applied else read_costs(folder), key=lambda row: row.stage)
    return {name: list(rows) for name, rows in stages if "@" not in name}


def _draw_costs(axes: Any, folders: dict[str, Path]) -> None:
    lines, labels, settled = [], [], []
    for number, (label, folder) in enumerate(folders.items()):
        done = 0
        for index, (stage, rows) in enumerate(_stages(folder).items()):
            costs = [row.cost for row in rows]
            colour = f"C{number if len(folders) > 1 else index}"
            (line,) = axes.plot([done + row.iteration for row in rows], costs, color=colour)
            done += rows[-1].iteration
            settled += costs[min(3, len(costs) - 1) :]
            if len(folders) == 1 or index == 0:
                lines.append(line)
                method = read_report(folder)["settings"]["method"]
                labels.append(stage if len(folders) == 1 else _printable(f"{label} ({method})"))
    if len(set(settled)) > 1:  # a random start is far above everything of interest
        margin = 0.05 * (max(settled) - min(settled))
        axes.set_ylim(min(settled) - margin, max(settled) + margin)
    axes.set(title="Cost by stage", xlabel="iteration", ylabel="cost")
    axes.legend(lines, labels, fontsize=8, **(_BESIDE if len(folders) == 1 else {}))


def _draw_delays(axes: Any, report: Report, stages: dict[str, list[CostRow]]) -> None:
    history, reference = report["delay_history"], report["reference_channel"]
    iterations = [entry["iteration"] for entry in history]
    end = sum(rows[-1].iteration for rows in stages.values())
    shown = [channel - 1 for channel in report["channels_used"] if channel != reference]
    for n, source in enumerate(report["sources"]):
        for channel in shown:
            track = [entry["delays_samples"][n][channel] for entry in history]
            axes.plot(iterations, track, color=f"C{n}")
            last = [*track[-1:], source["delays_samples"][channel]]
            label = source["file"] if channel == shown[0] else None
            axes.plot(
                [*iterations[-1:], end], last, ":o", markevery=[-1], color=f"C{n}", label=label
            )
    axes.set_xlim(0, 1.05 * max(end, 1))
    axes.set(
        title="Delays, as fitted (lines) and as reported (dots)",
        xlabel="iteration",
        ylabel=f"samples behind channel {reference}",
    )
    axes.legend(fontsize=8, **_BESIDE)


def _draw_turns(axes: Any, folder: Path, report: Report) -> None:
    turns = [turn for turns in read_turns(folder / TURNS).values() for turn in turns]
    names = []
    for n, source in enumerate(report["sources"]):
        own = [(t.start, t.end - t.start) for t in turns if t.talker == f"source_{n + 1}"]
        axes.broken_barh(own, (n - 0.4, 0.8), color=f"C{n}")
        label = f" ({source['label']})" if source.get("label") else ""
        names.append(_printable(f"source_{n + 1}{label}"))
    axes.set_yticks(range(len(names)), names)
    seconds = report["input"]["frames"] / report["input"]["rate"]
    axes.set(title="Turns", xlabel="seconds", xlim=(0, seconds), ylim=(len(names) - 0.5, -0.5))


def _draw_spectrograms(figure: Any, result: StoredResult, rows: int) -> None:
    rate, sources = result.report["input"]["rate"], result.report["sources"]
    signals = np.vstack([sum(result.recorded.values()), result.sources])
    spectra = Stft.from_ms(rate, 64, 16).analyse(signals / (np.abs(signals).max() or 1))
    levels = 20 * np.log10(np.abs(spectra) + 1e-12)
    levels -= levels.max()
    titles = ["mixture"] + [
        s["file"] + (f", {s['azimuth_deg']:.0f}°" if s["azimuth_deg"] is not None else "")
        for s in sources
    ]
    grid = figure.subplots(rows, -(-len(titles) // rows), squeeze=False)
    extent = 0, signals.shape[1] / rate, 0, rate / 2000
    for axes, level, title in zip(grid.flat, levels, titles, strict=False):
        image = axes.imshow(
            level.T, "magma", origin="lower", aspect="auto", extent=extent, vmin=-_RANGE_DB, vmax=0
        )
        axes.set(title=title, xlabel="seconds", ylabel="kHz")
    for unused in grid.flat[len(titles) :]:
        unused.set_axis_off()
    figure.colorbar(image, ax=grid, label="dB", pad=0.01)
