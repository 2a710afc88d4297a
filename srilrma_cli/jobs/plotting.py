"""One picture of a result: cost by stage, delays, turns, places over time, and spectrograms."""

from functools import partial
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ..dsp.stft import Stft
from ..errors import InputError, SettingsError
from ..files.patterns import absolute_parts
from ..files.pictures import MARK, sealed
from ..files.report import (
    REPORT,
    CostRow,
    Report,
    names_of,
    output_frames,
    output_rate,
    read_costs,
    read_report,
    seconds_of,
)
from ..files.rttm import TURNS
from ..files.stored import is_result, result_pieces, stored_turns

_RANGE_DB = 70
_COLUMNS, _PIECE_COLUMNS = 1200, 20  # of a spectrogram, and of each piece that is read for it
_BESIDE: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
# File names are text, never TeX.
_STYLE: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 9}


def draw_result(labelled: dict[str, Path], output: Path) -> None:
    """Of result folders. The first gets the whole picture; the others only add their costs."""
    kind = output.suffix.lower()[1:]
    if kind not in ("png", "pdf", "svg"):
        raise SettingsError(f"{output}: unknown picture format; end the name in .png, .pdf or .svg")
    folders = labelled
    if is_result(output.parent):  # a result folder may be shared
        folders = {
            f"{n}: " * (len(labelled) > 1) + "".join(absolute_parts(Path(label))[-1:]): folder
            for n, (label, folder) in enumerate(labelled.items(), start=1)
        }
    title, first = next(iter(folders.items()))
    report = read_report(first / REPORT)
    count, timelines = len(report["sources"]), {}
    if TURNS in report["files"]:
        timelines[partial(_draw_turns, folder=first)] = 0.9 + 0.22 * count
    if any(len(source.get("places", [])) > 1 for source in report["sources"]):
        timelines[partial(_draw_places)] = 2.2
    rows = -(-(count + 1) // 3)
    heights = [3.1, *timelines.values(), 2.5 * rows]
    with rc_context(_STYLE):
        figure = Figure(figsize=(11, 0.3 + sum(heights)), layout="constrained")
        figure.suptitle(_printable(f"{title} ({report['settings']['method']})"), size=12)
        top, *middle, bottom = np.ravel(figure.subfigures(len(heights), 1, height_ratios=heights))  # type: ignore[arg-type]
        for panel, draw in zip(middle, timelines, strict=True):
            axes = panel.subplots()
            draw(axes, report)
            axes.set(xlabel="seconds", xlim=(0, seconds_of(report)))
        cost_axes, delay_axes = top.subplots(1, 2, width_ratios=[4, 3])
        _draw_costs(cost_axes, folders)
        _draw_delays(delay_axes, report, _stages(first))
        _draw_spectrograms(bottom, first, report, rows)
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


def _draw_turns(axes: Any, report: Report, folder: Path) -> None:
    names, turns = names_of(report), stored_turns(folder, report)
    for n, source in enumerate(report["sources"]):
        own = [(start, end - start) for start, end in turns[n]]
        axes.broken_barh(own, (n - 0.4, 0.8), color=f"C{n}")
        label = source.get("label") or names[n]
        names[n] = _printable(names[n] + f" ({label})" * (label != names[n]))
    axes.set_yticks(range(len(names)), names)
    axes.set(title="Turns", ylim=(len(names) - 0.5, -0.5))


def _draw_places(axes: Any, report: Report) -> None:
    """As azimuths or, without an array, as delays at the channel where they differ most."""
    places = [source.get("places", []) for source in report["sources"]]
    everywhere = [place for own in places for place in own]
    delays = np.array([place["delays_samples"] for place in everywhere], float)
    channel = int(np.nan_to_num(np.ptp(delays, axis=0)).argmax())
    by_azimuth = all(place["azimuth_deg"] is not None for place in everywhere)
    for n, own in enumerate(places):
        heights = [p["azimuth_deg"] if by_azimuth else p["delays_samples"][channel] for p in own]
        times = ([place[edge] for place in own] for edge in ("start_s", "end_s"))
        axes.hlines(heights, *times, color=f"C{n}", linewidth=3)
    unit = "azimuth, degrees" if by_azimuth else f"delay at channel {channel + 1}, samples"
    axes.set(title="Places", ylabel=unit)


def _levels_db(folder: Path, report: Report) -> np.ndarray:
    """(mixture and then source, column, bin). A column is the mean of its frames, so that memory
    does not grow with the recording's length."""
    stft, columns = Stft.from_ms(output_rate(report), 64, 32), []
    pooled = -(-stft.frames(output_frames(report)) // _COLUMNS)
    for piece in result_pieces(folder, _PIECE_COLUMNS * pooled * stft.hop):
        signals = np.vstack([sum(piece.recorded.values()), piece.sources])
        peak = np.abs(signals).max() or 1.0  # single precision could not hold every level
        power = np.abs(stft.analyse(signals / peak)[:, :-1]) ** 2
        starts = np.arange(0, power.shape[1], pooled)
        columns.append(10 * np.log10(np.add.reduceat(power, starts, axis=1) + 1e-24))
        columns[-1] += 20 * np.log10(peak if signals.any() else 1e-300)
    levels = np.hstack(columns)
    return levels - levels.max()


def _draw_spectrograms(figure: Any, folder: Path, report: Report, rows: int) -> None:
    sources, levels = report["sources"], _levels_db(folder, report)
    titles = ["mixture"] + [
        s["file"] + (f", {s['azimuth_deg']:.0f}°" if s["azimuth_deg"] is not None else "")
        for s in sources
    ]
    grid = figure.subplots(rows, -(-len(titles) // rows), squeeze=False)
    extent = 0, seconds_of(report), 0, output_rate(report) / 2000
    for axes, level, title in zip(grid.flat, levels, titles, strict=False):
        image = axes.imshow(
            level.T, "magma", origin="lower", aspect="auto", extent=extent, vmin=-_RANGE_DB, vmax=0
        )
        axes.set(title=title, xlabel="seconds", ylabel="kHz")
    for unused in grid.flat[len(titles) :]:
        unused.set_axis_off()
    figure.colorbar(image, ax=grid, label="dB", pad=0.01)
