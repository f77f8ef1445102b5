//! Problems, suites and roots as people keep them: in tables, with captions and in archives.

use serde_json::{Value, json};

use crate::support::*;

const MORPHY: &str = "kbK5/pp6/1P6/8/8/8/8/R7 w - -";

fn keys(solved: &Value) -> Vec<String> {
    solved["problems"].as_array().unwrap().iter().map(|it| digits(&it["keys"][0])).collect()
}

#[test]
fn a_collection_may_be_a_table_or_have_captions() {
    let sandbox = Sandbox::with_inputs();
    for (file, expected) in [
        ("puzzles.csv", ["e1e8", "e2e8"]),
        ("problems.json", ["c6c7", "f6f7"]),
        ("captioned.txt", ["c6c7", "f6f7"]),
    ] {
        for flags in ["--mate 2", ""] {
            assert_eq!(keys(&sandbox.json(&format!("solve {file} {flags}"))), expected, "{file}");
        }
    }
    sandbox.write("wrong.txt", sandbox.read("captioned.txt").replace("1. Kc7", "1. Kb6"));
    assert!(sandbox.run("solve wrong.txt --mate 2").out.contains("the file gives the key Kb6"));
    sandbox.write("table.csv", format!("Title,FEN,Stipulation,Key\nMorphy,{MORPHY},#2,Ra5\n"));
    assert_eq!(sandbox.run("solve table.csv --json").json()["failed"], 1);
    assert_eq!(sandbox.json("suite keyed-rows.txt")["passed"], 2);
}

#[cfg(unix)]
#[test]
fn each_member_of_an_archive_is_a_file_of_its_own() {
    let sandbox = Sandbox::with_inputs();
    let pack =
        |names: &str| assert_eq!(sandbox.shell(&format!("tar -czf all.tgz {names}")).code, 0);
    sandbox.write("a.pgn", format!("[FEN \"{MORPHY} 0 1\"]\n\n1. Ra6 bxa6 2. b7# 1-0\n"));
    sandbox.write("b.epd", format!("{MORPHY} bm #1;\n{MORPHY} bm #3;\n"));
    pack("a.pgn b.epd");
    let graded = sandbox.run("solve all.tgz --json").json();
    assert_eq!([&graded["solved"], &graded["failed"]], [1, 2]);

    sandbox.write("a.csv", format!("nodes,depth,fen\n1,0,{MORPHY}\n"));
    sandbox.write("b.json", json!([{"fen": MORPHY, "depth": 1, "nodes": 1}]).to_string());
    pack("a.csv b.json");
    assert!(sandbox.run("suite all.tgz").out.contains("all.tgz/b.json:1: depth 1"));

    sandbox.text("build --ply 1");
    for name in ["a.bin", "b.parquet", "c.bin", "d.csv"] {
        sandbox.text(&format!("export --ply 1 --out {name}"));
    }
    pack("a.bin b.parquet c.bin d.csv");
    let built = sandbox.json("build --roots all.tgz --ply 1 --dir roots");
    assert_eq!(digits(&built["plies"][1]["paths"]), "1600");
}

#[test]
fn a_parquet_sum_is_not_dropped() {
    let sandbox = Sandbox::with_inputs();
    sandbox.fails("build --ply 0 --roots summed.parquet", 2, "sum(weight)");
}

#[test]
fn popeye_files_are_solved_as_they_ask() {
    let sandbox = Sandbox::with_inputs();
    for (file, expected) in [
        ("print-option.inp", "Kf2"),
        ("help-reflex.inp", "1.Ra7 Rf8 2.b7 Kd7#"),
        ("series-set.inp", "1...Nf7#"),
        ("short-cook.inp", "1.g1=N Nf2#"),
    ] {
        let run = sandbox.run(&format!("solve {file}"));
        assert!(run.out.contains(expected), "{file}: {run:?}");
    }
    let solve = |text: &str| {
        sandbox.write("own.inp", text);
        sandbox.run("solve own.inp --json").json()["problems"].take()
    };
    let series = "BeginProblem Forsyth 7k/8/6K1/8/8/8/8/R Stipulation";
    assert_eq!(solve(&format!("{series} ser-h#2"))[0]["cooked"], true);
    assert_eq!(solve(&format!("{series} exact-ser-h#2"))[0]["ok"], true);
    assert_eq!(solve(&format!("{series} ser-h#2 Option WhiteToPlay"))[0]["stipulation"], "ser-h#1");
    let signed =
        solve("BeginProblem\nLaTeXPieces G Grasshopper\nForsyth -Kb+k5/pp6/1P6/8/8/8/8/R Stip #2");
    assert_eq!(signed[0]["keys"], json!(["a1a6"]));
    for twins in [
        "Anfang Steine Weiss Kf3 Tg8 Schwarz Kh1 Forderung #2 Zwilling Ferner Versetze g8 g7",
        "Debut Pieces Blanc Rf3 Tg8 Noir Rh1 Enonce #2 Option MatsEn1 Jumeau EnPlus Deplacement g8 g7",
    ] {
        assert_eq!(solve(twins)[1]["keys"], json!(["f3f2"]), "{twins}");
    }
}

#[test]
fn in_a_help_reflexmate_no_mate_is_passed_over() {
    let sandbox = Sandbox::new();
    // White can mate at once, and so never gets to be mated.
    let fen = "--fen '6k1/5ppp/8/8/8/8/r4PPP/1R4K1 w - -'";
    assert_eq!(sandbox.run(&format!("solve --stip hr#1 {fen}")).code, 1);
    let with_a_flight = fen.replace("5ppp/8", "5pp1/7p");
    assert_eq!(sandbox.run(&format!("solve --stip hr#1 {with_a_flight}")).code, 0);
}

#[cfg(unix)]
#[test]
fn an_annotator_knows_null_moves_and_repetitions() {
    let sandbox = Sandbox::with_inputs();
    write_scoring_engine(&sandbox, &[("*d8h4", 900), ("*f3g1", -650), ("*e7f8", 650)]);
    let annotate = |file: &str| {
        sandbox.text(&format!("analyse {MOCK} --time 0.01 --pgn {file} --annotate {file}"));
        sandbox.read(file).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let lost = annotate("lost-move.pgn");
    assert!(lost.contains("Qh4 $4") && lost.ends_with("-- 5. Nxh4 Nf6 1-0"), "{lost}");
    let repeated = annotate("threefold.pgn");
    assert!(repeated.contains("9. Ng1 $4 {[%eval 0.00,0]}"), "{repeated}");
}
