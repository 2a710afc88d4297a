from ..sync.recorders import UNALIGNED as UNALIGNED
