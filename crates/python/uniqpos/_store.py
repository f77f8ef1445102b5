"""Stores: folders with the distinct positions of each ply."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._arguments import Limits, Path, Position, fen_of, limits_of, whole
from ._errors import InputError

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class PlyStats:
    """What a store knows of a finished ply, even if it has not kept the positions."""

    ply: int
    unique: int
    """Its distinct positions."""
    paths: int | None
    """The sum of their weights, which is the ply's perft. None for a ply without weights."""
    once: int
    """The positions that are reached in only one way."""
    bytes: int
    stored: bool


class Count(NamedTuple):
    """Some positions, and the sum of their weights unless the ply has none."""

    positions: int
    paths: int | None


@dataclass(frozen=True)
class Ply:
    """Some positions of a stored ply, as a table that pyarrow, polars and duckdb can read."""

    _store: Store
    _ply: int
    _columns: list[str]
    _where: str | None
    _limits: _core.Limits

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream over the rows, in batches. The schema is always our own."""
        return self._store._core.stream(self._ply, self._columns, self._where, self._limits)

    def count(self) -> Count:
        """Counts the rows and their paths, on all threads."""
        positions, paths = self._store._core.count(self._ply, self._where, self._limits)
        return Count(positions, None if self._store.stats(self._ply).paths is None else paths)


class Store:
    """A store that `build`, or the command `uniqpos build`, has made in a folder."""

    def __init__(self, dir: Path) -> None:
        self._core = _core.Store(dir)

    @property
    def root(self) -> str | None:
        """The FEN of ply 0. None if the store was built from a file of roots."""
        return self._core.root()

    @property
    def plies(self) -> int:
        """The number of finished plies, ply 0 included."""
        return self._core.plies()

    def stats(self, ply: int) -> PlyStats:
        """The counts of a finished ply."""
        found = json.loads(self._core.stats(whole("ply", ply)))
        paths = None if found["paths"] is None else int(found["paths"])
        return PlyStats(ply, found["unique"], paths, found["once"], found["bytes"], found["stored"])

    def ply(
        self,
        ply: int,
        columns: str | Sequence[str] = (),
        where: str | None = None,
        **limits: Unpack[Limits],
    ) -> Ply:
        """The positions of a ply that meet the conditions of `where`, as `export --where` has them.

        The columns may be fen, weight, board and turn, and are the first two by default.
        """
        names = columns.split(",") if isinstance(columns, str) else list(columns)
        table = Ply(self, whole("ply", ply), names, where, limits_of(limits))
        # Bad input is raised here, and not inside another library.
        table.__arrow_c_stream__()
        return table

    def lookup(self, position: Position, ply: int) -> int | None:
        """The move orders that reach a position at a ply: 0 if none do.

        In a ply without weights, None stands for more than one.
        """
        fen = fen_of(position, self._core.is_chess960())
        return self._core.weight(whole("ply", ply), fen, limits_of({}))

    def perft(self, from_ply: int, depth: int, **limits: Unpack[Limits]) -> int:
        """perft(from_ply + depth), counted from a ply. It resumes, and the store remembers it."""
        return self._core.perft(
            whole("from_ply", from_ply), whole("depth", depth), limits_of(limits)
        )

    def certify(self, ply: int, file: Path, **limits: Unpack[Limits]) -> None:
        """Writes the certificate of a finished ply, which `check` takes."""
        self._core.certify(whole("ply", ply), file, limits_of(limits))


def build(
    dir: Path,
    ply: int,
    *,
    fen: Position | None = None,
    roots: Path | None = None,
    chess960: bool = False,
    count_only: bool = False,
    no_weights: bool = False,
    **limits: Unpack[Limits],
) -> Store:
    """Enumerates every ply up to `ply` into a folder. It goes on from what is there.

    The root is `fen`, or each position of the file `roots`, or else the store's own or the start
    position. With `count_only`, the last ply is counted and not stored. With `no_weights`, a ply knows
    only whether a position is reached once or more often.
    """
    if fen is not None and roots is not None:
        raise InputError("give fen or roots, and not both")
    one = None if fen is None else fen_of(fen, chess960)
    many = None if roots is None else (roots, chess960)
    _core.build(dir, whole("ply", ply), (one, many), count_only, no_weights, limits_of(limits))
    return Store(dir)
