"""The solver."""

import json
import shlex
import shutil
import statistics
import sys
from pathlib import Path

from .engine import finds_mate
from .timing import Json, Options, fresh, row, table

LONG_MATE_SECONDS = 2
ANY_MATE_SECONDS = 3


def solve_all(file: Path, seconds: float) -> list[Json]:
    found = json.loads(
        fresh(f"solve {shlex.quote(str(file))} --time {seconds} --threads 1 --mem 1G").out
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
            f"{sum(finds_mate(it['fen'], it['expected'], 3) for it in problems)} found, with no proof",
        )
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


def long_mates(options: Options) -> None:
    if options.long_mates is None:
        return row("long mates", "skipped: pass --long-mates FILE")
    work = f"solve {shlex.quote(str(options.long_mates))} --time {LONG_MATE_SECONDS} --threads 1"
    first = json.loads(fresh(f"{work} --any").out)
    problems = first["problems"]
    peer = sum(finds_mate(it["fen"], it["expected"], LONG_MATE_SECONDS) for it in problems)
    row(
        f"{len(problems)} long mates, any mate",
        f"{first['solved']} found, {first['failed']} wrong; Stockfish {peer}",
    )
    ours, old = (json.loads(fresh(work, program=it).out) for it in ("uniqpos", "uniqpos-3"))
    row(
        "  the shortest, with all keys",
        f"{ours['solved']} proved, {ours['failed']} wrong; release 3 {old['solved']}",
    )
    lengths = [sum(it["moves"] is not None for it in found["problems"]) for found in (ours, old)]
    return row("  some mate, in that run", f"{lengths[0]} proved; release 3 {lengths[1]}")


def any_mate(options: Options) -> None:
    if options.long_mates is None:
        return row("any mate", "skipped: pass --long-mates FILE")
    work = f"solve {shlex.quote(str(options.long_mates))} --any --time {ANY_MATE_SECONDS}"
    one, two = (json.loads(fresh(f"{work} --threads {it}").out) for it in (1, 2))
    if one["failed"] or two["failed"]:
        sys.exit(f"{work} contradicts the file")
    pairs = [
        (alone["seconds"], together["seconds"])
        for alone, together in zip(one["problems"], two["problems"], strict=True)
        if alone["ok"] and together["ok"]
    ]
    alone, together = map(sum, zip(*pairs, strict=True))
    row("solve --any", f"{one['solved']} solved on one thread, and {two['solved']} on two")
    return row(
        f"  the {len(pairs)} that both solve",
        f"{together:.1f} s; one thread {alone:.1f} s; {alone / together:.2f}x",
    )


def beside_release(name: str, problems: list[tuple[str, str]]) -> None:
    gains = []
    for stipulation, fen in problems:
        listing = "--tree 0" if stipulation.startswith("s#") else "--lines 0"
        work = f"solve --stip '{stipulation}' --fen '{fen}' {listing}"
        ours, old = (fresh(work, program=it) for it in ("uniqpos", "uniqpos-3"))
        answer, expected = (
            [json.loads(it.out).get(key) for key in ("solutions", "keys")] for it in (ours, old)
        )
        if answer != expected:
            sys.exit(f"{work} gives {answer}, and release 3 gives {expected}")
        gains.append(old.seconds / ours.seconds)
        row(
            f"{stipulation} {fen[:30]}",
            f"{ours.seconds:.2f} s; release 3 {old.seconds:.2f} s; {gains[-1]:.1f}x",
        )
    row(f"{len(gains)} {name}", f"median {statistics.median(gains):.1f}x; least {min(gains):.1f}x")


def timed_problems(*kinds: str) -> list[tuple[str, str]]:
    rows = table("timed-problems.tsv")
    return [(stipulation, fen) for stipulation, fen in rows if stipulation.startswith(kinds)]


def hard_helped(options: Options) -> None:
    """The file has a stipulation, a FEN, the solutions and Popeye's seconds in each row."""
    if options.helped is None:
        return row("hard helped play", "skipped: pass --helped FILE")
    ours = peer = 0.0
    for stipulation, fen, solutions, seconds in table(options.helped):
        work = f"solve --stip '{stipulation}' --fen '{fen}' --threads 1 --mem 256M"
        timed = fresh(work, f'"solutions":"{solutions}"')
        row(f"{stipulation} {fen[:30]}", f"{timed.seconds:.2f} s; Popeye {seconds} s")
        ours += timed.seconds
        peer += float(seconds)
    return row("  in all", f"{ours:.2f} s; Popeye {peer:.1f} s; {peer / ours:.1f}x")


def helpmates(_: Options) -> None:
    beside_release("helpmates", timed_problems("h#"))


def help_stalemates(_: Options) -> None:
    beside_release("help-stalemates", timed_problems("h="))


def other_problems(_: Options) -> None:
    beside_release("selfmates and proof games", timed_problems("s#", "dia"))
