"""The distributions that an ILRMA source may have, as --distribution names them."""

from typing import NamedTuple, Self

# The shapes that each takes. Past these, float32 no longer keeps the cost from rising.
SHAPES = {"t": (1.0, 1000.0), "ggd": (0.5, 2.0)}


class Distribution(NamedTuple):
    name: str = "gauss"
    shape: float = 2.0  # ν or β

    @classmethod
    def named(cls, text: str) -> Self:
        """Raises ValueError unless it is gauss, t:NU or ggd:BETA."""
        name, _, shape = (part.strip() for part in text.lower().partition(":"))
        if text.strip().lower() == "gauss":
            return cls()
        if name not in SHAPES or not SHAPES[name][0] <= float(shape) <= SHAPES[name][1]:
            raise ValueError(text)
        return cls(name, float(shape))

    def __str__(self) -> str:
        return f"{self.name}:{self.shape:.15g}" if self.name in SHAPES else self.name


GAUSSIAN = Distribution()
