//! No output costs the user a file.

use crate::support::*;

const MORPHY: &str = "--fen kbK5/pp6/1P6/8/8/8/8/R7";
const GAMES: &str = "[Event \"Mine\"]\n\n1. e4 e5 1-0\n\n[Event \"Mine\"]\n\n1. e4 c5 0-1\n";

#[test]
fn an_output_replaces_only_its_own_kind() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", GAMES);
    sandbox.text("build --ply 1");
    for (command, name) in [
        ("perft --depth 2 --certificate", "out.json"),
        ("book build games.pgn --out", "out.txt"),
        ("book build games.pgn --out", "out.bin"),
        (&format!("solve --mate 2 {MORPHY} --pgn"), "out.pgn"),
        ("export --ply 1 --out", "out.epd"),
        ("export --ply 1 --out", "out.csv"),
        ("export --ply 1 --out", "out.parquet"),
        ("report --out", "out.html"),
    ] {
        let line = format!("{command} {name}");
        sandbox.write(name, GAMES);
        sandbox.fails(&line, 2, "--force");
        assert_eq!(sandbox.read(name), GAMES);
        sandbox.text(&format!("{line} --force"));
        sandbox.text(&line);
    }
}

#[test]
fn a_name_does_not_lie_about_its_format() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 1");
    for name in ["x.csv.gz", "x.pgn --format epd", "x.json", "x.epd --format csv"] {
        sandbox.fails(&format!("export --ply 1 --out {name}"), 2, "would not be");
    }
}

#[test]
fn the_parts_of_a_split_are_those_of_one_export() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 1");
    sandbox.text("export --ply 1 --out part.epd --split 5");
    sandbox.text("export --ply 1 --out part.epd --split 10");
    assert!(sandbox.path("part-00001.epd").exists() && !sandbox.path("part-00002.epd").exists());
    sandbox.write("part-00007.epd", "mine\n");
    sandbox.fails("export --ply 1 --out part.epd --split 20", 2, "part-00007.epd");
    assert!(sandbox.path("part-00001.epd").exists());
}

#[test]
fn a_book_is_not_replaced_by_less() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", GAMES);
    sandbox.text("book build games.pgn --out book.txt");
    let whole = sandbox.read("book.txt");
    sandbox.fails("book merge book.txt --out book.txt --min-games 2", 2, "would lose");
    sandbox.fails(&format!("book audit --book book.txt {MOCK} --prune book.txt"), 2, "would lose");
    for (bad, cause) in
        [("1. e4 e5 2. Sf3 1-0\n\n".into(), "English"), ("1. e5 1-0\n\n".repeat(3), "--lenient")]
    {
        sandbox.write("more.pgn", format!("{GAMES}\n{bad}"));
        sandbox.fails("book build more.pgn --out book.txt", 2, cause);
    }
    assert_eq!(sandbox.read("book.txt"), whole);
    assert_eq!(sandbox.json("book build more.pgn --out book.txt --lenient")["used"], 2);
}

#[cfg(unix)]
#[test]
fn saving_an_analysis_keeps_all_that_the_file_had() {
    let sandbox = Sandbox::new();
    write_scoring_engine(&sandbox, &[]);
    let second = "[Event \"Second\"]\n\n1. d4! {best by test} (1. c4 e5) d5 $1 1/2-1/2\n\n";
    sandbox.write("games.pgn", format!("{GAMES}\n{second}{GAMES}"));
    let analyse = format!("analyse {MOCK} --pgn games.pgn --game 3 --interactive --save");
    let run =
        sandbox.feed(&format!("{analyse} games.pgn"), "Nf3\nback\ne4\nwait 0.01\nsave\nquit\n");
    assert_eq!(run.code, 0, "{run:?}");
    let saved = sandbox.read("games.pgn");
    assert!(saved.starts_with(GAMES) && saved.ends_with(GAMES), "{saved}");
    for part in
        ["1. d4! {best by test}", "(1. c4 e5)", "( 1.Nf3", "( 1.e4", "[%eval", "d5 $1 1/2-1/2"]
    {
        assert_eq!(
            saved.matches(part).count().min(2),
            1 + usize::from(part == "[%eval"),
            "{part} in {saved}"
        );
    }
    assert_eq!(sandbox.json("book build games.pgn --strict --out book.txt")["used"], 5);
    sandbox.write("other.pgn", GAMES);
    sandbox.fails(&format!("{analyse} other.pgn"), 2, "--force");
}
