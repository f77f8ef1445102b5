//! Shared analysis with a mock engine. `scripts/engine_test.py` uses a real one.
#![cfg(unix)]

use serde_json::json;

use crate::support::*;

const GAME: &str =
    "[White \"A\"]\n[FEN \"4k3/8/8/8/8/8/4P3/4K3 w - - 3 40\"]\n\n40. e4 Kd7 41. e5 *\n";

fn with_engine() -> Sandbox {
    let sandbox = Sandbox::new();
    let answers = [
        ("*e4e5", (-300, "d7e6")),
        ("*e8d7", (200, "e4e5")),
        ("*e2e4", (-100, "e8d7 e4e5")),
        ("*", (50, "e1d1")),
    ];
    let answers = answers.map(|(pattern, line)| (pattern, search_answer(&[line])));
    write_mock_engine(
        &sandbox,
        &answers.each_ref().map(|(pattern, answer)| (*pattern, answer.as_str())),
    );
    sandbox.write("game.pgn", format!("1. e4 e5 1-0\n\n{GAME}"));
    sandbox
}

#[test]
fn one_process_takes_turns_and_keeps_its_table() {
    let sandbox = with_engine();
    let json = sandbox.json(&format!(
        "analyse {MOCK} --pgn game.pgn --game 2 --at 1 --cursor 3 --time 0.2 --mem 64M --threads 3"
    ));
    assert_eq!(
        (&json["anchor"]["pv"], &json["anchor"]["score_cp"]),
        (&json!(["e8d7", "e4e5"]), &json!(-100))
    );
    assert_eq!(
        (&json["scout"]["fen"], &json["scout"]["best"]),
        (&json!("8/3k4/8/4P3/8/8/8/4K3 b - - 0 41"), &json!("d7e6"))
    );

    let log = sandbox.read("engine.log");
    assert!(
        log.starts_with("uci\nsetoption name Threads value 3\nsetoption name Hash value 32\n"),
        "{log}"
    );
    assert!(!log.contains("ucinewgame") && log.matches("uci\n").count() == 1);
    let ends: Vec<&str> = log
        .lines()
        .filter(|line| line.starts_with("position"))
        .map(|line| &line[line.len() - 4..])
        .collect();
    assert_eq!(ends[1..4], ["e4e5", "e8d7", "e2e4"]);
}

#[test]
fn a_pipe_steers_and_saves() {
    let sandbox = with_engine();
    let commands = "next\nnext\nwait 0.1\nKe9\nroot\nKd2 Kd8\nsave out.pgn\nquit\n";
    let run =
        sandbox.feed(&format!("analyse {MOCK} --pgn game.pgn --game 2 --interactive"), commands);
    for expected in
        ["SCOUT after 40...Kd7: depth 9  +2.00 for White", "41.e5", "\"Ke9\"", "Saved out.pgn"]
    {
        assert!(run.out.contains(expected), "no {expected} in {run:?}");
    }
    let saved = Vec::from_iter(sandbox.read("out.pgn").split_whitespace()).join(" ");
    assert!(
        saved.contains("40. e4 {[%eval 1.00,9]} ( 40.Kd2 40...Kd8 ) Kd7 {[%eval 2.00,9]} 41. e5 *"),
        "{saved}"
    );
}

#[test]
fn a_bad_engine_gets_a_clear_error_and_does_not_outlive_us() {
    let sandbox = Sandbox::new();
    sandbox.fails("analyse --engine no-such-engine --time 0.1", 2, "cannot start");
    for (answer, cause) in [
        ("exit 7", "died"),
        ("echo $$ >pid; exec sleep 60", "hangs"),
        ("echo bestmove e2e5", "nonsense"),
    ] {
        write_mock_engine(&sandbox, &[("*", answer)]);
        sandbox.fails(&format!("analyse {MOCK} --time 0.1 --timeout 1"), 3, cause);
    }
    assert_eq!(sandbox.shell("kill -0 $(cat pid)").code, 1);
    sandbox.fails(&format!("analyse {MOCK} --time 0.1 --option Hush=1"), 2, "Hush");
}

#[test]
fn without_an_engine_either_side_may_mate_at_the_cursor() {
    let line = "analyse --mate 2 --line 'Re1 Qg8+ Kf2' --fen 'r1q5/p1p2k1n/2p4r/4P2p/4Np2/BP3P1b/P1P5/R2Q1RK1 w - -'";
    let sandbox = Sandbox::new();
    assert!(sandbox.run(line).out.contains("Black mates in 1"));
    assert_eq!(sandbox.run(&format!("{line} --json")).json()["scout"]["mate"], 1);
}

#[test]
fn panes_show_several_lines_and_the_anchor_can_be_locked() {
    let sandbox = Sandbox::new();
    write_mock_engine(&sandbox, &[("*", &search_answer(&[(30, "e2e4 e7e5"), (20, "d2d4")]))]);
    let lines =
        sandbox.json(&format!("analyse {MOCK} --lines 2 --time 0.05"))["anchor"]["lines"].take();
    assert_eq!(lines[1], json!({"best": "d2d4", "score_cp": 20, "pv": ["d2d4"]}));
    assert!(sandbox.text(&format!("analyse {MOCK} --lock e4 --time 0.05")).contains("only e4"));
    assert!(sandbox.read("engine.log").contains("searchmoves e2e4"));
}

#[test]
fn a_change_of_mind_at_the_stop_leaves_the_last_whole_lines() {
    let sandbox = Sandbox::new();
    let answer = search_answer(&[(30, "e2e4"), (20, "d2d4")]);
    write_mock_engine(&sandbox, &[("*", &answer.replace("bestmove e2e4", "bestmove g1f3"))]);
    let anchor = sandbox.json(&format!("analyse {MOCK} --lines 2 --time 0.05"))["anchor"].take();
    assert_eq!((&anchor["best"], &anchor["lines"][1]["best"]), (&json!("e2e4"), &json!("d2d4")));
}

#[test]
fn whole_games_are_annotated_from_the_end_and_keep_what_they_had() {
    let sandbox = Sandbox::new();
    write_scoring_engine(&sandbox, &[("*d1h5?g8f6", 2000)]);
    let bad = "[Event \"Bad\"]\n\n1. e5 *\n\n";
    sandbox.write(
        "in.pgn",
        format!("{bad}1.e4 e5 2.Bc4 Nc6 3.Qh5 {{a threat}} (3.Nf3) Nf6 4.Qxf7# 1-0\n"),
    );
    let run =
        sandbox.run(&format!("analyse {MOCK} --pgn in.pgn --annotate out.pgn --time 0.1 --json"));
    assert_eq!(
        (run.code, &run.json()["blunders"], &run.json()["bad_games"]),
        (2, &json!(1), &json!(1))
    );
    let out = sandbox.read("out.pgn");
    assert!(out.starts_with(bad) && out.matches("[%eval").count() == 8, "{out}");
    let out = Vec::from_iter(out.split_whitespace()).join(" ");
    assert!(
        out.contains("{a threat} {[%eval 0.00,9]} (3.Nf3) Nf6 $4 {[%eval 20.00,9]} ( 3..."),
        "{out}"
    );
    let log = sandbox.read("engine.log");
    assert!(log.lines().find(|line| line.starts_with("position")).unwrap().ends_with("g8f6"));
}
