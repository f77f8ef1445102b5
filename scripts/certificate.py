"""Writes the certificate of a ply, as `uniqpos build --certificate` does. This is its definition.

Usage: certificate.py PLY [FEN]. It needs python-chess, and suits plies of up to a million positions.
"""

import json
import sys
from collections import Counter, defaultdict

import chess


def identity(board: chess.Board) -> str:
    """A position has no clocks, and an en passant square only if the capture is legal."""
    return board.epd(shredder=True, en_passant="legal")


def next_ply(weights: Counter[str]) -> Counter[str]:
    children: Counter[str] = Counter()
    for position, weight in weights.items():
        board = chess.Board(position, chess960=True)
        for move in board.legal_moves:
            board.push(move)
            children[identity(board)] += weight
            board.pop()
    return children


def formation(board: chess.Board) -> str:
    """The squares of the pawns of the side to move that have left their home rank."""
    home = chess.BB_RANK_2 if board.turn == chess.WHITE else chess.BB_RANK_7
    advanced = board.pieces(chess.PAWN, board.turn) - home
    return " ".join(sorted(chess.square_name(square) for square in advanced)) or "none"


def certificate(root: chess.Board, ply: int) -> dict[str, object]:
    weights = Counter([identity(root)])
    for _ in range(ply):
        weights = next_ply(weights)
    positions: dict[str, Counter[str]] = defaultdict(Counter)
    diagrams: dict[str, Counter[str]] = defaultdict(Counter)
    for position, weight in weights.items():
        name = formation(chess.Board(position, chess960=True))
        positions[name][position] = weight
        diagrams[name][position.split()[0]] += weight

    def all_and_once(counted: Counter[str]) -> list[int]:
        return [len(counted), sum(weight == 1 for weight in counted.values())]

    rows = {
        it: all_and_once(positions[it]) + all_and_once(diagrams[it]) for it in sorted(positions)
    }
    names = ["unique", "once", "diagrams", "diagrams_once"]
    totals = {name: sum(row[index] for row in rows.values()) for index, name in enumerate(names)}
    fen = root.epd(shredder=root.has_chess960_castling_rights(), en_passant="legal") + " 0 1"
    return {"version": 1, "root": fen, "ply": ply, **totals, "formations": rows}


if __name__ == "__main__":
    start = chess.Board(sys.argv[2] if len(sys.argv) > 2 else chess.STARTING_FEN, chess960=True)
    print(json.dumps(certificate(start, int(sys.argv[1])), separators=(",", ":")))
