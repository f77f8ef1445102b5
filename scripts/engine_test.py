"""Runs uniqpos with Stockfish as its engine and python-chess as its client.

Usage: engine_test.py [GAMES.pgn]. The program is found in UNIQPOS, or on PATH.
"""

import json
import os
import pty
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import termios
from pathlib import Path
from typing import Any

import chess
import chess.engine
import chess.pgn
import chess.polyglot
import faulty_engine

UNIQPOS = os.path.abspath(
    shutil.which(os.environ.get("UNIQPOS", "uniqpos")) or sys.exit("no uniqpos is found")
)
STOCKFISH = shutil.which("stockfish", path=os.environ["PATH"] + ":/usr/games") or sys.exit(
    "no stockfish is found"
)
PETROFF = "e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4 Qe2"
# After 4...Ng8, nobody plays 5.Bf1, but it leads back to the position after 3.d4.
DETOUR = "e4 a6 c3 h6 d4 Nf6 Bd3 Ng8 Nf3"
MAX_PLY = 20


def uniqpos(*arguments: str) -> dict[str, Any]:
    done = subprocess.run(
        [UNIQPOS, *arguments, "--json", "--quiet", "--mem=128M"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode <= 1, done.stderr
    found: dict[str, Any] = json.loads(done.stdout)
    return found


def board_after(line: str) -> chess.Board:
    board = chess.Board()
    for san in line.split():
        board.push_san(san)
    return board


def open_engine(*arguments: str) -> chess.engine.SimpleEngine:
    return chess.engine.SimpleEngine.popen_uci(
        [UNIQPOS, "uci", "--mem=64M", *arguments], timeout=60
    )


def our_own_engine_obeys_limits_and_stop() -> None:
    with open_engine() as engine:
        board = chess.Board("kbK5/pp6/1P6/8/8/8/8/R7 w - - 0 1")
        assert engine.play(board, chess.engine.Limit(mate=2)).move == board.parse_san("Ra6")
        engine.configure({"Hash": 4096})
        for limit in (
            chess.engine.Limit(time=0.05),
            chess.engine.Limit(nodes=1000),
            chess.engine.Limit(white_clock=1, black_clock=1),
        ):
            assert engine.play(chess.Board(), limit).move in set(chess.Board().legal_moves)
        with engine.analysis(chess.Board()) as analysis:
            analysis.stop()
            assert analysis.wait().move in set(chess.Board().legal_moves)


def the_scout_sees_the_knight_go() -> None:
    found = uniqpos(
        "analyse", "--engine", STOCKFISH, "--moves", PETROFF, "--line", "d5 d3", "--time", "1"
    )
    assert found["anchor"]["best"] == "d8e7" and found["scout"]["score_cp"] < -100, found


def the_screen_ends_with_its_terminal() -> None:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [UNIQPOS, "analyse", "--engine", STOCKFISH, "--mem=64M"]
    screen = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(theirs))
    os.close(theirs)
    try:
        shown = b""
        while b"ANCHOR" not in shown:
            shown += os.read(ours, 4096)
        os.close(ours)
        assert screen.wait(timeout=60) in (3, 129), screen.returncode
    finally:
        screen.kill()


def a_sharp_exit_is_extended_and_played() -> None:
    Path("petroff.pgn").write_text(f"{PETROFF} 1/2-1/2\n")
    uniqpos("book", "build", "petroff.pgn", "--out", "petroff.txt")
    audit = ["book", "audit", "--book", "petroff.txt", "--engine", STOCKFISH, "--depth", "12"]
    [found] = uniqpos(*audit, "--extend", "book.txt")["exits"]
    assert (found["verdict"], found["best"]) == ("sharp", "d8e7"), found
    with open_engine("--book", "book.txt", "--engine", STOCKFISH) as engine:
        played = engine.play(
            board_after(PETROFF), chess.engine.Limit(time=60), info=chess.engine.INFO_ALL
        )
        assert played.move == chess.Move.from_uci("d8e7") and played.info["string"] == "book move"


def whole_games_are_played_and_learned() -> None:
    """The opponent moves at random, so each game soon ends in mate."""
    rng = random.Random(1)
    games = []
    with open_engine("--book", "seen.txt", "--engine", STOCKFISH, "--learn") as engine:
        for number, side in enumerate([chess.WHITE, chess.BLACK, chess.WHITE]):
            board = chess.Board()
            while not board.is_game_over():
                move = rng.choice(list(board.legal_moves))
                if board.turn == side:
                    move = (
                        engine.play(
                            board, chess.engine.Limit(depth=6), game=number, ponder=number == 1
                        ).move
                        or chess.Move.null()
                    )
                board.push(move)
            games.append(str(chess.pgn.Game.from_board(board)))
        engine.quit()
    Path("played.pgn").write_text("\n\n".join(games))
    assert uniqpos("book", "learn", "--book", "learned.txt", "played.pgn")["used"] == len(games)
    assert Path("seen.txt").read_text() == Path("learned.txt").read_text()


def polyglot_has_the_moves_of_the_text_book(games: Path) -> None:
    uniqpos("book", "build", str(games), "--max-ply", str(MAX_PLY), "--out", "text.txt")
    uniqpos("book", "convert", "text.txt", "--out", "converted.bin")
    fens = set()
    with games.open(encoding="utf-8") as file:
        while game := chess.pgn.read_game(file):
            nodes = [game, *game.mainline()][: MAX_PLY + 1]
            fens |= {node.board().epd(en_passant="fen") for node in nodes}
    with chess.polyglot.open_reader("converted.bin") as reader:
        for fen in fens:
            probed = uniqpos("book", "probe", "--book", "text.txt", "--fen", fen)["moves"]
            theirs = {entry.move.uci() for entry in reader.find_all(chess.Board(fen))}
            ours = {move["uci"] for move in probed if move["score"] > 0 and not move["transposes"]}
            assert theirs == ours, (fen, theirs, probed)
    print(f"{len(fens)} positions have the same moves in both books")


def polyglot_lacks_a_move_that_only_transposes() -> None:
    games = Path("detour.pgn")
    games.write_text(f"{DETOUR} 1/2-1/2\n")
    polyglot_has_the_moves_of_the_text_book(games)
    before_last = DETOUR.rpartition(" ")[0]
    probed = uniqpos("book", "probe", "--book", "text.txt", "--moves", before_last)["moves"]
    assert [move["san"] for move in probed if move["transposes"]] == ["Bf1"], probed


def openings_are_read_and_are_in_the_book(games: Path) -> None:
    uniqpos("book", "build", str(games), "--out", "lines.bin")
    for out in ("lines.pgn", "lines.epd"):
        uniqpos("book", "convert", "lines.bin", "--max-ply", "8", "--out", out)
    ends = [chess.Board.from_epd(line)[0] for line in Path("lines.epd").read_text().splitlines()]
    with open("lines.pgn") as lines, chess.polyglot.open_reader("lines.bin") as book:
        for end in ends:
            game = chess.pgn.read_game(lines)
            assert game and not game.errors and game.end().board().epd() == end.epd()
            board = game.board()
            for move in game.mainline_moves():
                assert move in [entry.move for entry in book.find_all(board)]
                board.push(move)
        assert ends and chess.pgn.read_game(lines) is None


def an_annotated_game_names_its_judge_and_sums_up() -> None:
    Path("fool.pgn").write_text('[White "Ann"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n')
    annotate = ["analyse", "--engine", STOCKFISH, "--pgn", "fool.pgn", "--annotate", "fool.pgn"]
    uniqpos(*annotate, "--time", "0.2")
    white, black = uniqpos(*annotate, "--time", "0.3")["players"]
    assert (white["name"], black["name"]) == ("Ann", "Black")
    assert white["accuracy"] < black["accuracy"] and white["average_loss_cp"] > 300, white
    with open("fool.pgn") as text:
        game = chess.pgn.read_game(text)
    assert (
        game and "Stockfish" in game.headers["Annotator"] and "0.3 s" in game.headers["Annotator"]
    )
    assert game.comment.count("accuracy") == 2
    better = list(game.mainline())[1].variations[1]
    assert better.end().eval() is not None


def the_built_in_suite_finds_each_common_fault_by_depth_2() -> None:
    for fault in ["none", *faulty_engine.FAULTS]:
        engine = shlex.join([sys.executable, faulty_engine.__file__, fault])
        found = uniqpos("suite", "--engine", engine, "--max-depth", "2")
        wrong_counts = [failure for failure in found["failures"] if "nodes" in failure]
        assert len(wrong_counts) == found["failed"], found
        assert bool(wrong_counts) == (fault != "none"), fault
        causes = {it["cause"]: it["failures"] for it in found["causes"]}
        print(f"{fault}: {causes}")
        assert list(causes.values()) == ([len(wrong_counts)] if wrong_counts else []), fault


def main() -> None:
    games = Path(sys.argv[1]).resolve() if sys.argv[1:] else Path("played.pgn")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        our_own_engine_obeys_limits_and_stop()
        the_scout_sees_the_knight_go()
        the_screen_ends_with_its_terminal()
        a_sharp_exit_is_extended_and_played()
        whole_games_are_played_and_learned()
        polyglot_has_the_moves_of_the_text_book(games)
        polyglot_lacks_a_move_that_only_transposes()
        openings_are_read_and_are_in_the_book(games)
        an_annotated_game_names_its_judge_and_sums_up()
        the_built_in_suite_finds_each_common_fault_by_depth_2()
    print("The tests with Stockfish and python-chess pass.")


if __name__ == "__main__":
    main()
