"""Counting, checking, and the costs of threads and of a cluster."""

import json
import shlex
import shutil
import statistics
from pathlib import Path

from .timing import (
    DATA,
    KIWIPETE,
    PROMOTING,
    Options,
    fresh,
    paired,
    ratio,
    row,
    run,
    table,
    versus,
)

CPU_PATHS = ("portable", "avx2", "avx512")
CLUSTER_JOBS = {"build --ply 7": "96,400,068", "perft --from-ply 7 --depth 2": "2439530234167"}


def release(options: Options) -> None:
    for cpu in ("auto", "portable"):
        paired(options, "perft --depth 9", "2439530234167", cpu)
    paired(options, f"perft --depth 7 --fen {KIWIPETE}", "374190009323")
    pairs = [
        [run(f"exec {it} perft --depth 3").seconds for it in ("uniqpos", "uniqpos-3")]
        for _ in range(300)
    ]
    ours, old = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
    row("perft --depth 3", f"{ours:.2f} ms; release 3 {old:.2f} ms; {old / ours:.2f}x")
    if options.mates:
        paired(options, f"solve {shlex.quote(str(options.mates))} --threads 1", "solved")


def perft_10(options: Options) -> None:
    paired(options, "perft --depth 10", "69352859712417")


def breakdown(options: Options) -> None:
    paired(options, "perft --depth 9 --breakdown", "2439530234167")
    paired(options, f"perft --breakdown --depth 7 --fen {KIWIPETE}", "374190009323")


def perft_11(_: Options) -> None:
    """One pair of runs, each with its build of ply 8 and with a certificate."""
    published = json.loads((DATA / "certificates/startpos-11.json").read_text())
    seconds = []
    for program in ("uniqpos", "uniqpos-3"):
        built = fresh("build --ply 8", "988187354", program=program)
        count = f"perft --from-ply 8 --depth 3 --certificate {program}.json --threads 2 --mem 512M"
        seconds.append(built.seconds + run(f"exec {program} {count}", published["nodes"]).seconds)
        if json.loads(Path(f"{program}.json").read_text())["classes"] != published["classes"]:
            raise SystemExit(f"the certificate of {program} differs from the published one")
    ours, old = seconds
    row("ply 8, then perft(11)", f"{ours:.0f} s; release 3 {old:.0f} s; {old / ours:.2f}x")


def roots(options: Options) -> None:
    """Counts each root to the first depth at which release 3 takes over a second."""
    rows = table("game-positions.tsv") + table("roots.tsv") + [["promoting", PROMOTING]]
    for fen, name in {cells[1]: cells[0] for cells in rows}.items():
        for depth in range(6, 41):
            work = f"perft --depth {depth} --fen '{fen}'"
            trial = fresh(work, program="uniqpos-3")
            if trial.seconds > 1:
                break
        paired(options, work, json.loads(trial.out)["nodes"], label=f"{name} {fen[:16]}, {depth}")


def divide(options: Options) -> None:
    """Each count starts from a stored ply, whose build is not timed."""
    for ply, depth, nodes in [
        (6, 3, "2439530234167"),
        (7, 3, "69352859712417"),
        (7, 2, "2439530234167"),
    ]:
        count = f"exec uniqpos perft --from-ply {ply} --depth {depth} --threads 2 --mem 512M"
        rounds = []
        for _ in range(options.rounds):
            fresh(f"build --ply {ply}", "plies")
            rounds.append({it: run(f"{count} {it}", nodes).seconds for it in ("", "--divide")})
        cost = ratio(rounds, "--divide", "")
        row(f"--from-ply {ply} --depth {depth} --divide", f"{cost:.2f}x the plain count's time")


def counter(_: Options) -> None:
    if shutil.which("lperft") is None:
        return row("the counter alone", "skipped: lperft is not installed")
    nodes, work = (
        "8031647685",
        f"perft --from-ply 0 --depth 6 --standalone --threads 1 --fen {KIWIPETE}",
    )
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


def checking(options: Options) -> None:
    plain, certified = "perft --depth 9", "perft --depth 9 --certificate nine.json"
    rounds = [
        {it: fresh(it, "2439530234167").seconds for it in (plain, certified)}
        for _ in range(options.rounds)
    ]
    row("perft(9) with a certificate", f"{ratio(rounds, certified, plain):.2f}x the time without")
    checks = {
        "verify --deep": "derived_digest",
        "check nine.json --share 1% --seed 1": "checked",
        "perft --from-ply 6 --depth 2 --recheck 100%": "recheck",
    }
    times: dict[str, list[float]] = {check: [] for check in checks}
    for program in ("uniqpos", "uniqpos-3"):
        fresh("build --ply 7", "96400068", program=program)
        run(f"exec {program} perft --from-ply 6 --depth 2", "84998978956")
        for check, expect in checks.items():
            command = f"exec {program} {check} --threads 2 --mem 512M --json"
            times[check].append(run(command, expect).seconds)
    for check, (ours, old) in times.items():
        row(check, f"{ours:.1f} s; release 3 {old:.1f} s; {old / ours:.2f}x")
