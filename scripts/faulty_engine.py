"""A UCI engine that only counts, and has one of the faults that move generators commonly have.

Usage: faulty_engine.py FAULT, where FAULT is a key of FAULTS, or "none".
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import chess
from chess import Board, Move

MoveTest = Callable[[Board, Move], bool]


def never(_board: Board, _move: Move) -> bool:
    return False


@dataclass(frozen=True)
class Fault:
    # Which legal moves are missed, and which other candidates are played.
    misses: MoveTest = never
    allows: MoveTest = never
    # Spoils the board after a move; it is given the board before, too.
    spoils: Callable[[Board, Move, Board], None] | None = None


def is_castling(board: Board, move: Move) -> bool:
    return move.from_square == board.king(board.turn) and board.is_castling(move)


def is_pinned(board: Board, move: Move) -> bool:
    return board.is_pinned(board.turn, move.from_square)


def is_attacked(board: Board, square: chess.Square) -> bool:
    return board.is_attacked_by(not board.turn, square)


def is_long_castling(board: Board, move: Move) -> bool:
    return is_castling(board, move) and move.to_square < move.from_square


def passed_square(move: Move) -> chess.Square:
    return (move.from_square + move.to_square) // 2


def castles_despite(board: Board, move: Move, obstacle: str) -> bool:
    """Whether that obstacle, and no other, forbids a candidate for castling."""
    if not is_castling(board, move):
        return False
    obstacles = {
        "check": board.is_check(),
        "attack on the way": is_attacked(board, passed_square(move)),
        "attack on the goal": is_attacked(board, move.to_square),
        "man beside the rook": is_long_castling(board, move)
        and board.piece_at(move.to_square - 1) is not None,
    }
    return [name for name, holds in obstacles.items() if holds] == [obstacle]


def is_jump(board: Board, move: Move) -> bool:
    is_double_step = abs(move.to_square - move.from_square) == 16
    is_pawn = board.piece_type_at(move.from_square) == chess.PAWN
    return is_pawn and is_double_step and board.piece_at(passed_square(move)) is not None


def retreats_along_the_check(board: Board, move: Move) -> bool:
    is_king = move.from_square == board.king(board.turn) and not is_castling(board, move)
    return is_king and not is_attacked(board, move.to_square)


def takes_one_of_two_checkers(board: Board, move: Move) -> bool:
    is_king = move.from_square == board.king(board.turn)
    return not is_king and len(board.checkers()) > 1 and move.to_square in board.checkers()


def is_past_64(board: Board, move: Move) -> bool:
    return len(board.pieces(chess.QUEEN, board.turn)) > 3 and move in list(board.legal_moves)[64:]


def keep_the_passed_pawn(before: Board, move: Move, after: Board) -> None:
    if before.is_en_passant(move):
        square = chess.square(
            chess.square_file(move.to_square), chess.square_rank(move.from_square)
        )
        after.set_piece_at(square, chess.Piece(chess.PAWN, after.turn))


def keep_the_right_of_a_taken_rook(before: Board, move: Move, after: Board) -> None:
    after.castling_rights |= before.castling_rights & chess.BB_SQUARES[move.to_square]


def promote_to_a_queen(before: Board, move: Move, after: Board) -> None:
    if move.promotion:
        after.set_piece_at(move.to_square, chess.Piece(chess.QUEEN, before.turn))


def forget_the_double_step(_before: Board, _move: Move, after: Board) -> None:
    after.ep_square = None


FAULTS = {
    "no-en-passant": Fault(misses=Board.is_en_passant),
    "no-en-passant-after-a-move": Fault(spoils=forget_the_double_step),
    "no-en-passant-in-check": Fault(
        misses=lambda it, move: it.is_en_passant(move) and it.is_check()
    ),
    "en-passant-opens-the-rank": Fault(
        allows=lambda it, move: it.is_en_passant(move)
        and not is_pinned(it, move)
        and not it.is_check()
    ),
    "en-passant-leaves-the-pawn": Fault(spoils=keep_the_passed_pawn),
    "castles-out-of-check": Fault(allows=lambda it, move: castles_despite(it, move, "check")),
    "castles-through-check": Fault(
        allows=lambda it, move: castles_despite(it, move, "attack on the way")
    ),
    "castles-into-check": Fault(
        allows=lambda it, move: castles_despite(it, move, "attack on the goal")
    ),
    "castles-over-a-knight": Fault(
        allows=lambda it, move: castles_despite(it, move, "man beside the rook")
    ),
    "rook-may-not-pass-an-attack": Fault(
        misses=lambda it, move: is_long_castling(it, move) and is_attacked(it, move.to_square - 1)
    ),
    "castles-with-a-taken-rook": Fault(spoils=keep_the_right_of_a_taken_rook),
    "no-underpromotion": Fault(misses=lambda _, move: move.promotion not in (None, chess.QUEEN)),
    "every-promotion-is-a-queen": Fault(spoils=promote_to_a_queen),
    "no-promotion-by-capture": Fault(
        misses=lambda it, move: bool(move.promotion) and it.is_capture(move)
    ),
    "pinned-men-stand-still": Fault(misses=is_pinned),
    "pinned-men-are-free": Fault(allows=lambda it, move: is_pinned(it, move) and not it.is_check()),
    "king-retreats-along-the-check": Fault(allows=retreats_along_the_check),
    "one-capture-answers-double-check": Fault(allows=takes_one_of_two_checkers),
    "at-most-64-moves": Fault(misses=is_past_64),
    "stops-without-material": Fault(misses=lambda it, _: it.is_insufficient_material()),
    "stops-after-fifty-moves": Fault(misses=lambda it, _: it.halfmove_clock >= 100),
    "double-step-jumps": Fault(allows=lambda it, move: is_jump(it, move) and not it.is_check()),
}


def candidates(board: Board) -> set[Move]:
    """The moves that look possible before any attack is looked at."""
    moves = set(board.generate_pseudo_legal_moves())
    home, forward = (chess.E1, 8) if board.turn == chess.WHITE else (chess.E8, -8)
    for rook, way in ((home + 3, 1), (home - 4, -1)):
        is_clear = not board.piece_at(home + way) and not board.piece_at(home + 2 * way)
        if board.castling_rights & chess.BB_SQUARES[rook] and is_clear:
            moves.add(Move(home, home + 2 * way))
    for pawn in board.pieces(chess.PAWN, board.turn):
        is_at_home = chess.square_rank(pawn) == chess.square_rank(home + forward)
        if is_at_home and not board.piece_at(pawn + 2 * forward):
            moves.add(Move(pawn, pawn + 2 * forward))
    return moves


def moves_of(board: Board, fault: Fault) -> set[Move]:
    moves = {move for move in board.legal_moves if not fault.misses(board, move)}
    if fault.allows is not never:
        moves |= {move for move in candidates(board) if fault.allows(board, move)}
    return moves


def played(board: Board, move: Move, fault: Fault) -> Board:
    after = board.copy(stack=False)
    after.push(move)
    if fault.spoils:
        fault.spoils(board, move, after)
    return after


def perft(board: Board, depth: int, fault: Fault) -> int:
    if depth == 0:
        return 1
    moves = moves_of(board, fault)
    if depth == 1:
        return len(moves)
    return sum(perft(played(board, move, fault), depth - 1, fault) for move in moves)


def read_position(words: list[str], fault: Fault) -> Board:
    end = words.index("moves") if "moves" in words else len(words)
    board = Board() if words[0] == "startpos" else Board(" ".join(words[1:end]))
    for move in words[end + 1 :]:
        board = played(board, Move.from_uci(move), fault)
    return board


def main() -> None:
    fault = Fault() if sys.argv[1] == "none" else FAULTS[sys.argv[1]]
    board = Board()
    for line in sys.stdin:
        match line.split():
            case ["uci"]:
                print("uciok")
            case ["isready"]:
                print("readyok")
            case ["position", *words]:
                board = read_position(words, fault)
            case ["go", "perft", depth]:
                total = 0
                for move in moves_of(board, fault):
                    nodes = perft(played(board, move, fault), int(depth) - 1, fault)
                    print(f"{move}: {nodes}")
                    total += nodes
                print(f"Nodes searched: {total}")
            case ["quit"]:
                break
        sys.stdout.flush()


if __name__ == "__main__":
    main()
