"""Stockfish on its own, as a peer."""

import subprocess
from dataclasses import dataclass


@dataclass
class Report:
    """What an engine says at the end of one depth."""

    nodes: int
    mate: int | None
    line: list[str]


def search(fen: str, limits: str, hash_mib: int = 16) -> list[Report]:
    reports = []
    with subprocess.Popen(
        "stockfish", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as engine:
        assert engine.stdin and engine.stdout
        engine.stdin.write(
            f"setoption name Hash value {hash_mib}\nposition fen {fen}\ngo {limits}\n"
        )
        engine.stdin.flush()
        for text in engine.stdout:
            words = text.split()
            if "bestmove" in words:
                break
            if "pv" in words:
                nodes = int(words[words.index("nodes") + 1])
                mate = int(words[words.index("mate") + 1]) if "mate" in words else None
                reports.append(Report(nodes, mate, words[words.index("pv") + 1 :]))
        engine.kill()
    return reports


def finds_mate(fen: str, moves: int, seconds: float) -> bool:
    reports = search(fen, f"mate {moves} movetime {int(seconds * 1000)}", hash_mib=256)
    return any(it.mate is not None and 0 < it.mate <= moves for it in reports)
