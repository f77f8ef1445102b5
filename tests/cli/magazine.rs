//! Solutions as a magazine prints them, and the stipulations beyond mates and helpmates.

use serde_json::json;

use crate::support::*;

const MORPHY: &str = "--fen kbK5/pp6/1P6/8/8/8/8/R7";

#[test]
fn a_two_mover_has_set_play_tries_a_key_and_variations_by_reply() {
    let text = Sandbox::new().text(&format!("solve --stip '#2' --sound {MORPHY}"));
    let expected = "Mate in 2. Key: Ra6
Sound
Set play:
  1...Bc7/Bd6/Be5/Bf4/Bg3/Bh2 2.Rxa7#
Tries:
  1.Ra5? zugzwang, but 1...a6!
  1.Rxa7+? but 1...Bxa7!
1.Ra6! zugzwang
  1...Bc7/Bd6/Be5/Bf4/Bg3/Bh2 2.Rxa7#
  1...bxa6 2.b7#
";
    assert_eq!(text, expected);
}

#[test]
fn a_threat_and_the_cooks_are_named() {
    let text = Sandbox::new().text("solve --stip '#2' --sound --fen k7/8/8/1K6/8/8/6R1/7R");
    assert!(text.contains("1.Kb6! threat: 2.Rg8#/Rh8#\nCooks:\n  1.Rg7\n"), "{text}");
}

#[test]
fn each_twin_of_a_help_problem_lists_its_solutions() {
    let text = Sandbox::with_inputs().run("solve problems.inp").out;
    let twin = text.split("Twins d)").nth(1).unwrap();
    assert_eq!(twin.lines().nth(1), Some("  1.Kg7 Qxg4 2.Kh8 Qxg6"));
}

#[test]
fn only_more_solutions_than_are_intended_are_a_cook() {
    let sandbox = Sandbox::new();
    let problem = "solve --stip h=2 --fen 8/8/8/Q4r2/3qk3/8/2K5/B2B4";
    let code = |intended: u32| sandbox.run(&format!("{problem} --solutions {intended}")).code;
    assert_eq!([code(36), code(37)], [1, 0]);
}

#[test]
fn series_movers_reflexmates_and_exact_lengths_have_their_json() {
    let sandbox = Sandbox::new();
    let series = sandbox.json("solve --stip ser-h#4 --fen 7k/8/6K1/8/8/8/p7/1R6");
    assert_eq!(series["solutions"], "1162");
    let line = json!(["a2a1q", "a1a8", "a8b8", "h8g8", "b1b8"]);
    assert!(series["lines"].as_array().unwrap().contains(&line));

    let reflex = sandbox.json("solve --stip r#2 --fen 8/8/8/B2N4/kP6/p7/K2R4/R2n4");
    assert_eq!(reflex["keys"].as_array().unwrap().len(), 6);

    let exact = |moves: u32| sandbox.run(&format!("solve --stip exact-#{moves} {MORPHY} --json"));
    assert_eq!(exact(2).json()["keys"], json!(["a1a6"]));
    assert_eq!((exact(3).code, &exact(3).json()["result"]), (1, &json!("none")));
}
