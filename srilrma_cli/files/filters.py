"""`filters.npz`: plain NumPy arrays, with no pickle."""

import zipfile
from pathlib import Path

import numpy as np

from ..dsp.filter_bank import FilterBank
from ..dsp.stft import WINDOWS, Stft
from ..errors import FileError, InputError
from ..options import LINEAR_METHODS
from .report import Report, sha256_of

FILTERS = "filters.npz"
_FORMAT_VERSION = 1


def write_filters(folder: Path, bank: FilterBank, channels: list[int], rate: int) -> None:
    np.savez(
        folder / FILTERS,
        format_version=_FORMAT_VERSION,
        filters=bank.filters,
        spans=bank.spans,
        lags=bank.lags,
        best_block=bank.best_block,
        channels=channels,
        rate=rate,
        window=bank.stft.window,
        window_length=bank.stft.length,
        hop=bank.stft.hop,
    )


def read_filters(folder: Path, report: Report) -> FilterBank:
    """Of the result in `folder`, whose `report` has the channels and the rate."""
    path, method = folder / FILTERS, report["settings"]["method"]
    if FILTERS not in report["files"]:
        if method in LINEAR_METHODS:
            raise InputError(f"{folder}: it has no saved filters; separate with --save-filters")
        raise InputError(
            f"{folder}: --method {method} masks, so it has no fixed filters; separate with "
            f"--save-filters and one of {', '.join(LINEAR_METHODS)}"
        )
    try:
        if sha256_of(path) != report["files"][FILTERS]:
            raise ValueError("it has changed since")
        with np.load(path, allow_pickle=False) as stored:
            if stored["format_version"] > _FORMAT_VERSION:
                raise ValueError("a newer srilrma wrote it")
            stft = Stft(int(stored["window_length"]), int(stored["hop"]), str(stored["window"]))
            bank = FilterBank(
                stored["filters"], stored["spans"], stored["lags"], stft, int(stored["best_block"])
            )
        shape = len(bank.spans), stft.bins, len(report["sources"]), len(report["channels_used"])
        if bank.filters.shape != shape or stft.window not in WINDOWS:
            raise ValueError("it does not match the report")
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(f"{path}: cannot be used ({cause}); separate the input again") from error
    return bank
