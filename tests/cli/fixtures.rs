//! Everything that a release can leave on disk opens, resumes and gives the right result.
//! `scripts/make-fixtures.sh` made the files with the released program.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::*;

/// Plies 4 and 6 of the rook ending in `data/roots.tsv`.
const ENDING_DIGESTS: [&str; 2] = ["e55fca7b12846a42", "182d5b8efa48e1ac"];

fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    for file in files(&fixtures) {
        let copy = sandbox.path("").join(file.strip_prefix(&fixtures).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    sandbox
}

fn digest(sandbox: &Sandbox, dir: &str, ply: usize) -> String {
    digits(&sandbox.json(&format!("verify --deep --dir {dir}"))["plies"][ply]["digest"])
}

#[test]
fn a_finished_store_opens_whole_and_grows() {
    let sandbox = with_fixtures();
    assert_eq!(digest(&sandbox, "start", 3), START_DIGESTS[3]);
    assert_eq!(sandbox.json("lookup --ply 3 --moves 'e4 e5 Nf3' --dir start")["weight"], "2");
    let count = sandbox.json("perft --from-ply 3 --depth 2 --recheck 1 --dir start");
    assert_eq!(count["nodes"], "4865609");
    assert_eq!(count["cached"], true);

    sandbox.text("build --ply 5 --dir start");
    assert_eq!(digest(&sandbox, "start", 5), START_DIGESTS[5]);
}

#[test]
fn a_build_stopped_in_any_phase_resumes() {
    let sandbox = with_fixtures();
    for dir in ["planned", "partitioned", "half-counted", "half-merged", "uncommitted"] {
        assert_eq!(sandbox.json(&format!("status --dir {dir}"))["job"], "ply 4", "{dir}");
        let built = sandbox.json(&format!("build --ply 6 --dir {dir}"));
        assert_eq!(built["plies"][4]["shards"], 3, "{dir}");
        assert_eq!([4, 6].map(|ply| digest(&sandbox, dir, ply)), ENDING_DIGESTS, "{dir}");
        let left = files(&sandbox.path(dir));
        assert!(!left.iter().any(|file| file.extension().is_some_and(|it| it == "spill")), "{dir}");
    }
}

#[test]
fn finished_units_are_kept() {
    let sandbox = with_fixtures();
    let shard = sandbox.path("half-merged/ply-04/shard-00000.ups");
    let before = fs::read(&shard).unwrap();
    sandbox.text("build --ply 4 --dir half-merged");
    assert_eq!(fs::read(&shard).unwrap(), before);

    let counted = sandbox.json("build --ply 4 --count-only --dir half-counted");
    assert_eq!(counted["plies"][4]["unique"], 16_978);
}

#[cfg(unix)]
#[test]
fn a_cluster_step_goes_on_as_units() {
    for dir in ["partitioned", "half-merged"] {
        let sandbox = with_fixtures();
        let plan = format!("\"$UNIQPOS\" cluster plan --tasks 2 build --ply 4 --dir {dir}");
        let run = sandbox.shell(&format!("for phase in 1 2 3; do {plan} | sh -e || exit; done"));
        assert_eq!(run.code, 0, "{run:?}");
        assert_eq!(digest(&sandbox, dir, 4), ENDING_DIGESTS[0]);
    }
}

#[test]
fn a_stopped_count_resumes() {
    let sandbox = with_fixtures();
    for (count, nodes) in [
        ("--dir stopped-count --from-ply 4 --depth 3", "178633661"),
        ("--dir stopped-standalone --from-ply 3 --depth 5 --standalone", "3009794393"),
    ] {
        let result = sandbox.json(&format!("perft {count} --recheck 25% --seed 1"));
        assert_eq!(result["nodes"], nodes);
        assert_eq!(result["recheck"]["ok"], true);
    }
}

#[test]
fn a_lost_shard_is_repaired() {
    let sandbox = with_fixtures();
    fs::remove_file(sandbox.path("stopped-count/ply-04/shard-00001.ups")).unwrap();
    sandbox.text("verify --repair --dir stopped-count");
    assert_eq!(digest(&sandbox, "stopped-count", 4), ENDING_DIGESTS[0]);
    let count = sandbox.json("perft --from-ply 4 --depth 3 --dir stopped-count");
    assert_eq!(count["nodes"], "178633661");
}

#[test]
fn wide_weights_and_many_roots_open_and_grow() {
    let sandbox = with_fixtures();
    assert_eq!(digest(&sandbox, "wide", 28), "1e741646ad7140f5");
    let count = sandbox.json("perft --from-ply 30 --depth 2 --dir wide");
    assert_eq!(count["nodes"], "288560929542256803639943104");

    assert_eq!(digest(&sandbox, "roots", 2), "3dcdb4a15018b295");
    sandbox.text("build --ply 3 --dir roots");
    sandbox.text("build --ply 3 --roots roots.csv --dir anew");
    assert_eq!(digest(&sandbox, "roots", 3), digest(&sandbox, "anew", 3));
}

#[test]
fn a_solved_problem_is_remembered() {
    let result = with_fixtures().json("solve --epd problems.epd --dir problems");
    assert_eq!(result["problems"][0]["cached"], true);
    assert_eq!(result["problems"][0]["keys"], json!(["a1a6"]));
}

#[test]
fn books_are_probed_and_learn() {
    let sandbox = with_fixtures();
    assert_eq!(sandbox.json("book probe --book book.bin")["choice"], "d2d4");
    sandbox.text("book learn --book book.txt games.pgn");
    let probe = sandbox.json("book probe --book book.txt --moves 'd4 Nf6'");
    assert_eq!(probe["moves"][0]["white"], 2);
    assert_eq!(probe["moves"][0]["draws"], 2);
}
