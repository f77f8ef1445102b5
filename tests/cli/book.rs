//! Books from PGN.

use serde_json::{Value, json};

use crate::support::*;

const GAMES: &str = "[WhiteElo \"2000\"]\n[BlackElo \"2100\"]\n[Date \"2024.05.17\"]\n1.d4 Nf6 2.c4 e6 1-0\n\n\
                     [Event \"?\"]\n1.c4 Nf6 2.d4 g6 1/2-1/2\n\n\
                     [Event \"?\"]\n1.Nf3 Nf6 2.Ng1 Ng8 3.Nf3 0-1\n\n\
                     [Event \"?\"]\n1.d4 d5\n2.Ke3 1-0\n\n\
                     [Event \"?\"]\n1.e4 *\n";

fn with_games() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", GAMES);
    sandbox
}

fn results(probe: &Value, san: &str) -> [u64; 3] {
    let found =
        probe["moves"].as_array().unwrap().iter().find(|entry| entry["san"] == san).unwrap();
    ["white", "draws", "black"].map(|key| found[key].as_u64().unwrap())
}

#[test]
fn transpositions_merge_and_a_position_counts_once_a_game() {
    let sandbox = with_games();
    let run = sandbox.run("book build games.pgn --out book.txt --json");
    assert_eq!(
        ["games", "used", "skipped", "positions"].map(|key| run.json()[key].take()),
        [5, 3, 2, 11]
    );
    assert!(run.err.contains("games.pgn:14") && run.err.contains("Ke3"), "{run:?}");
    assert_eq!(
        results(&sandbox.json("book probe --book book.txt --moves 'd4 Nf6'"), "c4"),
        [1, 1, 0]
    );
    assert_eq!(
        results(&sandbox.json("book probe --book book.txt --moves 'c4 Nf6 d4'"), "e6"),
        [1, 0, 0]
    );
    assert_eq!(results(&sandbox.json("book probe --book book.txt"), "Nf3"), [0, 0, 1]);
    assert_eq!(sandbox.json("book probe --book book.txt --pick best")["choice"], "d2d4");
    assert_eq!(sandbox.run("book probe --book book.txt --moves h4").code, 1);
    sandbox.fails("book build games.pgn --out strict.txt --strict", 2, "games.pgn:14");
    assert!(!sandbox.path("strict.txt").exists());
}

#[test]
fn filters_and_sources() {
    let sandbox = with_games();
    let positions = |flags| {
        sandbox.json(&format!("book build games.pgn --out book.txt {flags}"))["positions"].take()
    };
    let filters = [
        "--max-ply 1",
        "--min-games 2",
        "--min-rating 2000",
        "--since 2024-05 --until 2024",
        "--color white --min-score 60%",
    ];
    assert_eq!(filters.map(positions), [4, 2, 5, 5, 2]);
    sandbox.write("games.pgn.zst", zstd::encode_all(GAMES.as_bytes(), 1).unwrap());
    sandbox.text("book build games.pgn.zst --out packed.txt");
    sandbox.feed("book build - --out piped.txt", GAMES);
    assert_eq!(sandbox.read("packed.txt"), sandbox.read("piped.txt"));
    sandbox.fails("book build games.pgn --out games.pgn", 2, "replace");
}

#[test]
fn a_polyglot_book_has_the_moves_that_scored() {
    let sandbox = with_games();
    assert_eq!(sandbox.json("book build games.pgn --out book.bin")["positions"], 11);
    let moves = sandbox.json("book probe --book book.bin")["moves"].take();
    assert_eq!(
        Vec::from_iter(moves.as_array().unwrap().iter().map(|it| json!([it["san"], it["weight"]]))),
        [json!(["d4", 2]), json!(["c4", 1])]
    );
}

#[test]
fn a_book_edited_by_hand_is_read_and_keeps_its_comments() {
    let sandbox = with_games();
    let e4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq";
    sandbox.write("mine.txt", format!("# my lines\r\n{e4} e3 0 1 1 2 3\r\n{e4} -; 10; 20; 30\nfen\tdraws\twhite\tblack\n{e4} - 0 1\t300\t100\t200\n"));
    assert_eq!(results(&sandbox.json("book probe --book mine.txt"), "e4"), [111, 333, 222]);
    sandbox.text("book merge mine.txt mine.txt --out mine.txt");
    assert_eq!(results(&sandbox.json("book probe --book mine.txt"), "e4"), [222, 666, 444]);
    assert!(sandbox.read("mine.txt").contains("# my lines\n"));
    sandbox.write("bad.txt", format!("{e4} -,1,2\n"));
    sandbox.fails("book probe --book bad.txt", 2, "bad.txt:1");
}

#[test]
fn learners_at_once_lose_nothing() {
    let sandbox = with_games();
    sandbox.text("book build games.pgn --max-ply 2 --out book.txt");
    let learners: Vec<_> = (0..6)
        .map(|_| sandbox.command("book learn --book book.txt games.pgn").spawn().unwrap())
        .collect();
    learners.into_iter().for_each(|mut learner| assert!(learner.wait().unwrap().success()));
    assert_eq!(results(&sandbox.json("book probe --book book.txt"), "c4"), [0, 7, 0]);
    assert_eq!(
        sandbox.run("book probe --book book.txt --moves 'd4 Nf6'").code,
        1,
        "the book's own depth holds"
    );
}

#[test]
fn a_large_book_gives_the_same_and_no_edit_is_missed() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    let csv = sandbox.text("export --ply 4 --format csv");
    sandbox.write(
        "loose.txt",
        csv.lines().skip(1).map(|line| format!("{line},0,1\n")).collect::<String>(),
    );
    sandbox.text("book merge loose.txt --out book.txt");
    let probe = |book: &str, moves: &str| {
        sandbox.run(&format!("book probe --book {book} --moves '{moves}' --json")).out
    };
    for moves in ["e4 e5 Nf3", "Nf3 Nf6 Ng1", "e4 e5 Nf3 Nc6"] {
        assert_eq!(probe("book.txt", moves), probe("loose.txt", moves));
    }
    let book = sandbox.read("book.txt");
    let [old, new] = ["e4 e5 Nf3 Nc6", "e4 e5 Ke2 Nc6"]
        .map(|moves| uniqpos::Position::START.after(moves).unwrap().to_string());
    let swapped =
        book.replace(&format!("{old},"), "\0").replace(&format!("{new},"), &format!("{old},"));
    sandbox.write("book.txt", swapped.replace('\0', &format!("{new},")));
    sandbox.text("book merge book.txt --out sorted.txt");
    for moves in ["e4 e5 Nf3", "e4 e5 Ke2"] {
        assert_eq!(probe("book.txt", moves), probe("sorted.txt", moves));
    }
    sandbox.write("book.txt", book.replacen(" w ", " ? ", 1));
    sandbox.fails("book probe --book book.txt", 2, "side to move");
}
