//! Results are for what the user meant, and checkers say no when they should.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_count_is_from_the_stores_root_and_names_it() {
    let sandbox = Sandbox::new();
    let root = sandbox.json("build --ply 2 --moves 'e4 c5' --dir s")["root"].take();
    let count = sandbox.json("perft --depth 4 --dir s");
    assert_eq!((&count["nodes"], &count["root"]), (&json!("482325"), &root));
    assert!(sandbox.run("perft --depth 1 --dir s -q").err.contains("2p5/4P3"));
}

#[test]
fn rights_that_only_chess960_honours_are_not_dropped() {
    let sandbox = Sandbox::new();
    let fen = "bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w KQkq -";
    sandbox.fails(&format!("perft --depth 3 --fen '{fen}'"), 2, "--chess960");
    assert_eq!(
        sandbox.json(&format!("perft --depth 3 --fen '{fen}' --chess960"))["nodes"],
        "12189"
    );
    assert!(fen.parse::<uniqpos::Position>().is_err());
}

#[test]
fn a_check_meets_the_classes_that_hold_the_total() {
    let sandbox = Sandbox::new();
    let scaled = |file: &str, factor: u64| {
        let mut certificate: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        let scale =
            |count: &mut Value| *count = (digits(count).parse::<u64>().unwrap() * factor).into();
        scale(&mut certificate["nodes"]);
        certificate["classes"].as_array_mut().unwrap().iter_mut().for_each(scale);
        sandbox.write("wrong.json", certificate.to_string());
    };
    sandbox.text("perft --depth 5 --fen '4k3/8/8/8/8/8/8/4K2R w K -' --certificate rook.json");
    assert!(sandbox.json("check rook.json")["share_of_total"].as_f64() > Some(0.1));
    for seed in 0..8 {
        scaled("rook.json", 2 * (seed % 2));
        assert_eq!(sandbox.run(&format!("check wrong.json --share 0.01% --seed {seed}")).code, 1);
    }
    sandbox.fails("check rook.json --class 0 --engine no-such-engine", 2, "cannot start");

    sandbox.text("perft --depth 3 --certificate start.json");
    scaled("start.json", 2);
    let run = sandbox.run("check wrong.json --class 0 --dir start --json");
    assert_eq!((run.code, &run.json()["agrees_with_published"]), (1, &json!(false)));
}

#[test]
fn a_second_night_finds_damage_and_says_only_what_it_did() {
    let sandbox = Sandbox::new();
    let night = "overnight --ply 3 --depth 2";
    let first = sandbox.text(&format!("{night} --recheck 0"));
    assert!(first.contains("Built and verified. Counted. Not rechecked"), "{first}");
    assert!(sandbox.text(night).contains("checksums. The count was finished earlier. Rechecked"));
    assert!(sandbox.text(night).contains("So was its recheck"));
    let store = files(&sandbox.path("uniqpos-data"));
    let shard = store.iter().rfind(|file| file.to_string_lossy().contains("shard-")).unwrap();
    std::fs::remove_file(shard).unwrap();
    assert!(sandbox.text(night).contains("Found damage") && shard.exists());
}

#[test]
fn a_checker_that_checked_nothing_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.write("deep.epd", "4k3/8/8/8/8/8/8/4K2R w K - ;D5 133987");
    sandbox.fails("suite deep.epd --max-depth 2", 1, "nothing was tested");
    sandbox.text("build --ply 2 --count-only");
    sandbox.fails("diff uniqpos-data uniqpos-data --ply 2", 2, "no ply to compare");
}

#[test]
fn a_denied_capture_has_its_square() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 1 --fen '7k/3p4/8/1K2P2r/8/8/8/8 b - -'");
    let line = sandbox.text("export --ply 1 --where ep-denied");
    assert_eq!(line, "7k/8/8/1K1pP2r/8/8/8/8 w - d6 weight 1;\n");
}

#[test]
fn popeye_files_give_all_their_men_solutions_and_cooks() {
    let sandbox = Sandbox::new();
    let options = "Option Variations, MatesIn1; UpToMoveNumber 99 TrivialTriesAvoid";
    sandbox.write(
        "both.inp",
        format!("begin pieces white Ra1\nforsyth 6k1/5ppp/40/4K3 stip #1 {options} end"),
    );
    assert!(sandbox.text("solve both.inp").contains("Key: Ra8#"));
    sandbox.write(
        "french.inp",
        "DebutProbleme Enonce #1 Pieces Blanc Re1 Ta1 Noir Rg8 Pf7g7h7 FinProbleme",
    );
    assert!(sandbox.text("solve french.inp --tree 1 --tries --pgn out.pgn").contains("1.Ra8#"));
    assert!(sandbox.read("out.pgn").contains("1. Ra8#"));

    sandbox.write("many.inp", "begin forsyth s5Q1/8/8/8/6S1/K7/8/k7 stip h#2 end");
    let problem = |flags: &str| {
        sandbox.run(&format!("solve many.inp {flags} --json")).json()["problems"][0].take()
    };
    assert_eq!(problem("")["lines"].as_array().unwrap().len(), 340);
    assert_eq!(problem("--lines 3")["unlisted"], "337");
    assert_eq!([&problem("")["cooked"], &problem("--solutions 340")["cooked"]], [true, true]);

    sandbox.write("twins.inp", "begin forsyth 6k1/5ppp/40/R3K3 stip #1 twin add white Rb1 end");
    let run = sandbox.run("solve twins.inp");
    assert!(run.code == 1 && run.out.contains("1 solved, 1 cooked"), "{run:?}");
    assert_eq!(sandbox.json("solve twins.inp --solutions 2")["solved"], 2);
}
