"""Times uniqpos beside release 3 and its peers, one thing at a time. Start it with scripts/bench.sh."""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.analysis import sharing
from benchmarks.books import books
from benchmarks.counts import (
    breakdown,
    building,
    checking,
    cluster,
    counter,
    counting,
    divide,
    perft_10,
    perft_11,
    release,
    roots,
    scaling,
)
from benchmarks.plies import (
    many_threads,
    no_weights,
    other_roots,
    ply_8,
    ply_9,
    ply_10,
    ply_10_without_weights,
    threads,
    units,
    verifying,
)
from benchmarks.problems import (
    any_mate,
    hard_helped,
    help_stalemates,
    helpmates,
    long_mates,
    other_problems,
    solving,
)
from benchmarks.questions import conditions, python
from benchmarks.timing import Options

PARTS: dict[str, Callable[[Options], None]] = {
    part.__name__: part
    for part in (
        ply_8,
        ply_9,
        no_weights,
        threads,
        other_roots,
        units,
        ply_10,
        ply_10_without_weights,
        many_threads,
        verifying,
        conditions,
        python,
        release,
        perft_10,
        perft_11,
        breakdown,
        roots,
        divide,
        counter,
        counting,
        building,
        scaling,
        cluster,
        checking,
        solving,
        long_mates,
        any_mate,
        hard_helped,
        helpmates,
        help_stalemates,
        other_problems,
        sharing,
        books,
    )
}


def main() -> None:
    def file(text: str) -> Path:
        return Path(text).resolve(strict=True)

    parser = argparse.ArgumentParser(prog="scripts/bench.sh", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--cut", type=float, help="stop a peer once it has taken CUT times as long as uniqpos"
    )
    parser.add_argument("--rounds", type=int, default=3, help="paired rounds beside release 3")
    parser.add_argument("--mates", type=file, help="an EPD file of mates, at 3 s each")
    parser.add_argument("--long-mates", type=file, help="an EPD file of mates, at 2 s each")
    parser.add_argument("--games", type=file, help="a PGN file, which is repeated to 200 MB")
    parser.add_argument(
        "--helped", type=file, help="a table of helped play, with the times of Popeye"
    )
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    os.environ.pop("UNIQPOS_DIR", None)
    with tempfile.TemporaryDirectory(prefix="uniqpos-bench-", dir=Path.cwd()) as folder:
        os.chdir(folder)
        for name in args.parts or PARTS:
            PARTS[name](
                Options(args.cut, args.rounds, args.mates, args.long_mates, args.games, args.helped)
            )


if __name__ == "__main__":
    main()
