"""Building opening books."""

import json
import os
from pathlib import Path

from .timing import Options, ratio, row, run, versus


def books(options: Options) -> None:
    if options.games:
        games = options.games.read_bytes().rstrip() + b"\n\n"
        Path("many.pgn").write_bytes(games * (200_000_000 // len(games) + 1))
        # Or else the first book to be synced would wait for these bytes too.
        os.sync()
        work = "book build many.pgn --max-ply 30 --out ours.bin --threads 2"
        rounds = [
            {it: run(f"exec {it} {work}").seconds for it in ("uniqpos-3", "uniqpos")}
            for _ in range(options.rounds)
        ]
        gain = ratio(rounds, "uniqpos-3", "uniqpos")
        row("book of 200 MB of PGN, 30 plies", f"{gain:.2f}x release 3")
        versus(
            options,
            "book of 200 MB of PGN, 30 plies",
            run(f"exec uniqpos {work}"),
            "polyglot make-book -pgn many.pgn -bin theirs.bin -max-ply 30 -min-game 1",
            "",
        )
    times = []
    for count in (30_000, 300_000):
        run(f"random_games {count} 75 > random.pgn")
        built = run(
            "/usr/bin/time -f %M -o peak uniqpos book build random.pgn --mem 64M --out random.txt --threads 2 --json"
        )
        times.append(built.seconds)
        peak = int(Path("peak").read_text()) / 1024
        row(
            f"book of {json.loads(built.out)['positions']:,} positions in 64M",
            f"{built.seconds:.1f} s; {built.seconds / times[0]:.1f}x; peak {peak:.0f} MiB",
        )
