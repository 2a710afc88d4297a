"""Each method as a short recipe of engine stages."""

from collections.abc import Callable

import numpy as np

from ..engine.stages import StageLog
from . import auto, auxiva, fastmnmf, ilrma, sr_ilrma, tdoa_ilrma
from .segment import Estimate, Segment

Recipe = Callable[[Segment, np.random.Generator, StageLog], Estimate]
RECIPES: dict[str, Recipe] = {
    "auto": auto.auto,
    "auxiva": auxiva.auxiva,
    "fastmnmf": fastmnmf.fastmnmf,
    "ilrma": ilrma.ilrma,
    "sr-ilrma": sr_ilrma.sr_ilrma,
    "tdoa-ilrma": tdoa_ilrma.tdoa_ilrma,
}
