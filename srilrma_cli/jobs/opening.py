"""Opens an input, and matches its header to the settings."""

from contextlib import ExitStack
from pathlib import Path

from ..dsp.priors import PriorKnowledge
from ..errors import FileError
from ..files.inputs import Input
from ..options import Settings
from ..prepare.selection import Selection, select_channels


def open_input(
    paths: tuple[Path, ...], settings: Settings, knowledge: PriorKnowledge, cleanup: ExitStack
) -> tuple[Input, Selection]:
    """Reads only headers, so anything past a limit is refused at once."""
    recording = Input(paths, cleanup, settings.raw)
    numbered = settings.channels or settings.numbered_reference or settings.images
    order_matters = knowledge.array or knowledge.priors or numbered
    for file in recording.files:
        if order_matters and not file.order_known:
            raise FileError(
                f"{file.name}: the order of {file.channels} channels in {file.kind} depends on "
                "the encoder; decode it to WAV with the program that made it"
            )
    return recording, select_channels(recording.channels, recording.rate, settings, knowledge)
