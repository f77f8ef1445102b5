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
    assert!(sandbox.read("plan.txt").starts_with("# uniqpos book, version 2"));

    sandbox.write("won.pgn", "1. e4 (1. d4) 1-0\n");
    sandbox.text("book learn --book new.txt won.pgn");
    assert!(sandbox.read("new.txt").starts_with("# uniqpos book, version 1"));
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
    let safe = sandbox.json("book probe --book book.txt --pick safe");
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
    sandbox.fails("book convert book.txt --out book.text", 2, ".bin");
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
    let quiet = search_answer(&[(-20, "d7d5"), (-25, "g8f6")]);
    write_mock_engine(&sandbox, &[("*PPPPQPPP*", &sharp), ("*4p2Q*", &lost), ("*", &quiet)]);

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

    sandbox.write("engine.sh", "exit 1");
    assert_eq!(sandbox.json(&audit)["exits"], exits);
}

#[cfg(unix)]
#[test]
fn the_book_plays_first_and_learns_only_what_it_sees_end() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", "1. f3 e5 0-1\n");
    sandbox.text("book build games.pgn --out book.txt");
    write_mock_engine(&sandbox, &[("*g2g4", "echo bestmove d8h4"), ("*", "echo bestmove a7a6")]);
    let input = "uci\nsetoption name Hash value 8\nposition startpos moves f2f3\ngo ponder\nisready\nponderhit\n\
        position startpos moves f2f3 e7e5 g2g4\ngo wtime 900 btime 900\n";
    let run = sandbox.feed(&format!("uci --book book.txt {MOCK} --learn"), input);
    assert!(run.out.starts_with("id name Mock with a uniqpos book\noption name Hash"), "{run:?}");
    assert!(
        run.out.ends_with("uciok\nreadyok\ninfo string book move\nbestmove e7e5\nbestmove d8h4\n"),
        "{run:?}"
    );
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
