"""What many functions take: a position, a whole number, and limits."""

import logging
import operator
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, SupportsIndex, TypedDict

from . import _core
from ._errors import InputError

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
Path = str | os.PathLike[str]


class Board(Protocol):
    """Anything that gives its FEN, such as a `chess.Board`."""

    def fen(self) -> str: ...


Position = str | Board


@dataclass(frozen=True)
class Progress:
    """How far the current job of a call is. A call may have several, such as one for each ply."""

    title: str
    phase: str
    share: float
    """From 0 to 1."""
    seconds_left: float | None


class Limits(TypedDict, total=False):
    """The keywords that every long call takes."""

    mem: str | int | None
    """The memory that it may use, in bytes or as in "512M", beside what Python holds."""
    threads: int | None
    tmp: Path | None
    """The folder for spill and other temporary files."""
    max_disk: str | int | None
    progress: Callable[[Progress], object] | None
    """It is called about five times a second, on the calling thread. An exception stops the call."""


def whole(name: str, number: SupportsIndex, bits: int = 32) -> int:
    if not isinstance(number, SupportsIndex) or not 0 <= operator.index(number) < 1 << bits:
        raise InputError(f"{name} is a whole number from 0 to below 2^{bits}, and not {number!r}")
    return operator.index(number)


def fen_of(position: Position, chess960: bool) -> tuple[str, bool]:
    if isinstance(position, str):
        return START if position.strip() == "startpos" else position, chess960
    if not callable(getattr(position, "fen", None)):
        raise InputError(f"a position is a FEN or a board with .fen(), and not {position!r}")
    if getattr(position, "uci_variant", "chess") != "chess":
        raise InputError("only chess and Chess960 can be counted, and no other variant")
    return position.fen(), chess960 or bool(getattr(position, "chess960", False))


def tell(note: str) -> None:
    if note.startswith("warning: "):
        warnings.warn(note.removeprefix("warning: "), stacklevel=3)
    else:
        logging.getLogger("uniqpos").info(note)


def limits_of(limits: Limits) -> _core.Limits:
    if unknown := limits.keys() - Limits.__annotations__.keys():
        raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
    mem, max_disk = limits.get("mem"), limits.get("max_disk")
    threads, progress = limits.get("threads"), limits.get("progress")
    return _core.Limits(
        None if mem is None else str(mem),
        None if threads is None else whole("threads", threads),
        limits.get("tmp"),
        None if max_disk is None else str(max_disk),
        None if progress is None else lambda *values: progress(Progress(*values)),
        tell,
    )
