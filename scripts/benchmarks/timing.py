"""Runs commands one at a time, and compares their times."""

import math
import resource
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[2] / "data"
# Short runs are noisy, so they are repeated until release 3 has taken this long in all.
LEAST_SECONDS = 3.0
KIWIPETE = "'r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1'"
PROMOTING = "8/PPPk4/8/8/8/8/4Kppp/8 w - -"
Json = dict[str, Any]


@dataclass
class Options:
    cut: float | None
    rounds: int
    mates: Path | None
    long_mates: Path | None
    games: Path | None
    helped: Path | None


@dataclass
class Timed:
    seconds: float
    cpu: float
    out: str
    finished: bool


def run(command: str, expect: str = "", limit: float | None = None, stdin: str = "") -> Timed:
    """Times a shell command. A run that ends without printing `expect` ends the benchmark."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    try:
        done = subprocess.run(
            command,
            shell=True,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=limit,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Timed(time.perf_counter() - start, math.nan, "", finished=False)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if expect not in done.stdout or done.returncode > 1:
        sys.exit(f"{command} did not give {expect}:\n{done.stdout[-500:]}{done.stderr[-500:]}")
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timed(seconds, cpu, done.stdout, finished=True)


def fresh(arguments: str, expect: str = "", cpu: str = "auto", program: str = "uniqpos") -> Timed:
    """Times uniqpos from nothing: on two threads and in 512M, unless the arguments say otherwise."""
    shutil.rmtree("uniqpos-data", ignore_errors=True)
    command, _, flags = arguments.partition(" ")
    return run(
        f"UNIQPOS_CPU={cpu} exec {program} {command} --threads 2 --mem 512M --json {flags}", expect
    )


def row(work: str, result: str) -> None:
    print(f"{work:<46} {result}", flush=True)


def versus(
    options: Options, work: str, ours: Timed, peer: str, expect: str, stdin: str = ""
) -> None:
    if shutil.which(peer.split()[0]) is None:
        return row(work, f"skipped: {peer.split()[0]} is not installed")
    limit = options.cut * ours.seconds if options.cut else None
    theirs = run(f"exec {peer}", expect, limit, stdin)
    over = "" if theirs.finished else "over "
    ratio = f"{over}{theirs.seconds / ours.seconds:.1f}x"
    return row(
        work, f"{ours.seconds:.2f} s; {peer.split()[0]} {over}{theirs.seconds:.1f} s; {ratio}"
    )


def ratio(rounds: list[dict[str, float]], one: str, other: str) -> float:
    """The median within rounds, since a shared machine drifts by a third or more."""
    return statistics.median(it[one] / it[other] for it in rounds)


def paired(options: Options, work: str, expect: str, cpu: str = "auto", label: str = "") -> float:
    """Prints and returns how many times as fast as release 3 this build is."""
    rounds: list[dict[str, float]] = []
    while len(rounds) < options.rounds or sum(it["uniqpos-3"] for it in rounds) < LEAST_SECONDS:
        rounds.append({it: fresh(work, expect, cpu, it).seconds for it in ("uniqpos-3", "uniqpos")})
    old, new = (statistics.median(it[who] for it in rounds) for who in ("uniqpos-3", "uniqpos"))
    gain = ratio(rounds, "uniqpos-3", "uniqpos")
    label = label or (work[:36] if cpu == "auto" else f"{work}, {cpu}")
    row(label, f"{new:.2f} s; release 3 {old:.2f} s; {gain:.2f}x")
    return gain


def table(name: str | Path) -> list[list[str]]:
    """The rows of a file in data/ or elsewhere, without its comments and its header."""
    lines = (DATA / name).read_text().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")][1:]
