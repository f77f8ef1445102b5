"""Whether a scout helps an engine's anchor, on long mates: there the best move is deep, and certain."""

import json
import shlex
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from .engine import search
from .timing import Options, fresh, row

POSITIONS = 30
SECONDS = 2
HASH_MIB = 64
HINT_PLIES = 4
# A move is deep if the engine prefers another after this many nodes.
SHALLOW_NODES = 30_000


@dataclass
class Trial:
    fen: str
    right_hint: list[str]
    wrong_hint: list[str]


@dataclass
class Outcome:
    """The nodes until the right move is chosen for good, or all the nodes if it never is."""

    nodes: int
    is_found: bool


def trials(mates: Path) -> Iterator[Trial]:
    work = f"solve {shlex.quote(str(mates))} --any --time 0.2"
    for problem in json.loads(fresh(work).out)["problems"]:
        if not problem["ok"]:
            continue
        fen = problem["fen"]
        shallow = search(fen, f"nodes {SHALLOW_NODES}")[-1]
        if shallow.mate is None and shallow.line[0] not in problem["keys"]:
            proof = fresh(f"solve --any --mate {problem['expected']} --fen '{fen}' --tree 1")
            line = json.loads(proof.out)["main_line"]
            yield Trial(fen, line[:HINT_PLIES], shallow.line[:HINT_PLIES])


def alone(trial: Trial) -> Outcome:
    reports = search(trial.fen, f"movetime {1000 * SECONDS}", HASH_MIB)
    settled = list(takewhile(lambda it: it.line[0] == trial.right_hint[0], reversed(reports)))
    return Outcome(settled[-1].nodes, True) if settled else Outcome(reports[-1].nodes, False)


def hinted(trial: Trial, hint: list[str]) -> Outcome:
    engine = f"--engine stockfish --threads 1 --option Hash={HASH_MIB}"
    work = f"analyse {engine} --fen '{trial.fen}' --line '{' '.join(hint)}' --time {SECONDS}"
    found = json.loads(fresh(work).out)
    is_found = found["anchor"]["best"] == trial.right_hint[0]
    return Outcome(found["anchor"]["settled_at"] if is_found else found["total_nodes"], is_found)


def sharing(options: Options) -> None:
    if options.long_mates is None:
        return row("shared analysis", "skipped: pass --long-mates FILE")
    chosen = list(islice(trials(options.long_mates), POSITIONS))
    ways = {
        "the engine alone": [alone(it) for it in chosen],
        "a right hint": [hinted(it, it.right_hint) for it in chosen],
        "a wrong hint": [hinted(it, it.wrong_hint) for it in chosen],
    }
    base = [it.nodes for it in ways["the engine alone"]]
    for way, outcomes in ways.items():
        found = sum(it.is_found for it in outcomes)
        total = sum(it.nodes for it in outcomes) / sum(base)
        median = statistics.median(
            it.nodes / nodes for it, nodes in zip(outcomes, base, strict=True)
        )
        row(
            f"{len(chosen)} deep moves, {way}",
            f"{found} found; nodes {total:.2f}x in all, {median:.2f}x at the median",
        )
    return None
