"""Questions of the sets, from the command and from Python. The package must be installed."""

import importlib.util
import random
import sys
import time
from pathlib import Path

from .timing import Options, fresh, row, run

POSITIONS = 1000


def conditions(_: Options) -> None:
    built = fresh("build --ply 8", "plies").seconds
    for where in ("on=Ne5", "on=ne4", "check"):
        counted = run(f"exec uniqpos export --ply 8 --count --where {where} --threads 2 --mem 512M")
        share = counted.seconds / built
        row(
            f"export --ply 8 --count --where {where}",
            f"{counted.seconds:.2f} s; {share:.2f} of the build",
        )


def python(_: Options) -> None:
    if not all(map(importlib.util.find_spec, ("uniqpos", "chess", "duckdb", "pyarrow"))):
        return row("Python", "skipped: install the package, chess, duckdb and pyarrow")
    beside_python_chess()
    fresh("build --ply 7", "plies")
    streamed = run(f"exec {sys.executable} {Path(__file__).with_name('stream_ply.py')}", "rows")
    return row("ply 7 into duckdb, as bitboards", streamed.out.strip())


def beside_python_chess() -> None:
    import chess
    import uniqpos

    def perft(board: chess.Board, depth: int) -> int:
        if depth == 1:
            return board.legal_moves.count()
        nodes = 0
        for move in board.legal_moves:
            board.push(move)
            nodes += perft(board, depth - 1)
            board.pop()
        return nodes

    draw = random.Random(1)
    board = chess.Board()
    boards: list[chess.Board] = []
    while len(boards) < POSITIONS:
        if board.ply() == 80 or board.is_game_over():
            board.reset()
        board.push(draw.choice(list(board.legal_moves)))
        boards.append(board.copy(stack=False))
    counts, seconds = [], []
    for count in (uniqpos.perft, perft):
        start = time.perf_counter()
        counts.append([count(board, 3) for board in boards])
        seconds.append(time.perf_counter() - start)
    if counts[0] != counts[1]:
        sys.exit("python-chess counts otherwise")
    ours, peer = seconds
    row(
        f"perft(3) of {POSITIONS} boards",
        f"{ours:.3f} s; python-chess {peer:.1f} s; {peer / ours:.0f}x",
    )
