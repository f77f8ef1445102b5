"""Measures the first section of crates/plies/src/cost.rs on this machine, in under a minute.

It prints each number beside the present one, and with --write it puts them into that file.
The release binary must be on PATH, and nothing else should run meanwhile.
"""

import argparse
import json
import math
import os
import re
import tempfile
from pathlib import Path

from benchmarks.timing import Json, fresh, run

COSTS = Path(__file__).resolve().parents[1] / "crates/plies/src/cost.rs"
FLAGS = "--threads 2 --mem 512M --json"
THREADS = 2


def plies(flags: str) -> list[Json]:
    found: list[Json] = json.loads(fresh(f"build {flags}", "plies").out)["plies"]
    return found


def seconds(ply: Json) -> float:
    return float(THREADS * sum(ply["seconds"].values()))


def cpu(arguments: str) -> float:
    return run(f"exec uniqpos {arguments} {FLAGS}").cpu


def building() -> dict[str, float]:
    bare = plies("--ply 8 --no-weights")[8]
    counted = plies("--ply 8 --count-only")[8]
    built = plies("--ply 8")
    last = built[8]
    manifest = json.loads(Path("uniqpos-data/ply-08/manifest.json").read_text())["body"]
    growth = {ply: math.log(built[ply]["unique"] / built[ply - 1]["unique"]) for ply in range(5, 9)}
    return {
        "POSITION_SECONDS": seconds(last) / last["unique"],
        "POSITION_BYTES": last["bytes"] / last["unique"],
        "NO_WEIGHTS_TIME": seconds(bare) / seconds(last),
        "NO_WEIGHTS_BYTES": bare["bytes"] / last["bytes"],
        "MERGING_SHARE": THREADS * last["seconds"]["deduplicate"] / seconds(last),
        "WRITING_SHARE": 1 - seconds(counted) / seconds(last),
        "SLOWING": (growth[8] + growth[7]) / (growth[6] + growth[5]),
        "LARGE_PLY_HALVES": manifest["halves"] / last["unique"],
        "PLY_SECONDS": seconds(built[2]) / THREADS,
    }


def counting_and_checking() -> dict[str, float]:
    built = plies("--ply 7")

    def moves(start: int, end: int) -> float:
        """Those that lead from the distinct positions of one ply to the lines of a later one."""
        paths = {ply["ply"]: int(ply["paths"]) for ply in built}
        paths[8] = int(json.loads(run("exec uniqpos perft --depth 8 --json").out)["nodes"])
        return float(built[start]["unique"] * paths[end] / paths[start])

    loose = cpu("perft --from-ply 5 --depth 3 --standalone")
    breakdown = cpu("perft --from-ply 7 --depth 1 --breakdown")
    return {
        "TILE_MOVE_SECONDS": cpu("perft --from-ply 7 --depth 2") / moves(7, 8),
        "LOOSE_MOVE_SECONDS": loose / moves(5, 7),
        "BREAKDOWN_MOVE_SECONDS": breakdown / moves(7, 8),
        "VERIFY_SECONDS": cpu("verify --ply 7") / built[7]["unique"],
        "DERIVE_SECONDS": cpu("verify --ply 7 --deep") / built[6]["unique"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="change cost.rs")
    args = parser.parse_args()
    os.environ.pop("UNIQPOS_DIR", None)
    with tempfile.TemporaryDirectory(prefix="uniqpos-fit-", dir=Path.cwd()) as folder:
        os.chdir(folder)
        measured = building() | counting_and_checking()
    source = COSTS.read_text()
    for name, value in measured.items():
        line = re.search(rf"pub const {name}: f64 = (.*);", source)
        if line is None:
            raise SystemExit(f"{COSTS} has no {name}")
        text = f"{value:.3f}" if value >= 0.01 else f"{value:.1e}".replace("e-0", "e-")
        print(f"{name:<24} {text:>8}, and now {line[1]}")
        source = source.replace(line[0], f"pub const {name}: f64 = {text};")
    if args.write:
        COSTS.write_text(source)


if __name__ == "__main__":
    main()
