//! Every command uses the position that it is given, or refuses the flag by name.

use crate::support::*;

/// A command line for each way in which a command can be run.
const LINES: [&str; 38] = [
    "analyse --mate 1",
    "analyse --mate 1 --pgn games.pgn",
    "analyse --engine false --pgn games.pgn --annotate notes.pgn",
    "book audit --book book.txt --engine false",
    "book build games.pgn --out other.txt",
    "book convert book.txt --out book.bin",
    "book learn --book book.txt games.pgn",
    "book merge book.txt --out other.txt",
    "book probe --book book.txt",
    "build --ply 1",
    "census --ply 1",
    "check count.json",
    "cluster files --from-ply 1 --depth 1",
    "cluster plan build --ply 2",
    "cluster plan check count.json",
    "cluster plan solve suite.epd",
    "cluster submit --dry-run build --ply 2",
    "cluster sum part.json",
    "cluster unit --phase prepare --at 2 build --ply 2",
    "completions bash",
    "diff count.json count.json",
    "export --ply 1",
    "lookup --ply 1",
    "lookup --each suite.epd",
    "overnight --ply 1 --depth 1",
    "perft --depth 1",
    "perft --depth 1 --each suite.epd",
    "recount --ply 1",
    "report --format text",
    "solve --mate 1",
    "solve suite.epd --mate 1",
    "stats",
    "status",
    "suite --engine false",
    "suite suite.epd",
    "uci",
    "uci --book book.txt --engine false",
    "verify",
];

#[test]
fn no_command_ignores_a_position() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", "1. e4 e5 1-0\n");
    sandbox.write("suite.epd", "4k3/8/8/8/8/8/8/4K3 w - - ;D1 5\n");
    sandbox.text("book build games.pgn --out book.txt");
    sandbox.text("perft --depth 2 --certificate count.json");
    sandbox.text("build --ply 1");
    sandbox.text("build --ply 2 --count-only --part 0/1 --out part.json --dir node");
    for command in commands(&sandbox) {
        assert!(LINES.iter().any(|line| line.starts_with(&command)), "{command} has no row");
    }
    // Only a command that reads these can tell that they are wrong.
    for line in LINES {
        for (flag, value) in [("--fen", "8/8/8/8/8/8/8/8"), ("--moves", "Ke5")] {
            let run = sandbox.run(&format!("{line} {flag} {value}"));
            let is_named = [flag, "FEN", "king", value].iter().any(|word| run.err.contains(word));
            assert!(run.code == 2 && is_named, "{line} {flag}: {run:?}");
        }
    }
    for (line, flag) in [
        ("uci", "--json"),
        ("uci", "--min-games=2"),
        ("book probe --book book.txt", "--seed=1"),
        ("analyse --engine false --pgn games.pgn --annotate notes.pgn", "--slice=1"),
    ] {
        sandbox.fails(&format!("{line} {flag}"), 2, flag.split('=').next().unwrap());
    }
}

#[cfg(unix)]
#[test]
fn an_engine_is_tested_on_the_position_that_is_given() {
    let sandbox = Sandbox::new();
    sandbox.write("engine.sh", "tee engine.log | \"$UNIQPOS\" uci");
    let fen = "4k3/8/8/8/8/8/8/4K2R w K - 120 90";
    assert_eq!(sandbox.json(&format!("suite {MOCK} --fen '{fen}'"))["passed"], 3);
    assert!(sandbox.read("engine.log").contains(fen));
    assert_eq!(sandbox.json(&format!("suite {MOCK} --start 7 --max-depth 2"))["passed"], 2);
}

#[test]
fn slurm_is_asked_for_the_memory_of_an_engine_too() {
    let sandbox = Sandbox::new();
    sandbox.text("perft --depth 4 --certificate count.json");
    let script =
        sandbox.text("cluster submit --dry-run check count.json --engine stockfish --mem 64M");
    assert!(script.contains("--mem=576M"), "{script}");
}
