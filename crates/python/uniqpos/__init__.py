"""Every distinct chess position at each ply, exact perft counts, and chess problems.

A position is a FEN, or anything with a `.fen()`, such as a `chess.Board`. Moves are in UCI. Long calls
release the GIL, stop on Ctrl-C, and take the keywords of `Limits`.
"""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _core
from ._arguments import START, Limits, Path, Position, Progress, fen_of, limits_of, whole
from ._errors import Error, InputError
from ._store import Count, Ply, PlyStats, Store, build

if TYPE_CHECKING:
    from typing_extensions import Unpack

__version__ = _core.VERSION
__all__ = [
    "START",
    "Count",
    "Error",
    "InputError",
    "Limits",
    "Ply",
    "PlyStats",
    "Progress",
    "Solution",
    "Store",
    "Verdict",
    "breakdown",
    "build",
    "check",
    "divide",
    "perft",
    "solve",
]


def perft(
    position: Position, depth: int, *, chess960: bool = False, **limits: Unpack[Limits]
) -> int:
    """The number of move sequences of exactly `depth` plies."""
    return _core.perft(fen_of(position, chess960), whole("depth", depth), limits_of(limits))


def divide(
    position: Position, depth: int, *, chess960: bool = False, **limits: Unpack[Limits]
) -> dict[str, int]:
    """As `perft`, for each first move."""
    return dict(_core.divide(fen_of(position, chess960), whole("depth", depth), limits_of(limits)))


def breakdown(
    position: Position, depth: int, *, chess960: bool = False, **limits: Unpack[Limits]
) -> dict[str, int]:
    """As `perft`, with the captures, checks, mates and so on among the last moves."""
    return dict(
        _core.breakdown(fen_of(position, chess960), whole("depth", depth), limits_of(limits))
    )


@dataclass(frozen=True)
class Solution:
    """What is proved of a problem."""

    complete: bool
    """False if the time ran out."""
    keys: list[str]
    """The first moves that solve it."""
    moves: float | None
    """The length of the shortest solution, if there is one."""
    solutions: int
    """The keys of forced play, or the lines of helped play."""
    lines: list[list[str]]
    """The main line of forced play, or the first 100 lines of helped play."""


def solve(
    position: Position,
    stipulation: str,
    *,
    time: float | None = None,
    chess960: bool = False,
    **limits: Unpack[Limits],
) -> Solution:
    """Solves a problem such as "#2", "s#3" or "h=4", and gives up after `time` seconds.

    The position may be a bare placement.
    """
    return Solution(*_core.solve(fen_of(position, chess960), stipulation, time, limits_of(limits)))


@dataclass(frozen=True)
class Verdict:
    """The outcome of a check. It is true if the certificate is confirmed."""

    ok: bool
    share: float
    """The share of the positions, or of the count, that was recounted."""
    details: dict[str, Any]
    """All that `uniqpos check --json` prints."""

    def __bool__(self) -> bool:
        return self.ok


def check(
    certificate: Path,
    *,
    share: float = 0.01,
    seed: int | None = None,
    dir: Path | None = None,
    **limits: Unpack[Limits],
) -> Verdict:
    """Recounts a share of a certificate, of a ply or of a perft count, by a second method.

    With `dir`, the work is kept in that folder, and resumes.
    """
    if not 0 < share <= 1:
        raise InputError(f"share is above 0 and at most 1, and not {share!r}")
    seed = None if seed is None else whole("seed", seed, bits=64)
    with tempfile.TemporaryDirectory(prefix="uniqpos-", dir=limits.get("tmp")) as scratch:
        found = json.loads(_core.check(certificate, dir or scratch, share, seed, limits_of(limits)))
    return Verdict(found["ok"], found["share_of_total"], found)
