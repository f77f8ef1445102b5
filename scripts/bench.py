"""Times uniqpos beside release 1 and its peers, one thing at a time. Start it with scripts/bench.sh."""

import argparse
import json
import math
import os
import resource
import select
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KIWIPETE = "'r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1'"
CPU_PATHS = ("portable", "avx2", "avx512")
CLUSTER_JOBS = {"build --ply 7": "96,400,068", "perft --from-ply 7 --depth 2": "2439530234167"}
DATA = Path(__file__).resolve().parent.parent / "data"
Json = dict[str, Any]


@dataclass
class Options:
    cut: float | None
    rounds: int
    mates: Path | None
    long_mates: Path | None
    games: Path | None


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


def paired(options: Options, work: str, expect: str, cpu: str = "auto") -> float:
    """Prints and returns how many times as fast as release 1 this build is."""
    rounds = [
        {it: fresh(work, expect, cpu, it).seconds for it in ("uniqpos-1", "uniqpos")}
        for _ in range(options.rounds)
    ]
    old, new = (statistics.median(it[who] for it in rounds) for who in ("uniqpos-1", "uniqpos"))
    gain = ratio(rounds, "uniqpos-1", "uniqpos")
    label = work[:36] if cpu == "auto" else f"{work}, {cpu}"
    row(label, f"{new:.2f} s; release 1 {old:.2f} s; {gain:.2f}x")
    return gain


def release(options: Options) -> None:
    paired(options, "build --ply 7", "96400068")
    for cpu in ("auto", "avx2", "portable"):
        if has_path(cpu):
            paired(options, "perft --depth 9", "2439530234167", cpu)
    paired(options, f"perft --depth 7 --fen {KIWIPETE}", "374190009323")
    paired(options, "build --ply 8", "988187354")
    paired(options, "build --ply 8 --mem 64M", "988187354")
    quickest = [
        1000 * min(run(f"exec {it} perft --depth 3").seconds for _ in range(50))
        for it in ("uniqpos", "uniqpos-1")
    ]
    row("perft --depth 3", f"{quickest[0]:.1f} ms; release 1 {quickest[1]:.1f} ms")
    if options.mates:
        paired(options, f"solve --epd {shlex.quote(str(options.mates))} --threads 1", "solved")


def roots(options: Options) -> None:
    """Counts each root to the first depth at which release 1 takes over half a second."""
    lines = (DATA / "roots.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")][1:]
    gains = []
    for fen in dict.fromkeys(cells[1] for cells in rows):
        for depth in range(5, 41):
            work = f"perft --depth {depth} --fen '{fen}'"
            trial = fresh(work, program="uniqpos-1")
            if trial.seconds > 0.5:
                break
        gains.append(paired(options, work, json.loads(trial.out)["nodes"]))
    row(f"{len(gains)} roots", f"median {statistics.median(gains):.2f}x; least {min(gains):.2f}x")


def counter(_: Options) -> None:
    if shutil.which("lperft") is None:
        return row("the counter alone", "skipped: lperft is not installed")
    nodes, work = "8031647685", f"perft --from-ply 0 --depth 6 --threads 1 --fen {KIWIPETE}"
    rounds = [
        {
            "ours": fresh(work, nodes).seconds,
            "portable": fresh(work, nodes, "portable").seconds,
            "peer": run(f"exec lperft -d 6 -f {KIWIPETE}", nodes).seconds,
        }
        for _ in range(5)
    ]
    ours, peer = (statistics.median(it[who] for it in rounds) for who in ("ours", "peer"))
    row(
        "Kiwipete perft(6), the counter alone, 1 thread",
        f"{ours:.2f} s; lperft {peer:.1f} s; {ratio(rounds, 'peer', 'ours'):.1f}x",
    )
    share = ratio(rounds, "ours", "portable")
    return row("  on the portable path", f"{share:.2f} of that speed")


def counting(options: Options) -> None:
    nodes = "3195901860"
    versus(
        options,
        "perft(7), 1 thread",
        fresh("perft --depth 7 --threads 1", nodes),
        "stockfish",
        nodes,
        "go perft 7\nquit\n",
    )
    nodes = "374190009323"
    ours = fresh(f"perft --depth 7 --fen {KIWIPETE}", nodes)
    versus(
        options,
        "Kiwipete perft(7) from nothing",
        ours,
        f"lperft -d 7 -t 2 -H 512 -f {KIWIPETE}",
        nodes,
    )
    nodes = "2439530234167"
    versus(
        options,
        "perft(9) from nothing",
        fresh("perft --depth 9", nodes),
        "lperft -d 9 -t 2 -H 512",
        nodes,
    )
    quickest = [
        min(run(f"exec uniqpos {it}").seconds for _ in range(50))
        for it in ("perft --depth 3", "--version")
    ]
    row("perft --depth 3", f"{quickest[0] * 1000:.1f} ms; --version {quickest[1] * 1000:.1f} ms")


def building(options: Options) -> None:
    seven = sorted(
        (fresh("build --ply 7", "96400068") for _ in range(3)), key=lambda it: it.seconds
    )[1]
    export = run("exec uniqpos export --ply 7 --threads 2 --out /dev/null")
    row(
        "export ply 7 as EPD",
        f"{export.seconds:.1f} s; {export.seconds / seven.seconds:.1f}x its build",
    )
    eight = fresh("build --ply 8", "988187354")
    size = json.loads(eight.out)["plies"][8]["bytes"]
    row(
        "build --ply 8",
        f"{eight.seconds:.1f} s; {eight.seconds / seven.seconds:.1f}x ply 7; {size / 988187354:.2f} B/position",
    )
    found = json.loads(
        run("exec uniqpos lookup --ply 8 --json --moves 'e4 e5 Nf3 Nc6 Bb5 a6 Ba4 Nf6'").out
    )
    row("lookup at ply 8", f"reads {100 * found['bytes_read'] / size:.3f}% of the ply")
    versus(options, "build --ply 7", seven, "hashmap_peer 7", "96400068 3195901860")


def ways_to_run(work: str, expect: str) -> dict[str, float]:
    single = f"uniqpos {work} --threads 1 --mem 512M --json --dir"
    return {
        "one": fresh(f"{work} --threads 1", expect).seconds,
        "pair": run(f"{single} a & {single} b; wait; rm -rf a b", expect).seconds,
        **{cpu: fresh(work, expect, cpu).seconds for cpu in CPU_PATHS if has_path(cpu)},
    }


def scaling(_: Options) -> None:
    for work, expect in [("build --ply 7", "96400068"), ("perft --depth 8", "84998978956")]:
        rounds = [ways_to_run(work, expect) for _ in range(5)]
        *others, tuned = (cpu for cpu in CPU_PATHS if cpu in rounds[0])
        gain, share = ratio(rounds, "one", tuned), ratio(rounds, "pair", tuned) / 2
        row(
            f"{work}, 2 threads",
            f"{gain:.2f}x; {share:.0%} of what two processes gain",
        )
        for cpu in others:
            row(f"{work}, {cpu} path", f"{ratio(rounds, tuned, cpu):.2f} of the speed of {tuned}")


def has_path(cpu: str) -> bool:
    return "8902" in run(f"UNIQPOS_CPU={cpu} uniqpos perft --depth 3 || true").out


def cpu_times() -> dict[str, float]:
    """The CPU seconds to the end of each job in turn, run locally and as units."""
    times: dict[str, float] = {}
    local = shared = 0.0
    for work, expect in CLUSTER_JOBS.items():
        local += run(f"exec uniqpos {work} --threads 1 --dir local", expect).cpu
        while units := run(f"exec uniqpos cluster plan --tasks 16 {work} --dir shared").out:
            shared += run("sh -e", stdin=units).cpu
        times |= {f"local {work}": local, work: shared}
    run("rm -r local shared")
    return times


def cluster(_: Options) -> None:
    rounds = [cpu_times() for _ in range(3)]
    for work in CLUSTER_JOBS:
        cost = ratio(rounds, work, f"local {work}")
        row(f"{work}, 16 units a phase", f"{cost:.2f}x a local run's CPU time")


def stockfish_mates(fen: str, moves: int, seconds: float) -> bool:
    with subprocess.Popen("stockfish", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:
        assert engine.stdin and engine.stdout
        os.write(
            engine.stdin.fileno(),
            f"position fen {fen}\ngo mate {moves} movetime {int(seconds * 1000)}\n".encode(),
        )
        said = b""
        while b"bestmove" not in said and select.select([engine.stdout], [], [], seconds + 10)[0]:
            said += os.read(engine.stdout.fileno(), 1 << 16) or b"bestmove"
        engine.kill()
    return any(f"score mate {length} ".encode() in said for length in range(1, moves + 1))


def solve_all(file: Path, seconds: float) -> list[Json]:
    found = json.loads(
        fresh(f"solve --epd {shlex.quote(str(file))} --time {seconds} --threads 1 --mem 1G").out
    )
    problems: list[Json] = found["problems"]
    result = f"{found['solved']} of {len(problems)} proved with all keys; {found['failed']} differ from the file"
    row(f"{file.name}, {seconds} s each, 1 thread", result)
    return problems


def solving(options: Options) -> None:
    if options.mates is None:
        return row("mates", "skipped: pass --mates FILE")
    problems = solve_all(options.mates, 3)
    if shutil.which("stockfish"):
        row(
            "  Stockfish, `go mate`",
            f"{sum(stockfish_mates(it['fen'], it['expected'], 3) for it in problems)} found, with no proof",
        )
    if options.long_mates:
        problems += solve_all(options.long_mates, 10)
    gains, cuts, harms = [], [], []
    for problem in sorted(
        (it for it in problems if it["ok"] and it["seconds"] > 1), key=lambda it: it["seconds"]
    )[:6]:
        flags = f"--mate {problem['expected']} --fen '{problem['fen']}' --mem 1G"
        one, two = (fresh(f"solve {flags} --tree 0 --threads {it}").seconds for it in (1, 2))
        gains.append(one / two)
        line = json.loads(fresh(f"solve {flags}").out)["main_line"]
        wrong = next(
            it
            for it in json.loads(fresh(f"perft --depth 1 --divide --fen '{problem['fen']}'").out)[
                "divide"
            ]
            if it not in problem["keys"]
        )
        runs = [
            json.loads(fresh(f"analyse {flags} --line '{hint}'").out)
            for hint in ("", " ".join(line[:2]), wrong)
        ]
        if any(it["keys"] != problem["keys"] for it in runs):
            sys.exit(f"a hint changed the answer in {problem['fen']}")
        bare, right, misled = (int(it["anchor_nodes_to_first_proof"]) for it in runs)
        cuts.append(right / bare)
        harms.append(misled / bare)
    if gains:
        row(
            f"{len(gains)} problems of over 1 s, 2 threads",
            f"{statistics.geometric_mean(gains):.2f}x one thread",
        )
        row(
            "  anchor's nodes to the first proof",
            f"right hint {statistics.geometric_mean(cuts):.2f}, wrong hint {statistics.geometric_mean(harms):.2f} of none",
        )
    return None


def books(options: Options) -> None:
    if options.games:
        games = options.games.read_bytes().rstrip() + b"\n\n"
        Path("many.pgn").write_bytes(games * (200_000_000 // len(games) + 1))
        ours = run("exec uniqpos book build many.pgn --max-ply 30 --out ours.bin --threads 2")
        versus(
            options,
            "book of 200 MB of PGN, 30 plies",
            ours,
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


PARTS: dict[str, Callable[[Options], None]] = {
    part.__name__: part
    for part in (release, roots, counter, counting, building, scaling, cluster, solving, books)
}


def main() -> None:
    def file(text: str) -> Path:
        return Path(text).resolve(strict=True)

    parser = argparse.ArgumentParser(prog="scripts/bench.sh", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument(
        "--cut", type=float, help="stop a peer once it has taken CUT times as long as uniqpos"
    )
    parser.add_argument("--rounds", type=int, default=3, help="paired rounds beside release 1")
    parser.add_argument("--mates", type=file, help="an EPD file of mates, at 3 s each")
    parser.add_argument("--long-mates", type=file, help="an EPD file of mates, at 10 s each")
    parser.add_argument("--games", type=file, help="a PGN file, which is repeated to 200 MB")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown parts: {', '.join(sorted(unknown))}")
    os.environ.pop("UNIQPOS_DIR", None)
    with tempfile.TemporaryDirectory(prefix="uniqpos-bench-", dir=Path.cwd()) as folder:
        os.chdir(folder)
        for name in args.parts or PARTS:
            PARTS[name](Options(args.cut, args.rounds, args.mates, args.long_mates, args.games))


if __name__ == "__main__":
    main()
