//! A book holds only what happened, and does not play what has only lost.

use crate::support::*;

#[test]
fn a_move_that_is_marked_bad_or_has_only_lost_is_not_chosen() {
    let sandbox = Sandbox::with_inputs();
    let choice = |book: &str, moves: &str| {
        sandbox.run(&format!("book probe --book {book} --moves '{moves}' --json")).json()["choice"]
            .take()
    };
    sandbox.write("glyphs.pgn", sandbox.read("marked-lines.pgn").replace("??", " $4"));
    for (games, book) in [("marked-lines", "a.txt"), ("marked-lines", "b.bin"), ("glyphs", "c.txt")]
    {
        sandbox.text(&format!("book build {games}.pgn --unfinished --variations --out {book}"));
        assert_eq!([choice(book, "e4 e5"), choice(book, "e4 e5 Ba6")], ["g1f3", "b8a6"], "{book}");
    }
    sandbox.write("lost.pgn", "1. f3 e5 2. g4 Qh4# 0-1\n");
    sandbox.text("book build lost.pgn --out lost.txt");
    assert!(choice("lost.txt", "f3 e5").is_null());
    assert_eq!(choice("lost.txt", "f3"), "e7e5");
    assert_eq!(sandbox.json("book build bar-time.pgn --time-control blitz --out d.txt")["used"], 2);
}

#[cfg(unix)]
fn play(sandbox: &Sandbox, commands: &str) -> String {
    let run = sandbox.feed(&format!("uci --book book.txt --learn {MOCK}"), commands);
    assert!(run.code == 0 && run.err.is_empty(), "{run:?}");
    run.out
}

#[cfg(unix)]
#[test]
fn two_players_learn_their_game_once_in_either_order() {
    let loser = "position startpos moves f2f3 e7e5\ngo\n";
    let winner = "position startpos moves f2f3 e7e5 g2g4\ngo\n";
    for players in [[loser, winner], [winner, loser]] {
        let sandbox = Sandbox::new();
        write_mock_engine(
            &sandbox,
            &[("*e7e5", "echo bestmove g2g4"), ("*", "echo bestmove d8h4")],
        );
        for commands in players {
            play(&sandbox, commands);
        }
        sandbox.write("game.pgn", "1. f3 e5 2. g4 Qh4# 0-1\n");
        sandbox.text("book build game.pgn --out once.txt");
        assert_eq!(sandbox.read("book.txt"), sandbox.read("once.txt"));
        assert!(!play(&sandbox, loser).contains("book move"));
        assert!(play(&sandbox, winner).contains("info depth 0 "));
    }
}

#[cfg(unix)]
#[test]
fn a_player_invents_no_result_and_no_file() {
    let sandbox = Sandbox::new();
    write_mock_engine(&sandbox, &[("*fen*", "echo bestmove b8a8"), ("*", "echo bestmove d8h4")]);
    // White could now stalemate, but Black has resigned.
    play(&sandbox, "position fen 1k6/8/8/8/8/8/7K/2Q5 b - - 0 1\ngo\n");
    play(
        &sandbox,
        "setoption name BookFile value <empty>\nposition startpos moves f2f3 e7e5 g2g4\ngo\n",
    );
    assert!(!sandbox.path("book.txt").exists() && !sandbox.path("<empty>").exists());
}

#[cfg(unix)]
#[test]
fn verdicts_belong_to_the_engine_that_gave_them() {
    let sandbox = Sandbox::new();
    sandbox.write("game.pgn", "1. e4 1-0\n");
    sandbox.text("book build game.pgn --out book.txt");
    let audit = format!("book audit --book book.txt {MOCK}");
    for (score, bad) in [(0, 0), (500, 1)] {
        write_scoring_engine(&sandbox, &[("*4P3*", score)]);
        assert_eq!(sandbox.run(&format!("{audit} --json")).json()["bad"], bad);
    }
    std::fs::remove_file(sandbox.path("engine.sh")).unwrap();
    assert_eq!(sandbox.run(&audit).code, 3);
}
