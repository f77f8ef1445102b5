//! Counts that store further plies on their way, and counts that answer more than one question.

use crate::support::*;

const KINGS_32: &str = "288560929542256803639943104";

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_deep_count_leaves_only_its_result_and_can_be_rechecked() {
    let sandbox = Sandbox::new();
    let count = format!("perft --from-ply 1 --depth 31 --tmp elsewhere --max-disk 8M {KINGS}");
    assert_eq!(sandbox.json(&count)["nodes"], KINGS_32);
    assert_eq!(sandbox.json(&format!("{count} --recheck 100%"))["recheck"]["ok"], true);
    assert_eq!(names_in(&sandbox, "elsewhere"), [""; 0]);
    let kept = ["lock", "manifest.json", "perft-1+31", "ply-00", "ply-01"];
    assert_eq!(names_in(&sandbox, "uniqpos-data"), kept);
}

fn working_shards(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let mut found = files(&sandbox.path("uniqpos-data"));
    found.retain(|file| {
        file.to_string_lossy().contains("-plies") && file.extension() == Some("ups".as_ref())
    });
    found
}

#[test]
fn a_stopped_count_keeps_its_working_plies_and_makes_damaged_ones_again() {
    for damages in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.text("cluster unit --phase prepare --task 0/1 perft --from-ply 1 --depth 7");
        let shards = working_shards(&sandbox);
        assert!(
            !shards.is_empty() && shards.iter().all(|it| it.to_string_lossy().contains("ply-05"))
        );
        if damages {
            std::fs::write(&shards[0], "damaged").unwrap();
        }
        let run = sandbox.run("perft --from-ply 1 --depth 7 --json");
        assert_eq!(run.json()["nodes"], "84998978956");
        assert_eq!(run.err.contains("made again"), damages, "{run:?}");
        assert_eq!(working_shards(&sandbox).len(), 0);
    }
}

#[test]
fn a_short_disk_gives_a_shallower_split_and_the_same_count() {
    let run = Sandbox::new().run("perft --depth 7 --max-disk 100K --json");
    assert_eq!(run.json()["nodes"], "3195901860");
    assert!(run.err.contains("the disk is short"), "{run:?}");
}

#[test]
fn a_count_that_would_never_end_within_the_disk_limit_is_refused() {
    let count = "perft --fen '4k3/8/8/8/8/8/8/R3K2N w - -' --from-ply 2 --depth 16 --tmp t";
    Sandbox::new().fails(&format!("{count} --max-disk 200K"), 3, "--max-disk");
}

#[cfg(unix)]
#[test]
fn a_cluster_counts_through_working_plies() {
    let sandbox = Sandbox::new();
    let out = run_plan(&sandbox, &format!("perft --from-ply 2 --depth 30 {KINGS}"), 8);
    assert!(out.contains(KINGS_32), "{out}");
    assert_eq!(working_shards(&sandbox).len(), 0);
}

#[test]
fn asking_for_a_certificate_or_no_longer_asking_counts_nothing_again() {
    let sandbox = Sandbox::new();
    sandbox.text("perft --depth 6 --certificate expected.json");
    for (index, count) in ["--from-ply 4 --depth 2", "--from-ply 1 --depth 5"].iter().enumerate() {
        let certified = format!("--certificate {index}.json");
        for (dir, first, second) in [("a", "", &*certified), ("b", &*certified, "")] {
            assert_eq!(
                sandbox.json(&format!("perft {count} {first} --dir {dir}"))["cached"],
                false
            );
            assert_eq!(
                sandbox.json(&format!("perft {count} {second} --dir {dir}"))["cached"],
                true
            );
            assert_eq!(sandbox.read(&format!("{index}.json")), sandbox.read("expected.json"));
        }
    }
}

#[test]
fn divide_from_a_stored_ply_equals_a_count_after_each_move() {
    let sandbox = Sandbox::new();
    for (from_ply, depth) in [(4, 3), (5, 1), (1, 1)] {
        let count = format!("perft --from-ply {from_ply} --depth {depth} --divide");
        let divided = sandbox.json(&count);
        assert_eq!(divided["divide"].as_object().unwrap().len(), 20);
        for mv in ["a2a3", "e2e4", "g1f3", "h2h4"] {
            let after =
                sandbox.json(&format!("perft --depth {} --moves {mv}", from_ply + depth - 1));
            assert_eq!(divided["divide"][mv], after["nodes"], "{count}: {mv}");
        }
        let again = sandbox.json(&count);
        assert_eq!((&again["cached"], &again["divide"]), (&true.into(), &divided["divide"]));
    }
    assert_eq!(working_shards(&sandbox).len(), 0);
}
