//! What the documents of UCI and of sbatch ask for.
#![cfg(unix)]

use crate::support::*;

const OPTIONS: &str = "echo option name OwnBook type check default true
    echo option name UCI_AnalyseMode type check default false
    echo option name UCI_Chess960 type check default false
    echo option name Hash type spin default 999 min 999 max 9999";

fn write_engine(sandbox: &Sandbox, on_go: &str, on_quit: &str) {
    let script = format!(
        "while read -r line; do echo \"$line\" >>engine.log; case $line in
        uci) {OPTIONS}; echo uciok;; isready) echo readyok;; go*) {on_go};; quit) {on_quit};; esac; done"
    );
    sandbox.write("engine.sh", script);
}

#[test]
fn an_engine_is_set_up_for_analysis_and_given_time_to_end() {
    let sandbox = Sandbox::new();
    let on_quit = "grep THP_enabled /proc/self/status >pages; sleep 0.3; touch saved";
    write_engine(&sandbox, "echo bestmove e2e4", on_quit);
    let json = sandbox.json(&format!("analyse {MOCK} --time 0.05 --mem 32M"));
    assert_eq!(json["anchor"]["best"], "e2e4");
    let log = sandbox.read("engine.log");
    for setting in ["OwnBook value false", "UCI_AnalyseMode value true", "Hash value 999"] {
        assert!(log.contains(setting), "{log}");
    }
    assert!(sandbox.path("saved").exists());
    assert_eq!(sandbox.read("pages"), sandbox.shell("grep THP_enabled /proc/self/status").out);
}

#[test]
fn the_book_steps_aside_when_the_gui_says_so() {
    let sandbox = Sandbox::new();
    write_engine(&sandbox, "echo bestmove a2a3", ":");
    sandbox.feed("book build --out book.txt", "1. e4 1-0");
    let player = format!("uci --book book.txt {MOCK}");
    for (setting, best) in [
        (
            "OwnBook value true",
            "score cp 0 nodes 0 time 0 pv e2e4\ninfo string book move\nbestmove e2e4",
        ),
        ("OwnBook value false", "bestmove a2a3"),
        ("UCI_AnalyseMode value true", "bestmove a2a3"),
        ("BookDepth value 0", "bestmove a2a3"),
    ] {
        let out = sandbox.feed(&player, &format!("setoption name {setting}\ngo movetime 9\n")).out;
        assert!(out.contains(best), "{setting}: {out}");
    }
    for flag in ["--chess960", "--option UCI_Chess960=true"] {
        sandbox.write("engine.log", "");
        let out = sandbox.feed(&format!("{player} {flag}"), "uci\n").out;
        assert!(out.contains("UCI_Chess960 type check default true"), "{out}");
        assert!(sandbox.read("engine.log").contains("UCI_Chess960 value true"));
    }
}

#[test]
fn ponderhit_lets_the_search_go_on() {
    let input = "position fen 8/8/8/8/8/2k5/7R/1K5R w - -\ngo ponder mate 5\nponderhit\n";
    let out = Sandbox::new().feed("uci", input).out;
    assert!(out.contains("score mate"), "{out}");
}

#[test]
fn an_audit_takes_the_lines_of_one_iteration() {
    let sandbox = Sandbox::new();
    sandbox.feed("book build --out book.txt", "1. e4 1-0");
    let whole = "echo info depth 8 multipv 1 score cp 0 pv e7e5; echo info depth 8 multipv 2 score cp -500 pv c7c5";
    let mixed = "echo info depth 9 multipv 1 score cp 9 lowerbound pv e7e5; echo info depth 9 multipv 2 score cp 0 pv e7e5";
    let first = search_answer(&[(0, "e2e4"), (0, "d2d4")]);
    write_mock_engine(
        &sandbox,
        &[("*4P3*", &format!("{whole}; {mixed}; echo bestmove e7e5")), ("*", &first)],
    );
    assert_eq!(
        sandbox.json(&format!("book audit --book book.txt {MOCK}"))["exits"][0]["verdict"],
        "sharp"
    );
}

#[test]
fn job_scripts_keep_text_as_text_and_options_where_they_hold() {
    let sandbox = Sandbox::new();
    sandbox.text("perft --depth 3 --certificate three.json");
    for flags in ["--engine 'x\nEND_OF_JOB'", "--engine x --option 'a=b\nc'", "--sbatch=\"'a\nb'\""]
    {
        sandbox.fails(&format!("cluster submit --dry-run check three.json {flags}"), 2, "control");
    }
    sandbox.write("engine.sh", "");
    let script = sandbox.text(&format!("cluster submit --dry-run check three.json {MOCK}"));
    assert!(script.contains("/engine.sh"), "{script}");

    sandbox.fails("cluster submit --dry-run --sbatch='-M a,b' build --ply 3", 2, "one cluster");
    let once = "--sbatch='-d afterok:7 --begin=18:00 --time=9'";
    let script =
        sandbox.text(&format!("cluster submit --dry-run --tasks 150 {once} build --ply 9"));
    let handover = script.lines().find(|line| line.contains("cluster submit")).unwrap();
    assert!(handover.contains("--time=9"), "{handover}");
    assert_eq!([script.matches("afterok:7").count(), script.matches("18:00").count()], [1, 1]);
}
