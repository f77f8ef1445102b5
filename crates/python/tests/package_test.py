"""Tests the installed package, and the conditions of `--where`, against python-chess."""

import os
import random
import signal
import subprocess
import threading
import time
import unittest
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import chess
import pyarrow
import pyarrow.parquet
import uniqpos

Test = Callable[[chess.Board], bool]


def has(man: str) -> Test:
    return lambda it: it.piece_at(chess.parse_square(man[1:])) == chess.Piece.from_symbol(man[0])


def formation(board: chess.Board) -> set[str]:
    home = chess.BB_RANK_2 if board.turn == chess.WHITE else chess.BB_RANK_7
    return {chess.square_name(it) for it in board.pieces(chess.PAWN, board.turn) - home}


CONDITIONS: dict[str, Test] = {
    "on=Ne5": has("Ne5"),
    "on=pd5": has("pd5"),
    "not on=ke8": lambda it: not has("ke8")(it),
    "on=Pe4, on=pe5": lambda it: has("Pe4")(it) and has("pe5")(it),
    "castling=KQ": lambda it: it.has_kingside_castling_rights(chess.WHITE)
    and it.has_queenside_castling_rights(chess.WHITE),
    "not castling=q": lambda it: not it.has_queenside_castling_rights(chess.BLACK),
    "castling=-": lambda it: not it.clean_castling_rights(),
    "moves>=35": lambda it: it.legal_moves.count() >= 35,
    "formation=d4+e4": lambda it: formation(it) == {"d4", "e4"},
    "formation=none": lambda it: not formation(it),
    "ep": chess.Board.has_legal_en_passant,
    "check or on=Qh5 and on=nc6": lambda it: it.is_check() or has("Qh5")(it) and has("nc6")(it),
    "on=Pe4 or on=ke8, not check": lambda it: (has("Pe4")(it) or has("ke8")(it))
    and not it.is_check(),
}


def plies_from(roots: list[chess.Board], depth: int) -> list[dict[str, tuple[chess.Board, int]]]:
    """Each ply's boards and weights, by their EPD."""
    plies = [{board.epd(): (board, 1) for board in roots}]
    for _ in range(depth):
        ply: dict[str, tuple[chess.Board, int]] = {}
        for board, weight in plies[-1].values():
            for move in board.legal_moves:
                after = board.copy(stack=False)
                after.push(move)
                name = after.epd()
                ply[name] = after, ply.get(name, (after, 0))[1] + weight
        plies.append(ply)
    return plies


def odd_roots() -> list[chess.Board]:
    """Ends of random games, with either side to move, and some of them one move apart."""
    draw = random.Random(38)
    roots = []
    for game in range(16):
        board = chess.Board.from_chess960_pos(draw.randrange(960))
        for _ in range(game * 7):
            if moves := list(board.legal_moves):
                board.push(draw.choice(moves))
        roots.append(board.copy(stack=False))
        if moves := list(board.legal_moves):
            board.push(draw.choice(moves))
            roots.append(board)
    return roots


class Conditions(unittest.TestCase):
    def compare(self, store: uniqpos.Store, roots: list[chess.Board], depth: int) -> None:
        *earlier, last = plies_from(roots, depth)
        seen = {name for ply in earlier for name in ply}
        conditions: dict[str, Test] = {**CONDITIONS, "new": lambda it: it.epd() not in seen}
        for where, test in conditions.items():
            expected = [(board, weight) for board, weight in last.values() if test(board)]
            ply = store.ply(depth, "fen,weight", where)
            found = pyarrow.table(ply).to_pylist()
            self.assertEqual(
                Counter((row["fen"].split()[0], row["weight"]) for row in found),
                Counter((board.board_fen(), weight) for board, weight in expected),
                where,
            )
            self.assertEqual(ply.count(), (len(expected), sum(it for _, it in expected)), where)

    def test_on_all_of_ply_4(self) -> None:
        self.compare(uniqpos.build("start", 4), [chess.Board()], 4)

    def test_on_odd_roots(self) -> None:
        roots = odd_roots()
        Path("roots.fen").write_text("".join(f"{board.shredder_fen()}\n" for board in roots))
        self.compare(uniqpos.build("odd", 2, roots="roots.fen", chess960=True), roots, 2)


class Package(unittest.TestCase):
    def test_bitboards_are_those_of_the_fen_in_arrow_and_in_parquet(self) -> None:
        columns = "fen,weight,board,turn"
        table = pyarrow.table(uniqpos.build("start", 3).ply(3, columns))
        export = f"uniqpos export --dir start --ply 3 --columns {columns} --out 3.parquet --quiet"
        subprocess.run(export.split(), check=True)
        self.assertEqual(pyarrow.parquet.read_table("3.parquet"), table)
        for row in table.to_pylist():
            fen, _, *bitboards, turn = row.values()
            board = chess.Board(fen)
            men = [
                board.pieces_mask(role, side) for side in chess.COLORS for role in chess.PIECE_TYPES
            ]
            self.assertEqual((bitboards, turn), (men, board.turn))

    def test_bad_input_is_a_value_error(self) -> None:
        store = uniqpos.build("start", 1)
        calls: list[Callable[[], object]] = [
            lambda: uniqpos.perft("no FEN", 1),
            lambda: uniqpos.perft(uniqpos.START, -1),
            lambda: uniqpos.perft(uniqpos.START, 1 << 20),
            lambda: uniqpos.perft(uniqpos.START, 1, mem="1K"),
            lambda: uniqpos.solve(uniqpos.START, "#0"),
            lambda: uniqpos.solve(uniqpos.START, "#1", time=-1),
            lambda: uniqpos.Store("nowhere"),
            lambda: uniqpos.check("nothing.json"),
            lambda: store.ply(99),
            lambda: store.ply(1, columns="colour"),
            lambda: store.ply(1, where="on=Xe5"),
        ]
        for call in calls:
            with self.assertRaises(uniqpos.InputError):
                call()

    def test_a_false_certificate_is_not_confirmed(self) -> None:
        uniqpos.build("start", 2).certify(2, "true.json")
        Path("false.json").write_text(Path("true.json").read_text().replace("400", "401"))
        self.assertTrue(uniqpos.check("true.json", share=1))
        self.assertFalse(uniqpos.check("false.json", share=1))

    def test_another_thread_can_run_and_interrupt_a_call(self) -> None:
        def interrupt() -> None:
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)

        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        with self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            uniqpos.solve(uniqpos.START, "#30")

    def test_a_callback_hears_of_progress_and_can_stop_a_call(self) -> None:
        def give_up(progress: uniqpos.Progress) -> None:
            raise TimeoutError(progress.title)

        with self.assertRaisesRegex(TimeoutError, "ply"):
            uniqpos.build("deep", 9, progress=give_up, no_weights=True)


if __name__ == "__main__":
    unittest.main()
