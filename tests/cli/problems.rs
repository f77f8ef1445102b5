//! Stipulations, soundness, and problemists' files.

use serde_json::{Value, json};

use crate::support::*;

const SAMPLE: &str = include_str!("../inputs/problems.inp");
const MORPHY: &str = "kbK5/pp6/1P6/8/8/8/8/R7";

fn column(collection: &Value, key: &str) -> Vec<String> {
    collection["problems"].as_array().unwrap().iter().map(|it| digits(&it[key])).collect()
}

#[test]
fn the_table_of_problems_comes_out() {
    let sandbox = Sandbox::new();
    for row in table(include_str!("../../data/problems.tsv")) {
        let [stipulation, fen, solutions, keys] = row[..] else { panic!("{row:?}") };
        let json = sandbox.json(&format!("solve --stip '{stipulation}' --fen '{fen}'"));
        match solutions {
            "-" => assert_eq!(json["keys"], json!(Vec::from_iter(keys.split(' '))), "{fen}"),
            _ => assert_eq!(json["solutions"], solutions, "{fen}"),
        }
    }
}

#[test]
fn a_bare_placement_follows_problemists() {
    let sandbox = Sandbox::new();
    let start = "--fen rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR";
    assert_eq!(
        sandbox.json(&format!("solve --stip h#2 {start}"))["keys"],
        json!(["f7f5", "f7f6", "g7g5"])
    );
    assert_eq!(sandbox.json(&format!("solve --stip h#2.5 {start}"))["solutions"], "347");
    assert_eq!(
        sandbox.json("solve --stip '#1' --fen 4rkr1/4p1p1/8/8/8/8/8/4K2R")["keys"],
        json!(["e1g1", "h1f1"])
    );
    sandbox.fails("solve --stip '#2.5'", 2, "half moves");
    sandbox.fails("solve --stip 'reci-h#2'", 2, "reci-h#2");
}

#[test]
fn soundness_names_cooks_duals_threats_and_set_play() {
    let sandbox = Sandbox::new();
    let review = |stipulation: &str, fen: &str| {
        sandbox.json(&format!("solve --sound --stip '{stipulation}' --fen '{fen}'"))
    };
    let morphy = review("#2", MORPHY);
    for (key, value) in [
        ("sound", json!(true)),
        ("zugzwang", json!(true)),
        ("cooks", json!([])),
        ("threats", json!([])),
    ] {
        assert_eq!(morphy[key], value, "{key}");
    }
    assert!(
        morphy["set_play"]
            .as_array()
            .unwrap()
            .contains(&json!({"line": ["b8h2"], "moves": ["a1a7"]}))
    );
    let too_long = review("#3", MORPHY);
    assert_eq!((&too_long["sound"], &too_long["short"]), (&json!(false), &json!(["a1a6"])));

    let cooked = review("=2", "8/8/8/8/8/1N2p1K1/6R1/3B1k2");
    assert_eq!((&cooked["sound"], &cooked["cooks"]), (&json!(false), &json!(["g3h2"])));
    let text = sandbox.text("solve --sound --stip '#2' --fen k7/8/8/1K6/8/8/6R1/7R");
    assert!(text.contains("it is cooked") && text.contains("Cooks:"), "{text}");
    assert_eq!(review("h=2", "8/8/8/1K6/1QB5/5k2/3n1r2/3N4")["sound"], true);
    let fools = review("h#2", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR");
    let dual = json!({"line": ["f7f6"], "moves": ["e2e3", "e2e4"]});
    assert!(fools["duals"].as_array().unwrap().contains(&dual), "{fools}");
}

#[test]
fn a_popeye_file_gives_each_twin() {
    let sandbox = Sandbox::new();
    sandbox.write("sample.inp", SAMPLE);
    sandbox.write(
        "shouted.inp",
        format!("\u{feff}{}", SAMPLE.replace("twin", "TWIN").replace('\n', "\r\n")),
    );
    for file in ["sample.inp", "shouted.inp"] {
        let json = sandbox.run(&format!("solve {file} --json")).json();
        assert_eq!(column(&json, "solutions"), ["null", "1", "1", "12", "1", "70"]);
        assert_eq!(json["problems"][0]["keys"], json!(["a1a6"]));
        assert_eq!(json["problems"][3]["title"], "Twins c)");
    }
    assert!(sandbox.run("solve sample.inp").out.contains("1.Ra6! zugzwang"));
}

#[test]
fn popeye_twins_and_options_change_the_position() {
    let sandbox = Sandbox::new();
    let text = "begi piec whit Ke1 Rh1 Pe5 blac Ke8 Pd5 stip #1 opti enpa d7d6d5
        twin mirror a1<-->h1
        twin exchange h1 e1 substitute R S add black Qa5
        twin remove d5 shift b1 a1 polish
        next forsyth 4k3/8/8/8/8/8/8/R3K2R stip h#1 opti nocast a1 duplex end";
    sandbox.write("twins.inp", text);
    let expected = [
        "4k3/8/8/3pP3/8/8/8/4K2R w K d6 0 1",
        "3k4/8/8/3Pp3/8/8/8/R2K4 w - - 0 1",
        "4k3/8/8/q2pP3/8/8/8/4N2K w - d6 0 1",
        "3K4/8/8/3p4/8/8/8/3k2r1 w - - 0 1",
        "4k3/8/8/8/8/8/8/R3K2R b K - 0 1",
        "4k3/8/8/8/8/8/8/R3K2R w K - 0 1",
    ];
    assert_eq!(column(&sandbox.run("solve twins.inp --json").json(), "fen"), expected);
}

#[test]
fn fairy_chess_is_refused_by_name_and_costs_only_its_problem() {
    let sandbox = Sandbox::new();
    for (old, new, name) in [
        ("Stipulation #2", "Stipulation #2 Condition Circe", "Circe"),
        ("Ra1", "Ga1", "grasshopper"),
        ("Ra1", "Na1", "nightrider"),
        ("Ra1", "Royal Ra1", "Royal"),
        ("Black", "Neutral", "Neutral"),
        ("Stipulation #2", "Stipulation reci-h#2", "reci-h#2"),
        ("SetPlay", "Quodlibet", "Quodlibet"),
    ] {
        sandbox.write("fairy.inp", SAMPLE.replace(old, new));
        let run = sandbox.run("solve fairy.inp --json");
        assert!(
            run.code == 2 && run.err.contains(name) && column(&run.json(), "fen").len() == 5,
            "{name}: {run:?}"
        );
    }
}

#[test]
fn any_key_is_a_proof_but_not_the_shortest() {
    let sandbox = Sandbox::new();
    let fen = "--fen '8/8/8/4k3/8/8/8/RR2K3 w - -'";
    let json = sandbox.json(&format!("solve --mate 30 --any {fen}"));
    assert_eq!((&json["result"], &json["shortest"]), (&json!("mate"), &json!(false)));
    let line: Vec<String> = serde_json::from_value(json["main_line"].clone()).unwrap();
    let end =
        "8/8/8/4k3/8/8/8/RR2K3 w - -".parse::<uniqpos::Position>().unwrap().after(&line.join(" "));
    assert!(end.unwrap().is_checkmate());
    assert_eq!(sandbox.json(&format!("solve --mate 9 --any --fen {MORPHY}"))["shortest"], true);
    assert_eq!(sandbox.run("solve --mate 3 --any --json").json()["result"], "none");
}

#[cfg(unix)]
#[test]
fn every_kind_of_problem_runs_as_units() {
    let sandbox = Sandbox::new();
    for (job, expected) in [
        ("--stip h=2 --fen 8/8/8/Q4r2/3qk3/8/2K5/B2B4", "plies: 37"),
        ("--stip 's#2' --fen 8/8/8/B2N4/kP6/p7/K2R4/R2n4", "Selfmate in 1. Key: Nc3+"),
    ] {
        run_plan(&sandbox, &format!("solve {job}"), 9);
        assert!(
            sandbox.text(&format!("cluster unit --phase finish solve {job}")).contains(expected)
        );
    }
}

#[test]
fn popeye_options_end_the_search() {
    let sandbox = Sandbox::new();
    let problem = |stipulation: &str, option: &str| {
        format!("Stipulation {stipulation}\nOption {option}\nForsyth 7k/8/5K2/8/8/8/8/QR6\n")
    };
    let problems = [
        problem("h#9", "MaxSolutions 2"),
        problem("h#40", "StopOnShortSolutions"),
        problem("#9", "MaxSolutions 1"),
    ];
    sandbox
        .write("all.inp", format!("BeginProblem\n{}EndProblem\n", problems.join("NextProblem\n")));
    let run = sandbox.run("solve all.inp --json");
    let found = run.json()["problems"].clone();
    assert_eq!((digits(&found[0]["solutions"]), &found[0]["partial"]), ("2".into(), &true.into()));
    assert_eq!((&found[1]["moves"], &found[1]["cooked"]), (&2.into(), &true.into()));
    assert_eq!(found[2]["keys"].as_array().unwrap().len(), 1);
    assert!(!run.err.contains("warning"), "{run:?}");
}
