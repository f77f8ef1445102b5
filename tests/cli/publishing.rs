//! What a finished run gives to paste, to send and to test engines with.

use uniqpos::Position;

use crate::support::*;

fn at_ply_4() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    sandbox
}

#[test]
fn material_adds_up_to_the_ply_and_is_csv_too() {
    let sandbox = at_ply_4();
    let ply = sandbox.json("stats --ply 4 --by material")["plies"][0].take();
    let rows = ply["material"].as_array().unwrap();
    let sum = |key: &str| rows.iter().map(|row| digits(&row[key]).parse::<u64>().unwrap()).sum();
    assert_eq!((sum("positions"), sum("paths")), (72_078_u64, 197_281_u64));

    let csv = sandbox.text("stats --ply 4 --by material --format csv");
    assert_eq!(csv.lines().next(), Some("ply,white,black,positions,paths"));
    assert_eq!(csv.lines().count(), rows.len() + 1);
}

#[test]
fn each_exported_game_reaches_its_position() {
    let sandbox = at_ply_4();
    let games = sandbox.text("export --ply 4 --sample 500 --format pgn");
    let movetexts = games.lines().filter(|line| line.starts_with("1."));
    let end = |moves: &str| Position::START.after(moves.trim_end_matches(['*', '0', '-', '1']));
    let reached = Vec::from_iter(movetexts.map(|moves| end(moves).unwrap()));

    let rows = sandbox.text("export --ply 4 --sample 500 --format csv");
    let fens = rows.lines().skip(1).map(|row| row.split(',').next().unwrap());
    assert_eq!(reached, Vec::from_iter(fens.map(|fen| fen.parse::<Position>().unwrap())));
}

#[test]
fn a_report_is_a_b_file_or_a_summary() {
    let sandbox = at_ply_4();
    let bfile = sandbox.text("report --format bfile --column unique");
    assert_eq!(bfile, "0 1\n1 20\n2 400\n3 5362\n4 72078\n");
    sandbox.fails("report --format bfile --column nothing", 2, "unique");

    sandbox.text("perft --from-ply 4 --depth 2");
    let text = sandbox.text("report --format text");
    for part in ["72,078", START_DIGESTS[4], "119,060,324", "CPU:", "uniqpos build --ply 4"] {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn the_dry_run_of_a_night_is_a_range_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let text = sandbox.text("overnight --ply 8 --depth 3 --dry-run");
    assert!(text.contains("perft(11)") && text.contains("In all: "), "{text}");
    assert_eq!(files(&sandbox.path("")).len(), 0);
}

#[test]
fn a_generated_suite_has_true_counts_and_rare_moves() {
    let sandbox = at_ply_4();
    sandbox.text("suite --generate 40 --ply 4 --max-depth 2 --out rare.epd");
    assert_eq!(sandbox.json("suite rare.epd")["passed"], 80);
    let suite = sandbox.read("rare.epd");
    assert!(suite.lines().skip(1).any(|line| line.split(' ').nth(3) != Some("-")), "{suite}");
}

#[test]
fn the_built_in_suite_passes_a_right_engine() {
    let engine = shlex::try_quote(&format!("{PROGRAM} uci")).unwrap().into_owned();
    let summary = Sandbox::new().json(&format!("suite --engine {engine}"));
    assert_eq!((&summary["passed"], &summary["failed"]), (&957.into(), &0.into()));
}
