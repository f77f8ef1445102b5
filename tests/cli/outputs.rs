//! No output costs the user a file.

use crate::support::*;

const GAMES: &str = "[Event \"Mine\"]\n\n1. e4 e5 1-0\n\n[Event \"Mine\"]\n\n1. e4 c5 0-1\n";

/// Every command that writes a file: its words up to the file's name, and a name that fits.
const WRITERS: [(&str, &str); 25] = [
    ("analyse --engine 'sh engine.sh' --moves d4 --time 0.01 --save", "saved.pgn"),
    ("analyse --engine 'sh engine.sh' --pgn games.pgn --time 0.01 --annotate", "notes.pgn"),
    ("book audit --engine 'sh engine.sh' --book book.txt --limit 1 --extend", "extended.txt"),
    ("book audit --engine 'sh engine.sh' --book book.txt --limit 1 --prune", "pruned.txt"),
    ("book build games.pgn --out", "built.txt"),
    ("book build games.pgn --out", "built.bin"),
    ("book convert book.txt --out", "converted.bin"),
    ("book merge book.txt --out", "merged.txt"),
    ("build --ply 1 --certificate", "ply.json"),
    ("build --ply 2 --count-only --part 0/1 --out", "part.json"),
    ("cluster sum whole.json --certificate", "sum.json"),
    ("export --ply 1 --dir bare --out", "bare.csv"),
    ("export --ply 1 --dir bare --out", "bare.epd"),
    ("export --ply 1 --out", "ply.bin"),
    ("export --ply 1 --out", "ply.csv"),
    ("export --ply 1 --out", "ply.epd"),
    ("export --ply 1 --out", "ply.pgn"),
    ("overnight --ply 1 --depth 2 --dir night --certificate", "night.json"),
    ("perft --depth 2 --certificate", "count.json"),
    ("perft --from-ply 1 --depth 2 --part 0/1 --out", "count-part.json"),
    ("report --format bfile --out", "b.txt"),
    ("report --format text --out", "summary.txt"),
    ("report --out", "report.html"),
    ("solve --mate 2 --fen kbK5/pp6/1P6/8/8/8/8/R7 --pgn", "solution.pgn"),
    ("suite --generate 3 --ply 1 --out", "suite.epd"),
];

#[cfg(unix)]
#[test]
fn no_command_costs_a_file_that_holds_somebodys_work() {
    let sandbox = Sandbox::new();
    write_scoring_engine(&sandbox, &[]);
    sandbox.write("games.pgn", GAMES);
    sandbox.text("book build games.pgn --out book.txt");
    sandbox.text("build --ply 1");
    sandbox.text("build --ply 1 --no-weights --dir bare");
    sandbox.text("build --ply 2 --count-only --part 0/1 --out whole.json --dir node");
    for (command, name) in WRITERS.into_iter().chain([("export --ply 1 --out", "ply.parquet")]) {
        let line = format!("{command} {name}");
        let bytes = || std::fs::read(sandbox.path(name)).unwrap();
        let stays = |old: &[u8], what: &str| {
            sandbox.write(name, old);
            let run = sandbox.run(&line);
            assert!(run.code != 0 && bytes() == old, "{line}, over {what}: {run:?}");
        };
        assert_eq!(sandbox.run(&format!("{command} odd.npy")).code, 2, "{command}");
        stays(GAMES.as_bytes(), "a foreign file");
        sandbox.text(&format!("{line} --force"));
        sandbox.text(&line);

        let ours = bytes();
        let full_disk = sandbox.shell(&format!("ulimit -f 0; \"$UNIQPOS\" {line} --force"));
        assert!(full_disk.code == 3 || name.ends_with("part.json"), "{line}: {full_disk:?}");
        assert_eq!(bytes(), ours, "{line}, on a full disk");
        if !name.ends_with(".parquet") {
            stays(&[&ours[..], b"{My own remark}\n"].concat(), "our file with a remark");
        }
    }
    let is_draft = |file: &std::path::PathBuf| file.extension().is_some_and(|it| it == "draft");
    assert!(!files(&sandbox.path("")).iter().any(is_draft));
}

/// A flag that names an output, and has no row above, fails here.
#[test]
fn the_table_of_writers_has_every_command_that_writes() {
    // Its `--out` is a folder, for files that never replace each other.
    let covered = "cluster unit";
    for command in commands(&Sandbox::new()).iter().filter(|it| *it != covered) {
        let help = Sandbox::new().text(&format!("{command} --help"));
        for flag in ["--out", "--certificate", "--save", "--annotate", "--prune", "--extend"] {
            let is_tried =
                WRITERS.iter().any(|(line, _)| line.starts_with(command) && line.ends_with(flag));
            let is_input =
                ["report", "cluster files"].contains(&command.as_str()) && flag == "--certificate";
            assert!(
                is_tried || is_input || !help.contains(&format!("  {flag} <")),
                "{command} {flag}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn games_that_we_have_annotated_are_still_the_users() {
    let sandbox = Sandbox::new();
    write_scoring_engine(&sandbox, &[]);
    sandbox.write("my.pgn", GAMES);
    for name in ["my.pgn", "notes.pgn"] {
        sandbox.text(&format!("analyse {MOCK} --time 0.01 --pgn my.pgn --annotate {name}"));
        sandbox.fails(
            &format!("analyse {MOCK} --time 0.01 --moves d4 --save {name}"),
            2,
            "--force",
        );
    }
}

#[test]
fn what_took_long_is_replaced_only_by_as_much() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 2");
    let terms = "0 1\n1 20\n2 400\n3 5362\n";
    sandbox.write("b083276.txt", terms);
    sandbox.fails("report --format bfile --out b083276.txt", 2, "--force");
    assert_eq!(sandbox.read("b083276.txt"), terms);
    sandbox.text("build --ply 4");
    sandbox.text("report --format bfile --out b083276.txt");

    let record = include_str!("../../data/certificates/startpos-12.json");
    sandbox.write("count.json", record);
    sandbox.fails("perft --depth 3 --certificate count.json", 2, "--force");
    assert_eq!(sandbox.read("count.json"), record);
}

#[cfg(unix)]
#[test]
fn a_split_that_fails_halfway_leaves_the_old_parts() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 3");
    sandbox.text("export --ply 2 --out part.epd --split 70");
    let parts = || Vec::from_iter((0..6).map(|part| sandbox.read(&format!("part-0000{part}.epd"))));
    let old = parts();
    let run =
        sandbox.shell("ulimit -f 20; \"$UNIQPOS\" export --ply 3 --out part.epd --split 2000");
    assert_eq!((run.code, parts()), (3, old));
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
