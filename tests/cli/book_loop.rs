//! Repertoires, converting, auditing and playing from a book.

use serde_json::{Value, json};

use crate::support::*;

const PETROFF: &str = "e4 e5 Nf3 Nf6 Nxe5 d6 Nf3 Nxe4 Qe2";

fn probe(sandbox: &Sandbox, book: &str, moves: &str) -> Value {
    sandbox.run(&format!("book probe --book {book} --moves '{moves}' --json")).json()
}

fn book_moves(sandbox: &Sandbox, book: &str, moves: &str) -> Vec<String> {
    let mut found: Vec<String> = probe(sandbox, book, moves)["moves"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| digits(&it["san"]))
        .collect();
    found.sort();
    found
}

#[test]
fn a_repertoire_has_side_lines_and_no_invented_results() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "plan.pgn",
        "1. e4 (1. d4 d5 (1... Nf6 2. c4) 2. c4) (1. c4) e5 (1... c5 2. -- d6) 2. Nf3 *\n",
    );
    assert_eq!(sandbox.run("book build plan.pgn --out none.txt").code, 1);
    for book in ["plan.txt", "plan.bin"] {
        let run = sandbox.run(&format!(
            "book build plan.pgn --variations --unfinished --max-ply 3 --out {book}"
        ));
        assert!(run.code == 0 && run.err.contains("null move"), "{run:?}");
        assert_eq!(book_moves(&sandbox, book, ""), ["c4", "d4", "e4"]);
        assert_eq!(book_moves(&sandbox, book, "d4"), ["Nf6", "d5"]);
        assert_eq!(book_moves(&sandbox, book, "d4 Nf6"), ["c4"]);
        assert_eq!(book_moves(&sandbox, book, "e4"), ["c5", "e5"]);
    }
    let first = probe(&sandbox, "plan.txt", "")["moves"][0].take();
    assert_eq!(["white", "draws", "black", "unfinished"].map(|key| &first[key]), [0, 0, 0, 1]);

    sandbox.write("won.pgn", "1. e4 (1. d4) 1-0\n");
    sandbox.text("book learn --book new.txt won.pgn");
    assert_eq!(book_moves(&sandbox, "new.txt", ""), ["e4"]);
    sandbox.text("book learn --book plan.txt won.pgn");
    let first = probe(&sandbox, "plan.txt", "")["moves"][0].take();
    assert_eq!([&first["white"], &first["unfinished"]], [1, 1]);
}

#[test]
fn filters_for_repeats_players_and_speed() {
    let sandbox = Sandbox::new();
    let game = |white: &str, control: &str, moves: &str| {
        format!(
            "[White \"{white}\"]\n[Black \"Engine B\"]\n[TimeControl \"{control}\"]\n\n{moves} 1-0\n\n"
        )
    };
    let games = [
        ("Engine, A", "180+2", "1. e4 e5 2. Nf3"),
        ("Engine, A", "60+0", "1.e2e4 e5 2.Ng1f3"),
        ("Other", "40/7200:3600", "1. e4 e5 2. d4"),
    ];
    sandbox.write(
        "games.pgn",
        games.map(|(white, control, moves)| game(white, control, moves)).concat(),
    );
    for (flags, used) in [
        ("--unique-games --max-ply 1", 2),
        ("--player 'a engine'", 2),
        ("--player engine", 3),
        ("--white other --black b", 1),
        ("--time-control blitz,classical", 2),
        ("--time-control 60", 1),
    ] {
        assert_eq!(
            sandbox.json(&format!("book build games.pgn --out book.txt {flags}"))["used"],
            used,
            "{flags}"
        );
    }
}

#[test]
fn one_lucky_game_does_not_beat_fifty_good_ones() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "games.pgn",
        "1. e4 1-0\n\n".repeat(35) + &"1. e4 0-1\n\n".repeat(15) + "1. a4 1-0\n",
    );
    sandbox.text("book build games.pgn --out book.txt");
    assert_eq!(sandbox.json("book probe --book book.txt --pick best")["choice"], "a2a4");
    let safe = sandbox.json("book probe --book book.txt");
    assert_eq!(safe["choice"], "e2e4");
    assert!((safe["moves"][0]["lower_bound"].as_f64().unwrap() - 0.5625).abs() < 1e-3);
}

#[test]
fn a_converted_book_has_both_en_passant_keys_and_replies_to_dropped_moves() {
    let sandbox = Sandbox::new();
    sandbox
        .write("games.pgn", "1. f4 g5 2. Kf2 e6 3. f5 Qf6 4. Ke1 1-0\n\n1. e4 e5 2. Nf3 1/2-1/2\n");
    sandbox.text("book build games.pgn --out book.txt");
    sandbox.text("book convert book.txt --out book.bin");
    for line in ["f4 e6 Kf2 Qf6 f5 g5", "f4 g5 Kf2 e6 f5 Qf6"] {
        assert_eq!(book_moves(&sandbox, "book.bin", line), ["Ke1"]);
    }
    assert!(book_moves(&sandbox, "book.bin", "f4").is_empty(), "g5 never scored");
    assert_eq!(
        sandbox.json("book convert book.txt --out short.bin --max-ply 2"),
        json!({"positions": 2, "moves": 3})
    );

    sandbox.text("book build games.pgn --color white --out white.txt");
    sandbox.text("book convert white.txt --out white.bin");
    assert_eq!(book_moves(&sandbox, "white.bin", "e4 e5"), ["Nf3"]);
    sandbox.fails("book convert book.txt --out book.npy", 2, "would not be .npy");
}

#[cfg(unix)]
#[test]
fn an_audit_finds_the_exits_resumes_and_mends_the_book() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "games.pgn",
        format!("{PETROFF} 1-0\n\n{PETROFF} 0-1\n\ne4 e5 Qh5 Ke7 1-0\n\nd4 1-0\n"),
    );
    sandbox.text("book build games.pgn --out book.txt");
    let sharp = search_answer(&[(-30, "d8e7"), (-300, "d6d5")]);
    let lost = search_answer(&[(900, "h5e5"), (50, "h5h3")]);
    write_scoring_engine(&sandbox, &[]);
    let cases = format!("*PPPPQPPP*) {sharp};; *ppppkppp*) {lost};; *) moves=");
    sandbox.write("engine.sh", sandbox.read("engine.sh").replace("*) moves=", &cases));

    let audit =
        format!("book audit --book book.txt {MOCK} --color black --prune new.txt --extend new.txt");
    let exits = sandbox.json(&audit)["exits"].take();
    let verdicts: Vec<&Value> =
        exits.as_array().unwrap().iter().map(|exit| &exit["verdict"]).collect();
    assert_eq!(verdicts, ["sharp", "sound", "bad"]);
    assert_eq!(
        (&exits[0]["best"], &exits[0]["games"], &exits[1]["line"]),
        (&json!("d8e7"), &json!(2), &json!(["d2d4"]))
    );
    assert_eq!(book_moves(&sandbox, "new.txt", "e4 e5"), ["Nf3"]);
    let added = probe(&sandbox, "new.txt", PETROFF)["moves"][0].take();
    assert_eq!(
        (&added["san"], &added["engine"], &added["white"]),
        (&json!("Qe7"), &json!(true), &json!(0))
    );

    sandbox.write("engine.log", "");
    assert_eq!(sandbox.json(&audit)["exits"], exits);
    assert!(!sandbox.read("engine.log").contains("\ngo "));
}

#[cfg(unix)]
#[test]
fn the_book_plays_first_and_learns_games_that_end() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", "1. f3 e5 0-1\n");
    sandbox.text("book build games.pgn --out book.txt");
    write_mock_engine(&sandbox, &[("*g2g4", "echo bestmove d8h4"), ("*", "echo bestmove a7a6")]);
    let input = "uci\nsetoption name Hash value 8\nposition startpos moves f2f3\ngo ponder\nisready\nponderhit\n\
        position startpos moves f2f3 e7e5 g2g4\ngo wtime 900 btime 900\n";
    let run = sandbox.feed(&format!("uci --book book.txt {MOCK} --learn"), input);
    assert!(run.out.starts_with("id name Mock with a uniqpos book\noption name Hash"), "{run:?}");
    assert!(run.out.ends_with("info string book move\nbestmove e7e5\nbestmove d8h4\n"), "{run:?}");
    let log = sandbox.read("engine.log");
    assert!(log.contains("Hash value 8") && !log.contains("ponder"), "{log}");
    assert_eq!(probe(&sandbox, "book.txt", "f3 e5 g4")["moves"][0]["black"], 1);

    for unseen in ["moves f2f3 e7e5 g2g4\ngo infinite\n", "moves e2e4\ngo movetime 1\n"] {
        let before = sandbox.read("book.txt");
        sandbox.feed(
            &format!("uci --book book.txt {MOCK} --learn"),
            &format!("position startpos {unseen}"),
        );
        assert!(sandbox.read("book.txt") == before, "{unseen}");
    }
}

#[cfg(unix)]
#[test]
fn the_loser_learns_too() {
    let sandbox = Sandbox::new();
    write_mock_engine(&sandbox, &[("*e7e5", "echo bestmove g2g4"), ("*", "echo bestmove e2e3")]);
    let player = format!("uci --book book.txt {MOCK} --learn");
    let blunder = "position startpos moves f2f3 e7e5\ngo movetime 1\n";
    let played_on =
        "sleep 0.3; echo position startpos moves f2f3 e7e5 g2g4 a7a6; echo go movetime 1";
    sandbox.shell(&format!("(printf '{blunder}'; {played_on}) | $UNIQPOS {player}"));
    assert!(!sandbox.path("book.txt").exists());
    sandbox.feed(&player, blunder);
    assert_eq!(probe(&sandbox, "book.txt", "f3 e5")["moves"][0]["black"], 1);
}

#[cfg(unix)]
#[test]
fn an_audit_judges_each_move_for_the_side_that_plays_it() {
    let sandbox = Sandbox::new();
    let scholar = "e4 e5 Bc4 Nc6 Qh5 Nf6";
    sandbox.write("games.pgn", format!("{scholar} Qxf7# 1-0\n\nd4 d5 Qd3 Nf6 Qxh7 Rxh7 1/2-1/2\n"));
    let scores = [("*2n2n2/4p2Q*", 2000), ("*ppp1pppQ*", 800), ("*ppp1pppr*", -800)];
    write_scoring_engine(&sandbox, &scores);
    for book in ["book.bin", "book.txt"] {
        sandbox.text(&format!("book build games.pgn --out {book}"));
        let audit = sandbox.json(&format!("book audit --book {book} {MOCK}"));
        let blunder = audit["moves"][0].clone();
        assert_eq!((&blunder["move"], &blunder["loss_cp"]), (&json!("d3h7"), &json!(800)));
        assert_eq!(audit["bad"], 0);
    }
    sandbox.text(&format!("book audit --book book.txt {MOCK} --prune new.txt --mem 32M"));
    assert_eq!(book_moves(&sandbox, "new.txt", scholar), ["Qxf7#"]);
    assert_eq!(book_moves(&sandbox, "new.txt", "d4 d5 Qd3"), ["Nf6"]);
    for line in ["d4 d5 Qd3 Nf6", "e4 e5 Bc4 Nc6 Qh5"] {
        assert!(book_moves(&sandbox, "new.txt", line).is_empty(), "{line}");
    }
    sandbox.fails(
        &format!("book audit --book book.txt {MOCK} --min-games 9"),
        1,
        "nothing was judged",
    );
}

#[cfg(unix)]
#[test]
fn a_move_that_only_transposes_is_played_once_an_audit_has_passed_it() {
    let sandbox = Sandbox::new();
    let line = "e4 e6 d4 d5 e5 c5 Nf3 Qb6 Nc3 a6 Be3 Qxb2 Na4 Qb4+ Nc3";
    sandbox.feed("book build --out book.txt", &format!("{line} 1/2-1/2"));
    let found = probe(&sandbox, "book.txt", line);
    assert_eq!((&found["moves"][0]["transposes"], &found["choice"]), (&json!(true), &Value::Null));
    sandbox.text("book convert book.txt --out book.bin");
    assert!(book_moves(&sandbox, "book.bin", line).is_empty());

    write_scoring_engine(&sandbox, &[]);
    sandbox.text(&format!("book audit --book book.txt {MOCK} --extend book.txt"));
    assert_eq!(probe(&sandbox, "book.txt", line)["choice"], "b4b2");
    let input = format!("position startpos moves {line}\ngo movetime 1\n");
    let out = sandbox.feed(&format!("uci --book book.txt {MOCK}"), &input).out;
    assert!(out.contains("bestmove") && !out.contains("book move"), "it repeats: {out}");
}
