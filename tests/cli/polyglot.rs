//! Polyglot books as the input of every command, and books as openings.

use serde_json::json;

use crate::support::*;

/// Two move orders meet, and each side has lost a game, whose moves Polyglot leaves out.
const GAMES: &str = "1. d4 Nf6 2. c4 e6 3. Nc3 1-0\n1. d4 Nf6 2. c4 e6 1/2-1/2\n\
                     1. c4 Nf6 2. d4 g6 1/2-1/2\n1. e4 e5 2. Nf3 Nc6 0-1\n";

fn with_books() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", GAMES);
    sandbox.text("book build games.pgn --out book.bin");
    sandbox.text("book build games.pgn --out book.txt");
    sandbox
}

fn bytes(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    std::fs::read(sandbox.path(name)).unwrap()
}

#[test]
fn a_book_goes_to_text_and_back_unchanged() {
    let sandbox = with_books();
    let run = sandbox.run("book convert book.bin --out copy.txt");
    assert!(run.code == 0 && run.err.contains("holds no results") && !run.err.contains("left out"));
    sandbox.text("book merge copy.txt --out merged.txt");
    sandbox.text("book convert merged.txt --out back.bin");
    assert_eq!(bytes(&sandbox, "back.bin"), bytes(&sandbox, "book.bin"));
    assert!(
        sandbox.read("copy.txt").contains(",4,0,c2c4:3 d2d4:1\n"),
        "{}",
        sandbox.read("copy.txt")
    );
    assert_eq!(sandbox.json("book probe --book copy.txt --moves 'c4 Nf6'")["choice"], "d2d4");
    sandbox.fails("book convert book.bin --out good.txt --min-score 50%", 2, "no score");
}

#[test]
fn merging_and_learning_add_weights_and_keep_what_no_line_reaches() {
    let sandbox = with_books();
    sandbox.text("book build games.pgn games.pgn --out twice.bin");
    sandbox.text("book merge book.bin book.bin --out merged.bin");
    assert_eq!(bytes(&sandbox, "merged.bin"), bytes(&sandbox, "twice.bin"));

    let far = [[0xff; 8], [0x03, 0x1c, 0, 0, 0, 0, 0, 0]].concat();
    sandbox.write("book.bin", [bytes(&sandbox, "book.bin"), far.clone()].concat());
    assert!(sandbox.run("book convert book.bin --out some.txt").err.contains("1 of the"));
    sandbox.text("book learn --book book.bin games.pgn");
    assert_eq!(bytes(&sandbox, "book.bin"), [bytes(&sandbox, "twice.bin"), far].concat());

    let mut learned = bytes(&sandbox, "book.bin");
    learned[15] = 7;
    sandbox.write("book.bin", &learned);
    sandbox.fails("book learn --book book.bin games.pgn", 2, "learning");
    assert_eq!(bytes(&sandbox, "book.bin"), learned);
}

#[test]
fn openings_are_the_ends_of_lines() {
    let sandbox = with_books();
    assert_eq!(sandbox.json("book convert book.txt --out all.pgn")["positions"], 3);
    assert!(sandbox.read("all.pgn").contains("1.e4 e5 2.Nf3 Nc6 *"));
    sandbox.text("book convert book.txt --out all.pgn --max-ply 2");
    sandbox.text("book convert book.txt --out short.epd --max-ply 2");
    let ends = |file: &str| sandbox.text(&format!("perft --depth 1 --each {file}"));
    assert_eq!((ends("all.pgn").lines().count(), ends("all.pgn")), (3, ends("short.epd")));
    assert_eq!(sandbox.json("book convert book.bin --out played.epd")["positions"], 2);
    sandbox.fails("book convert book.txt --out games.pgn", 2, "is there already");
}

#[test]
fn pruning_takes_only_the_bad_move_out() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", "1. e4 e5 1/2-1/2\n1. g4 d5 1/2-1/2\n");
    sandbox.text("book build games.pgn --out book.bin");
    sandbox.text("book build games.pgn --out book.txt");
    write_scoring_engine(&sandbox, &[("*6P1*?b?KQ*", 300), ("*6P1*?w?KQ*", -300)]);
    for book in ["book.bin", "book.txt"] {
        sandbox.run(&format!("book audit --book {book} {MOCK} --prune pruned.bin"));
        let moves = sandbox.json("book probe --book pruned.bin")["moves"].clone();
        assert_eq!(
            (moves.as_array().unwrap().len(), &moves[0]["uci"]),
            (1, &json!("e2e4")),
            "{book}"
        );
        assert_eq!(sandbox.json("book probe --book pruned.bin --moves g4")["choice"], "d7d5");
    }
}
