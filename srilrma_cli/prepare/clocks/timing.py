from ..sync.recorders import Timing as Timing
