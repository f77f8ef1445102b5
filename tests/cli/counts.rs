//! Published and independently computed counts.

use crate::support::*;

/// Rows beyond these budgets are left to `scripts/check-roots.sh` and the benchmark.
const MOST_POSITIONS: u64 = 5_000_000;
const MOST_NODES: u64 = 4_000_000_000;

#[test]
fn every_root_gives_its_counts_digest_and_diagrams() {
    let sandbox = Sandbox::new();
    for row in table(include_str!("../../data/roots.tsv")) {
        let [name, fen, ply, unique, paths, once, max_weight, diagrams, digest] = row[..] else {
            panic!()
        };
        if unique.parse::<u64>().unwrap() > MOST_POSITIONS {
            continue;
        }
        let flags = format!("--ply {ply} --dir {name} --mem 32M");
        sandbox.json(&format!("build {flags} --fen '{fen}'"));
        let stats = &sandbox.json(&format!("stats {flags} --diagrams"))["plies"][0];
        let found =
            ["unique", "paths", "once", "max_weight", "diagrams"].map(|key| digits(&stats[key]));
        assert_eq!(found, [unique, paths, once, max_weight, diagrams], "{name}, ply {ply}");
        assert_eq!(
            sandbox.json(&format!("verify {flags}"))["plies"][0]["digest"],
            digest,
            "{name}, ply {ply}"
        );
    }
}

#[test]
fn the_breakdown_is_the_published_one() {
    let sandbox = Sandbox::new();
    let roots = table(include_str!("../../data/roots.tsv"));
    for row in table(include_str!("../../data/breakdown.tsv"))
        .iter()
        .filter(|row| row[2].parse::<u64>().unwrap() < MOST_NODES)
    {
        let fen = roots.iter().find(|root| root[0] == row[0]).unwrap()[1];
        let json = sandbox.json(&format!("perft --depth {} --breakdown --fen '{fen}'", row[1]));
        let keys = [
            "captures",
            "en_passant",
            "castles",
            "promotions",
            "checks",
            "discovered",
            "double",
            "mates",
        ];
        assert_eq!(json["nodes"], row[2]);
        assert_eq!(keys.map(|key| digits(&json["breakdown"][key])), row[3..]);
    }
    assert_eq!(files(&sandbox.path("")).len(), 0, "perft left something behind");
}

#[test]
fn checks_and_mates_are_of_the_published_kinds() {
    let sandbox = Sandbox::new();
    let published = include_str!("../../data/checks.tsv");
    let names = published.lines().find(|line| line.starts_with("depth")).unwrap().split('\t');
    for row in &table(published)[..3] {
        let json = sandbox.json(&format!("perft --depth {} --breakdown", row[0]));
        for (name, count) in names.clone().zip(row).skip(1) {
            assert_eq!(digits(&json["breakdown"][name]), *count, "{name} at depth {}", row[0]);
        }
    }
}

#[test]
fn many_threads_build_the_same_plies() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 6 --threads 64 --mem 512M");
    assert_eq!(
        sandbox.json("verify --ply 6")["plies"].as_array().unwrap().last().unwrap()["digest"],
        START_DIGESTS[6]
    );
}

#[test]
fn every_split_and_path_gives_the_same_perft() {
    let sandbox = Sandbox::new();
    for (from, depth) in [(0, 7), (2, 5), (4, 3), (5, 2)] {
        for (cpu, flags) in [("auto", ""), ("portable", "--standalone --mem 32M")] {
            let line = format!("perft --from-ply {from} --depth {depth} --json {flags}");
            let json = finish(sandbox.command(&line).env("UNIQPOS_CPU", cpu), "").json();
            assert_eq!((&json["depth"], &json["nodes"]), (&7.into(), &"3195901860".into()));
        }
    }
    assert_eq!(sandbox.json("perft --from-ply 5 --depth 0")["nodes"], "4865609");
    assert_eq!(
        sandbox.json("perft --from-ply 4 --depth 1 --breakdown")["breakdown"]["mates"],
        "347"
    );
}

#[test]
fn a_finished_count_is_remembered_and_can_be_checked() {
    let sandbox = Sandbox::new();
    let count = "perft --from-ply 4 --depth 3";
    assert_eq!(sandbox.json(count)["cached"], false);
    assert_eq!(sandbox.json(count)["cached"], true);
    assert_eq!(sandbox.json(&format!("{count} --fresh"))["cached"], false);
    assert_eq!(sandbox.json(&format!("{count} --recheck 25%"))["recheck"]["ok"], true);
}

#[test]
fn divide_has_stockfishs_form() {
    let text = Sandbox::new().text("perft --depth 3 --divide");
    assert!(
        text.contains("\ne2e4: 600\n") && text.ends_with("\n\nNodes searched: 8902\n"),
        "{text}"
    );
}

#[test]
fn a_count_past_128_bits_is_refused_and_harms_nothing() {
    let sandbox = Sandbox::new();
    sandbox.fails(&format!("build --ply 47 {KINGS}"), 3, "2^128");
    sandbox.fails("perft --from-ply 45 --depth 2", 3, "2^128");
    assert_eq!(sandbox.json("verify --deep")["plies"].as_array().unwrap().len(), 47);
}

#[test]
fn plies_after_the_end_of_the_game_are_empty() {
    let sandbox = Sandbox::new();
    let stalemate = "--fen '7k/5Q2/6K1/8/8/8/8/8 b - -'";
    assert_eq!(sandbox.json(&format!("build --ply 3 {stalemate}"))["plies"][3]["paths"], "0");
    assert_eq!(sandbox.json("perft --from-ply 2 --depth 4")["nodes"], "0");
    assert_eq!(sandbox.json(&format!("perft --depth 30 {stalemate}"))["nodes"], "0");
}

#[test]
fn bad_input_is_named() {
    let sandbox = Sandbox::new();
    sandbox.fails(
        "build --ply 2 --fen '4k3/8/8/8/8/8/8/4RK2 w - -'",
        2,
        "waiting side is in check",
    );
    sandbox.fails("build --ply 2 --mem 31M", 2, "32M");
    sandbox.fails("build --ply 2 --mem lots", 2, "512M");
    sandbox.fails("build --ply 2 --threads 0", 2, "threads");
    sandbox.fails("build --ply 2 --shards 0", 2, "--shards");
    sandbox.fails("perft --depth 2 --moves 'e4 e4'", 2, "move 2");
    sandbox.fails("stats", 2, "no store");
    assert!(!sandbox.path("uniqpos-data").exists());
    sandbox.text("build --ply 1");
    sandbox.fails("build --ply 2 --moves e4", 2, "different root");
}

#[test]
fn chess960_starts_go_by_their_numbers() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("perft --start 518 --depth 3")["nodes"], "8902");
    let root = sandbox.json("perft --start 0,959 --depth 1")["root"].take();
    assert_eq!(root, "rkrnnqbb/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w HFca - 0 1");
    assert_eq!(sandbox.json("perft --start all --depth 4")["nodes"], "181106056");
    assert_eq!(sandbox.json("build --start all --ply 1")["plies"][0]["unique"], 960);
    if cfg!(unix) {
        assert!(run_plan(&sandbox, "build --start all --ply 2 --dir shared", 99).contains("960"));
    }
    sandbox.fails("solve --start all --mate 1", 2, "one position");
    sandbox.fails("perft --start 960 --depth 1", 2, "0 to 959");
}

#[test]
fn a_store_of_960_other_roots_is_not_taken_for_all_starts() {
    let sandbox = Sandbox::new();
    sandbox.text("build --start all --ply 1");
    sandbox.text("stats --start all");
    sandbox.text("export --ply 1 --sample 960 --seed 1 --out others.fen");
    assert_eq!(
        sandbox.json("build --roots others.fen --ply 0 --dir others")["plies"][0]["unique"],
        960
    );
    sandbox.fails("stats --start all --dir others", 2, "different root");
}
