//! Plies that know only whether a position is reached once or more often.

use serde_json::Value;

use crate::support::*;

#[test]
fn every_root_has_the_counts_that_it_has_with_weights() {
    let sandbox = Sandbox::new();
    for row in table(include_str!("../../data/roots.tsv")) {
        let [name, fen, ply, unique, _, once, ..] = row[..] else { panic!("{row:?}") };
        if unique.len() > 6 {
            continue;
        }
        let flags = format!("--ply {ply} --fen '{fen}' --dir {name} --shards 5 --mem 32M");
        let built = sandbox.json(&format!("build --no-weights {flags}"));
        let last = built["plies"].as_array().unwrap().last().unwrap();
        assert_eq!([digits(&last["unique"]), digits(&last["once"])], [unique, once], "{name}");
        assert_eq!(last["paths"], Value::Null);
    }
}

#[test]
fn such_a_ply_is_smaller_verifies_and_exports_the_same_positions() {
    let sandbox = Sandbox::new();
    let bytes = |flags: &str| {
        sandbox.json(&format!("build --ply 6 {flags}"))["plies"][6]["bytes"].as_u64().unwrap()
    };
    assert!(bytes("--no-weights") < bytes("--dir weighted"));
    sandbox.text("verify");

    let sorted_fens = |flags: &str| {
        let text = sandbox.text(&format!("export --ply 3 --format csv {flags}"));
        let mut fens = Vec::from_iter(text.lines().map(|row| row.split(',').next().unwrap()));
        fens.sort_unstable();
        fens.join("\n")
    };
    assert_eq!(sorted_fens(""), sorted_fens("--dir weighted"));
}

#[test]
fn whatever_needs_weights_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 3 --no-weights");
    for line in ["perft --from-ply 3 --depth 2", "build --ply 4", "verify --deep", "census --ply 3"]
    {
        sandbox.fails(line, 2, "without weights");
    }
}

#[test]
fn a_store_with_weights_goes_on_without_them() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    let plies = sandbox.json("build --ply 5 --no-weights")["plies"].take();
    assert_eq!(plies[4]["paths"], "197281");
    assert_eq!((&plies[5]["paths"], &plies[5]["once"]), (&Value::Null, &53_516.into()));
    sandbox.text("verify");
}

#[test]
fn a_dry_run_expects_far_less_disk() {
    let sandbox = Sandbox::new();
    let bytes = |flags: &str| {
        let forecast = sandbox.json(&format!("build --ply 9 --dry-run {flags}"));
        forecast["plies"][9]["bytes"].as_u64().unwrap()
    };
    assert!(3 * bytes("--no-weights") < bytes(""));
}
