"""What is sent to whichever process separates one input, and what comes back. No numerics here."""

from dataclasses import dataclass
from pathlib import Path
from traceback import format_exc
from typing import TYPE_CHECKING, Any, Literal, Self

from ..dsp.turns import Turn
from ..errors import FileError, SrilrmaError
from ..options import Encoding, Settings

if TYPE_CHECKING:
    from ..dsp.priors import PriorKnowledge


@dataclass(frozen=True)
class Task:
    paths: tuple[Path, ...]  # more than one with --merge
    folder: Path
    turns: tuple[Turn, ...] = ()  # its part of --turns

    @property
    def name(self) -> str:
        return " + ".join(map(str, self.paths))

    @property
    def brief_name(self) -> str:
        """For lines that repeat."""
        first, *others = self.paths
        return f"{first} and {len(others)} more" if len(others) > 1 else self.name

    def explain(self, error: SrilrmaError) -> str:
        """The error's message, starting with the file at fault."""
        return str(error) if isinstance(error, FileError) else f"{self.name}: {error}"


@dataclass(frozen=True)
class BatchOptions:
    """What a batch's tasks have in common."""

    settings: Settings
    knowledge: "PriorKnowledge"
    encoding: Encoding
    overwrite: bool
    clips: bool
    plot: bool
    threads: int | None


@dataclass(frozen=True)
class Outcome:
    task: Task
    status: Literal["done", "skipped", "failed"]
    report: dict[str, Any] | None = None
    error: str | None = None
    traceback: str | None = None  # as text, since it may have to leave another process
    warnings: list[str] | None = None  # for the terminal: the report's, with their files' folders

    @classmethod
    def crashed(cls, task: Task, cause: str) -> Self:
        """For the unexpected exception that is being handled."""
        message = f"{task.name}: {cause} (--traceback shows where)"
        return cls(task, "failed", error=message, traceback=format_exc())
