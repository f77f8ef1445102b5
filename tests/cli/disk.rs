//! Limits on disk and on open files.

use crate::support::*;

#[test]
fn a_dry_run_estimates_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let unique = sandbox.json("build --ply 8 --dry-run")["plies"][8]["unique"].as_f64().unwrap();
    assert!((0.7..1.4).contains(&(unique / 988_187_354.0)), "{unique}");
    let cramped = sandbox.json("build --ply 10 --dry-run --max-disk 1G");
    assert_eq!((&cramped["fits"], &cramped["plies"][10]["passes"]), (&false.into(), &1.into()));
    assert_eq!(files(&sandbox.path("")).len(), 0);
}

#[test]
fn a_dry_run_plans_for_a_larger_machine() {
    let sandbox = Sandbox::new();
    let machine = "--dry-run --mem 128G --threads 128";
    let plan = sandbox.json(&format!("perft --from-ply 13 --depth 3 {machine} --max-disk 100T"));
    assert_eq!((&plan["fits"], &plan["fits_max_disk"]), (&false.into(), &true.into()));
    assert!(plan["plies"][13]["bytes"].as_u64().unwrap() > 1 << 40);
    assert!(plan["count"]["passes"].as_u64().unwrap() > 1);
    assert!(plan["plies"][13]["shards"].as_u64().unwrap() > 1 << 16);
    let cramped = sandbox.json(&format!("perft --from-ply 13 --depth 3 {machine} --max-disk 1T"));
    assert_eq!(cramped["fits_max_disk"], false);
    let unstored = sandbox.json(&format!("perft --from-ply 12 --depth 4 {machine} --max-disk 20T"));
    assert_eq!(
        (&unstored["fits_max_disk"], &unstored["assumes_max_disk"]),
        (&true.into(), &true.into())
    );
}

#[test]
fn a_dry_run_of_a_part_merges_only_that_part() {
    let sandbox = Sandbox::new();
    for from_ply in [6, 7] {
        let seconds = |flags: &str| {
            let count = format!("perft --from-ply {from_ply} --depth {}", 10 - from_ply);
            sandbox.json(&format!("{count} {flags} --dry-run"))["count"]["seconds"]
                .as_f64()
                .unwrap()
        };
        assert!(seconds("--part 3/16") < seconds("") / 5.0, "from ply {from_ply}");
    }
}

#[test]
fn a_dry_run_of_a_part_counts_the_time_to_read_a_stored_parent() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 5");
    let seconds = |flags: &str| {
        let plan = sandbox.json(&format!("build --ply 6 --count-only {flags} --dry-run"));
        plan["plies"][6]["seconds"].as_f64().unwrap()
    };
    assert!(seconds("--part 3/1000") > seconds("") / 100.0);
}

#[test]
fn counted_and_dropped_plies_keep_their_statistics_and_can_be_stored_again() {
    let sandbox = Sandbox::new();
    let built = sandbox.json("build --ply 5 --count-only --keep last --tmp spill");
    let stored = [0, 1, 2, 3, 4, 5].map(|ply| built["plies"][ply]["bytes"] != 0);
    assert_eq!(
        (stored, &built["plies"][5]["unique"]),
        ([true, false, false, false, true, false], &822_518.into())
    );
    assert_eq!(files(&sandbox.path("spill")).len(), 0);
    sandbox.fails("export --ply 5", 2, "only the statistics");
    assert_eq!(sandbox.json("perft --from-ply 2 --depth 2")["nodes"], "197281");
    sandbox.text("build --ply 5");
    assert_eq!(sandbox.json("verify --ply 5")["plies"][0]["digest"], START_DIGESTS[5]);
}

#[test]
fn a_disk_limit_that_cannot_hold_is_refused_early() {
    let sandbox = Sandbox::new();
    sandbox.fails("build --ply 6 --max-disk 600K", 3, "--count-only");
    assert!(!sandbox.path("uniqpos-data/ply-06").exists());
    assert_eq!(
        sandbox.json("build --ply 6 --count-only --max-disk 3M")["plies"][6]["unique"],
        9_417_681
    );
}

#[cfg(unix)]
#[test]
fn two_thousand_shards_need_few_descriptors() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 3");
    let run = sandbox.shell("ulimit -n 32 && \"$UNIQPOS\" build --ply 4 --shards 2000 --threads 4 -q >&2 && \"$UNIQPOS\" verify --json");
    assert_eq!(run.json()["plies"][4]["digest"], START_DIGESTS[4]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_is_exit_3_and_the_build_resumes() {
    let sandbox = Sandbox::new();
    let run = sandbox.shell("ulimit -f 16 && \"$UNIQPOS\" build --ply 5");
    assert!(run.code == 3 && run.err.contains("make room"), "{run:?}");
    assert_eq!(sandbox.json("build --ply 5")["plies"][5]["unique"], 822_518);
}

/// The bytes below a folder whose files come and go.
fn bytes_below(path: &std::path::Path) -> u64 {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_below(&entry.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

#[cfg(unix)]
#[test]
fn every_command_that_spills_stays_within_the_limit() {
    const LIMIT: u64 = 400 << 10;
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    sandbox.text("build --ply 4 --shards 3 --dir other");
    let roots = sandbox.text("export --ply 4 --format csv");
    sandbox.write("roots.csv", &roots);
    let rows = || roots.lines().skip(1).take(20_000);
    sandbox.write("book.txt", rows().map(|row| format!("{row},0,1\n")).collect::<String>());
    let game = |row: &str| format!("[FEN \"{}\"]\n\n1-0\n\n", row.split(',').next().unwrap());
    sandbox.write("games.pgn", rows().map(game).collect::<String>());
    let sample = "export --ply 4 --sample 60000";

    for (line, code) in [
        ("perft --fen '4k3/8/8/8/8/8/8/R3K2N w - -' --depth 20", 3),
        (&format!("{sample} --out sample.epd"), 0),
        ("book build games.pgn --unique-games --out new.txt", 3),
        ("book merge book.txt --out new.txt", 3),
        ("book convert book.txt --out new.bin", 3),
        (&format!("book audit --book book.txt {MOCK}"), 3),
        ("build --ply 0 --dir t/piped --roots /dev/stdin", 3),
        ("stats --ply 4 --diagrams", 0),
        ("diff uniqpos-data other", 0),
        ("census --ply 4 --dir t/census", 0),
    ] {
        let flags = format!("--max-disk {LIMIT} --tmp t/spill --mem 32M --quiet");
        let mut command = sandbox.program("sh");
        command.args(["-c", &format!("cat roots.csv | $UNIQPOS {line} {flags}")]);
        let mut child = command.spawn().unwrap();
        let mut peak = 0;
        while child.try_wait().unwrap().is_none() {
            peak = peak.max(bytes_below(&sandbox.path("t")));
        }
        let ended = child.wait_with_output().unwrap();
        assert!(peak <= LIMIT && ended.status.code() == Some(code), "{line}: {peak}, {ended:?}");
    }
    assert!(sandbox.read("sample.epd") == sandbox.text(sample));
}

#[test]
fn once_a_job_fits_a_disk_limit_it_fits_every_larger_one() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (job, expected) in [
        ("build --ply 5", "822518"),
        ("build --ply 6 --no-weights --count-only --keep last", "9417681"),
        ("build --ply 5 --count-only --certificate out.json", "815677"),
        ("build --ply 6 --count-only --part 1/3 --out out.json", "diagrams"),
        ("perft --depth 7", "3195901860"),
        ("perft --from-ply 3 --depth 4", "3195901860"),
        ("perft --from-ply 2 --depth 5 --part 1/3 --out out.json", "nodes"),
    ] {
        let mut fits_from = None;
        let mut limit = 20_000;
        while limit < 3_000_000 {
            let run = Sandbox::new().run(&format!("{job} --max-disk {limit} --json"));
            if run.code == 0 && run.out.contains(expected) {
                fits_from.get_or_insert(limit);
            } else {
                assert!(run.code == 3 && fits_from.is_none(), "{job} in {limit}: {run:?}");
                // The advice must be one that can be followed.
                assert!(
                    job == "build --ply 5" || !run.err.contains("--count-only"),
                    "{job}: {run:?}"
                );
            }
            limit += limit / 8 + rng.u64(..limit / 4);
        }
        assert!(fits_from > Some(20_000), "{job}");
    }
}

#[test]
fn a_count_has_no_more_subtotals_than_the_disk_has_room_for() {
    // Without a limit, the subtotals of these threads take more than the largest of these.
    for limit in ["300K", "500K", "700K"] {
        let line = format!("perft --from-ply 4 --depth 4 --threads 16 --max-disk {limit}");
        assert_eq!(Sandbox::new().json(&line)["nodes"], "84998978956");
    }
    let plan = "perft --from-ply 5 --depth 3 --threads 64 --max-disk 4M --dry-run";
    assert_eq!(Sandbox::new().json(plan)["fits"], true);
}

#[test]
fn a_count_that_overflows_leaves_no_working_plies() {
    let sandbox = Sandbox::new();
    sandbox.fails(&format!("perft --from-ply 1 --depth 60 --tmp spill {KINGS}"), 3, "2^128");
    assert_eq!(files(&sandbox.path("spill")).len(), 0);
}

#[test]
fn a_number_of_shards_that_would_take_far_longer_is_refused_at_once() {
    let sandbox = Sandbox::new();
    sandbox.fails("build --ply 6 --mem 32M --shards 4096", 2, "many times as long");
    sandbox.fails("build --ply 7 --mem 32M --shards 1", 2, "many times as long");
    assert_eq!(files(&sandbox.path("")).len(), 0);
}
