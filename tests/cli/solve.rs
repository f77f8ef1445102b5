//! Problems and shared analysis.

use serde_json::json;

use crate::support::*;

/// Attributed to Paul Morphy: mate in two by Ra6.
const MORPHY: &str = "--fen 'kbK5/pp6/1P6/8/8/8/8/R7 w - -'";

#[test]
fn a_mate_has_its_key_tree_and_pgn() {
    let sandbox = Sandbox::new();
    let json = sandbox.json(&format!("solve --mate 2 --pgn out.pgn {MORPHY}"));
    assert_eq!(
        (&json["result"], &json["moves"], &json["keys"]),
        (&json!("mate"), &json!(2), &json!(["a1a6"]))
    );
    assert!(
        sandbox
            .text(&format!("solve --mate 2 --tree 3 {MORPHY}"))
            .contains("1.Ra6\n  1...Bc7\n    2.Rxa7#\n")
    );
    assert!(sandbox.read("out.pgn").replace('\n', " ").contains("( 1... bxa6 2. b7# )"));
}

#[test]
fn none_is_a_proof_and_running_out_of_time_is_not() {
    let sandbox = Sandbox::new();
    let none = sandbox.run(&format!("solve --mate 1 --json {MORPHY}"));
    assert_eq!((none.code, &none.json()["result"]), (1, &json!("none")));
    let unknown = sandbox.run("solve --mate 40 --time 0.2 --json --mem 32M");
    assert_eq!((unknown.code, &unknown.json()["result"]), (1, &json!("unknown")));
}

#[test]
fn a_collection_is_checked_and_resumes() {
    let sandbox = Sandbox::new();
    let fen = "kbK5/pp6/1P6/8/8/8/8/R7 w - -";
    sandbox.write("set.epd", format!("{fen} bm #2;\n{fen} dm 3; id \"too long\";\n{fen} dm 1;\n"));
    for cached in [false, true] {
        let json = sandbox.run("solve set.epd --json").json();
        assert_eq!(
            (&json["solved"], &json["failed"], &json["problems"][0]["cached"]),
            (&json!(1), &json!(2), &json!(cached))
        );
    }
}

#[test]
fn helpmates_are_listed() {
    let json = Sandbox::new().json("solve --helpmate 2");
    assert_eq!(
        (&json["solutions"], &json["keys"]),
        (&json!("8"), &json!(["f2f3", "f2f4", "g2g4"]))
    );
    assert!(json["lines"].as_array().unwrap().contains(&json!(["f2f3", "e7e5", "g2g4", "d8h4"])));
}

#[test]
fn a_hint_never_changes_the_answer() {
    let sandbox = Sandbox::new();
    let expected = sandbox.json(&format!("solve --mate 4 {MORPHY}"));
    for line in ["Ra6 bxa6", "Rh1 a5 Rh8"] {
        // Waiting lets the scout finish, so that its hint is really in the table.
        let command = format!("analyse --mate 4 --line '{line}' --interactive --json {MORPHY}");
        let json = sandbox.feed(&command, "wait\nquit\n").json();
        assert!(digits(&json["scout_nodes"]).parse::<u64>().unwrap() > 0);
        assert_eq!(
            (&json["moves"], &json["keys"]),
            (&expected["moves"], &expected["keys"]),
            "{line}"
        );
    }
}

#[test]
fn analysis_is_steered_through_a_pipe() {
    let run = Sandbox::new().feed(
        &format!("analyse --mate 2 --interactive {MORPHY}"),
        "Ra6 bxa6\nwait\nQd9\nback\nwait\nquit\n",
    );
    for expected in [
        "SCOUT after 1.Ra6 bxa6",
        "proved  White mates in 1 more",
        "\"Qd9\"",
        "SCOUT after 1.Ra6\n",
        "Mate in 2. Key: Ra6",
    ] {
        assert!(run.out.contains(expected), "no {expected} in {}", run.out);
    }
}
