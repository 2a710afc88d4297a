"""Opens an input, and matches its header to the settings."""

from contextlib import ExitStack
from pathlib import Path

from ..dsp.priors import Setup
from ..errors import FileError
from ..files.inputs import Input
from ..methods.layout import Layout, lay_out
from ..options import Settings


def open_input(
    paths: tuple[Path, ...], settings: Settings, setup: Setup, cleanup: ExitStack
) -> tuple[Input, Layout]:
    """Reads only headers, so anything past a limit is refused at once."""
    recording = Input(paths, cleanup)
    order_matters = setup.array or setup.priors or settings.channels or settings.ref_channel
    for file in recording.files:
        if order_matters and not file.order_known:
            raise FileError(
                f"{file.name}: the order of {file.channels} channels in Ogg depends on the "
                "encoder; decode it to WAV with the program that made it"
            )
    return recording, lay_out(recording.channels, recording.rate, settings, setup)
