//! Everything that a release can leave on disk opens, resumes and gives the right result.
//! `scripts/make-fixtures.sh` made the files with the released program.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::*;

/// Plies 4 and 6 of the rook ending in `data/roots.tsv`.
const ENDING_DIGESTS: [&str; 2] = ["e55fca7b12846a42", "182d5b8efa48e1ac"];

/// A copy of what the release of a format left.
fn with_fixtures(format: u32) -> Sandbox {
    let sandbox = Sandbox::new();
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"));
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

/// Makes a test of each function, for each format.
macro_rules! in_formats {
    ($($module:ident = $format:literal),*; $tests:tt) => {
        $(in_formats! { @one $module, $format, $tests })*
    };
    (@one $module:ident, $format:literal, { $($(#[$condition:meta])* $test:ident,)* }) => {
        mod $module {
            $($(#[$condition])* #[test] fn $test() { super::$test($format) })*
        }
    };
}

in_formats! { format_1 = 1, format_2 = 2, format_3 = 3; {
    a_finished_store_opens_whole_and_grows,
    a_build_stopped_in_any_phase_resumes,
    finished_units_are_kept,
    #[cfg(unix)]
    a_cluster_step_goes_on_as_units,
    a_stopped_count_resumes,
    a_lost_shard_is_repaired,
    wide_weights_and_many_roots_open_and_grow,
    a_solved_problem_is_remembered,
    books_are_probed_and_learn,
}}

in_formats! { later_format_2 = 2, later_format_3 = 3; {
    plies_with_heavy_groups_or_crowded_keys_open_grow_and_are_repaired,
    a_stopped_census_ends_as_a_new_one_does,
    stopped_checks_go_on,
    a_stopped_count_of_few_men_ends_as_a_new_one_does,
    a_count_with_a_certificate_is_not_made_again,
    an_audit_asks_no_engine_what_it_knows,
}}

fn a_finished_store_opens_whole_and_grows(format: u32) {
    let sandbox = with_fixtures(format);
    assert_eq!(digest(&sandbox, "start", 3), START_DIGESTS[3]);
    assert_eq!(sandbox.json("lookup --ply 3 --moves 'e4 e5 Nf3' --dir start")["weight"], "2");
    let count = sandbox.json("perft --from-ply 3 --depth 2 --recheck 1 --dir start");
    assert_eq!(count["nodes"], "4865609");
    assert_eq!(count["cached"], true);

    sandbox.text("build --ply 5 --dir start");
    assert_eq!(digest(&sandbox, "start", 5), START_DIGESTS[5]);
}

fn a_build_stopped_in_any_phase_resumes(format: u32) {
    let sandbox = with_fixtures(format);
    for dir in ["planned", "partitioned", "half-counted", "half-merged", "uncommitted"] {
        assert_eq!(sandbox.json(&format!("status --dir {dir}"))["job"], "ply 4", "{dir}");
        let built = sandbox.json(&format!("build --ply 6 --dir {dir}"));
        assert_eq!(built["plies"][4]["shards"], 3, "{dir}");
        assert_eq!([4, 6].map(|ply| digest(&sandbox, dir, ply)), ENDING_DIGESTS, "{dir}");
        let left = files(&sandbox.path(dir));
        assert!(!left.iter().any(|file| file.extension().is_some_and(|it| it == "spill")), "{dir}");
    }
}

fn finished_units_are_kept(format: u32) {
    let sandbox = with_fixtures(format);
    let shard = sandbox.path("half-merged/ply-04/shard-00000.ups");
    let before = fs::read(&shard).unwrap();
    sandbox.text("build --ply 4 --dir half-merged");
    assert_eq!(fs::read(&shard).unwrap(), before);
    let manifest = fs::read_to_string(sandbox.path("half-merged/ply-04/manifest.json")).unwrap();
    assert!(manifest.contains("\"resumed\":true"), "{manifest}");

    let counted = sandbox.json("build --ply 4 --count-only --dir half-counted");
    assert_eq!(counted["plies"][4]["unique"], 16_978);
}

#[cfg(unix)]
fn a_cluster_step_goes_on_as_units(format: u32) {
    for dir in ["partitioned", "half-merged"] {
        let sandbox = with_fixtures(format);
        let plan = format!("\"$UNIQPOS\" cluster plan --tasks 2 build --ply 4 --dir {dir}");
        let run = sandbox.shell(&format!("for phase in 1 2 3; do {plan} | sh -e || exit; done"));
        assert_eq!(run.code, 0, "{run:?}");
        assert_eq!(digest(&sandbox, dir, 4), ENDING_DIGESTS[0]);
    }
}

fn a_stopped_count_resumes(format: u32) {
    let sandbox = with_fixtures(format);
    for (count, nodes) in [
        ("--dir stopped-count --from-ply 4 --depth 3", "178633661"),
        ("--dir stopped-standalone --from-ply 3 --depth 5 --standalone", "3009794393"),
    ] {
        let result = sandbox.json(&format!("perft {count} --recheck 25% --seed 1"));
        assert_eq!(result["nodes"], nodes);
        assert_eq!(result["recheck"]["ok"], true);
    }
}

fn a_lost_shard_is_repaired(format: u32) {
    let sandbox = with_fixtures(format);
    fs::remove_file(sandbox.path("stopped-count/ply-04/shard-00001.ups")).unwrap();
    sandbox.text("verify --repair --dir stopped-count");
    assert_eq!(digest(&sandbox, "stopped-count", 4), ENDING_DIGESTS[0]);
    let count = sandbox.json("perft --from-ply 4 --depth 3 --dir stopped-count");
    assert_eq!(count["nodes"], "178633661");
}

fn wide_weights_and_many_roots_open_and_grow(format: u32) {
    let sandbox = with_fixtures(format);
    assert_eq!(digest(&sandbox, "wide", 28), "1e741646ad7140f5");
    let count = sandbox.json("perft --from-ply 30 --depth 2 --dir wide");
    assert_eq!(count["nodes"], "288560929542256803639943104");

    assert_eq!(digest(&sandbox, "roots", 2), "3dcdb4a15018b295");
    sandbox.text("build --ply 3 --dir roots");
    sandbox.text("build --ply 3 --roots roots.csv --dir anew");
    assert_eq!(digest(&sandbox, "roots", 3), digest(&sandbox, "anew", 3));
}

fn a_solved_problem_is_remembered(format: u32) {
    let result = with_fixtures(format).json("solve problems.epd --dir problems");
    assert_eq!(result["problems"][0]["cached"], true);
    assert_eq!(result["problems"][0]["keys"], json!(["a1a6"]));
}

fn books_are_probed_and_learn(format: u32) {
    let sandbox = with_fixtures(format);
    assert_eq!(sandbox.json("book probe --book book.bin")["choice"], "d2d4");
    sandbox.text("book learn --book book.txt games.pgn");
    let probe = sandbox.json("book probe --book book.txt --moves 'd4 Nf6'");
    assert_eq!(probe["moves"][0]["white"], 2);
    assert_eq!(probe["moves"][0]["draws"], 2);
}

fn plies_with_heavy_groups_or_crowded_keys_open_grow_and_are_repaired(format: u32) {
    let sandbox = with_fixtures(format);
    let before = digest(&sandbox, "heavy", 3);
    fs::remove_file(sandbox.path("heavy/ply-03/shard-00005.ups")).unwrap();
    sandbox.text("verify --repair --dir heavy");
    sandbox.text("build --ply 5 --dir heavy");
    assert_eq!([3, 5].map(|ply| digest(&sandbox, "heavy", ply)), [&before, "6bc40b1fcd1dec5a"]);

    let moves = "'e4 e5 Nf3 Nc6 Bb5'";
    assert_eq!(
        sandbox.json(&format!("lookup --ply 5 --moves {moves} --dir crowded"))["weight"],
        "6"
    );
    fs::remove_file(sandbox.path("crowded/ply-05/shard-00007.ups")).unwrap();
    sandbox.text("verify --repair --dir crowded");
    sandbox.text("build --ply 6 --dir crowded");
    let verified = sandbox.json("verify --dir crowded");
    assert_eq!([5, 6].map(|ply| digits(&verified["plies"][ply]["digest"])), START_DIGESTS[5..]);
}

fn a_stopped_census_ends_as_a_new_one_does(format: u32) {
    let sandbox = with_fixtures(format);
    let resumed = sandbox.json("census --ply 4 --dir stopped-census");
    let anew = sandbox.json("census --ply 4 --dir planned");
    assert_eq!(resumed["plies"], anew["plies"]);
    assert_eq!(resumed["plies"][4]["diagrams"], 16_400);
}

fn stopped_checks_go_on(format: u32) {
    let sandbox = with_fixtures(format);
    let checked = sandbox.json("check certificate.json --share 1 --seed 1 --dir stopped-check");
    assert_eq!(checked["ok"], true);
    assert_eq!(digest(&sandbox, "stopped-verify", 4), ENDING_DIGESTS[0]);
}

fn a_stopped_count_of_few_men_ends_as_a_new_one_does(format: u32) {
    let sandbox = with_fixtures(format);
    let resumed = sandbox.json("perft --from-ply 2 --depth 20 --dir stopped-few-men");
    let anew = sandbox.json(&format!("build --ply 22 --keep last --dir anew {KINGS}"));
    assert_eq!(resumed["nodes"], anew["plies"][22]["paths"]);
}

fn a_count_with_a_certificate_is_not_made_again(format: u32) {
    let sandbox = with_fixtures(format);
    let count = sandbox.json("perft --from-ply 2 --depth 3 --certificate new.json --dir certified");
    assert_eq!((&count["nodes"], &count["cached"]), (&json!("674624"), &json!(true)));
}

fn an_audit_asks_no_engine_what_it_knows(format: u32) {
    let sandbox = with_fixtures(format);
    write_scoring_engine(&sandbox, &[("*", 900)]);
    let audit = "book audit --book book.txt --engine 'sh engine.sh' --depth 9";
    let score =
        |dir: &str| sandbox.json(&format!("{audit} --dir {dir}"))["exits"][0]["score_cp"].clone();
    assert_eq!([score("audited"), score("anew")], [20, 900]);
}

/// Release 2 exits with 4 on a manifest of a version above 2.
#[test]
fn a_store_that_has_grown_is_marked_as_format_3() {
    let sandbox = with_fixtures(2);
    let version = || {
        sandbox.read("start/manifest.json").parse::<serde_json::Value>().unwrap()["version"].clone()
    };
    sandbox.text("verify --deep --dir start");
    assert_eq!(version(), 2);
    sandbox.text("build --ply 4 --dir start");
    assert_eq!(version(), 3);
}

#[test]
fn plies_without_weights_open_resume_and_grow() {
    let sandbox = with_fixtures(3);
    for (dir, ply, unique) in [("no-weights", 5, 822_518), ("stopped-no-weights", 4, 16_978)] {
        let built = sandbox.json(&format!("build --ply {ply} --no-weights --dir {dir}"));
        assert_eq!(built["plies"][ply]["unique"], unique);
        assert_eq!(sandbox.json(&format!("verify --dir {dir}"))["ok"], true);
    }
}

#[test]
fn plies_that_are_only_counted_resume_and_can_be_stored() {
    let sandbox = with_fixtures(3);
    let whole = sandbox.json("build --ply 5 --dir planned");
    for dir in ["stopped-two-plies", "half-counted-two-plies", "some-shards"] {
        let built = sandbox.json(&format!("build --ply 5 --count-only --skip-parent --dir {dir}"));
        for (ply, total) in [(4, "unique"), (5, "unique"), (5, "paths")] {
            assert_eq!(built["plies"][ply][total], whole["plies"][ply][total], "{dir}");
        }
    }
    sandbox.text("build --ply 5 --dir counted");
    assert_eq!(digest(&sandbox, "counted", 4), START_DIGESTS[4]);
}

#[test]
fn counts_with_working_plies_resume() {
    let sandbox = with_fixtures(3);
    let count = sandbox.json("perft --from-ply 1 --depth 7 --dir stopped-working");
    assert_eq!(count["nodes"], "3009794393");

    let divide = "perft --from-ply 1 --depth 12 --divide";
    let resumed = sandbox.json(&format!("{divide} --dir stopped-divide"));
    let anew = sandbox.json(&format!("{divide} --dir anew {KINGS}"));
    assert!(resumed["divide"].is_object() || resumed["divide"].is_array());
    assert_eq!(resumed["divide"], anew["divide"]);
}

#[test]
fn a_stopped_recheck_and_a_finished_night_go_on() {
    let sandbox = with_fixtures(3);
    let count = sandbox.json("perft --from-ply 4 --depth 3 --recheck 1 --dir stopped-recheck");
    assert_eq!((&count["nodes"], &count["recheck"]["ok"]), (&json!("3195901860"), &json!(true)));
    assert_eq!(sandbox.json("overnight --ply 2 --depth 2 --dir night")["perft"]["cached"], true);
}

#[test]
fn exports_serve_as_roots() {
    let sandbox = with_fixtures(3);
    for file in ["export.bin", "export.parquet"] {
        let built = sandbox.json(&format!("build --ply 1 --roots {file} --dir from-{file}"));
        assert_eq!(built["plies"][1]["unique"], 5_362);
    }
}
