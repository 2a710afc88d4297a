"""Gaussian sources whose variances are known."""

import numpy as np

from ..kernels.factors import VARIANCE_FLOOR
from ..kernels.packed import Packed
from ..kernels.sweep import GIVEN, Spectral
from ..mixture import Mixture
from .protocol import SourceModel


class Given(SourceModel):
    """Variances (source, frame, bin) that an earlier estimate supplies, held fixed."""

    steps = 0

    def __init__(self, mixture: Mixture, variances: np.ndarray) -> None:
        given = Packed.of(variances.transpose(2, 0, 1) + VARIANCE_FLOOR, np.float32, fill=1)
        self.spectral = Spectral(GIVEN, len(variances), given=given)
