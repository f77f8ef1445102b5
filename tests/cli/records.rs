//! Census, certificates, checks and diffs.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_census_equals_the_published_one_and_reaches_the_report() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 3 --keep last");
    let census = sandbox.json("census --ply 6 --mem 32M");
    for (row, cells) in
        census["plies"].as_array().unwrap().iter().zip(table(include_str!("../../data/census.tsv")))
    {
        let ours = ["ply", "diagrams_once", "diagrams_new", "diagrams_new_once", "mating_games"]
            .map(|key| digits(&row[key]));
        assert_eq!(ours[..], cells[..]);
        assert_eq!(row["agrees_with_published"], true);
    }
    sandbox.text("perft --from-ply 4 --depth 2");
    sandbox.text("report --out page.html --ply 3");
    let page = sandbox.read("page.html");
    for expected in
        [START_DIGESTS[6], "perft(6)<td>119,060,324", "8,708,079", env!("CARGO_PKG_VERSION")]
    {
        assert!(page.contains(expected), "{expected}");
    }
}

#[test]
fn a_certificate_depends_only_on_the_root_and_the_depth() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("perft --depth 5 --certificate a.json {KIWIPETE}"));
    for way in [
        "--from-ply 0 --depth 5",
        "--from-ply 2 --depth 3 --mem 32M",
        "--from-ply 4 --depth 1 --threads 1",
    ] {
        sandbox.text(&format!("perft {way} --certificate b.json {KIWIPETE}"));
        assert!(sandbox.read("a.json") == sandbox.read("b.json"), "{way}");
    }
    assert_eq!(sandbox.json("diff a.json b.json"), json!({"same": true, "classes": []}));
    assert_eq!(sandbox.json("check a.json --share 100%")["checked"], 4096);
    for depth in 0..4 {
        sandbox.text(&format!("perft --depth {depth} --certificate c.json"));
        assert_eq!(sandbox.json("check c.json --share 1")["ok"], true, "depth {depth}");
    }
    sandbox.fails("diff a.json c.json", 2, "different counts");
}

/// The definition of `docs/records.md`, for the start position.
#[test]
fn classes_are_as_documented() {
    let key = |index: u64| {
        let z = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (z ^ z >> 31) % 4096
    };
    assert_eq!(key(0), 0xe220_a839_7b1d_cdaf % 4096);
    let kinds = [3, 1, 2, 4, 5, 2, 1, 3, 0, 0, 0, 0, 0, 0, 0, 0];
    let class = (0..).zip(kinds).fold(0, |class, (square, kind)| class ^ key(64 * kind + square));
    assert_eq!(uniqpos::Certificate::class_of(&uniqpos::Position::START) as u64, class);
}

#[test]
fn check_and_diff_name_two_errors_that_cancel() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("perft --depth 4 --certificate right.json {KIWIPETE}"));
    let mut certificate: Value = serde_json::from_str(&sandbox.read("right.json")).unwrap();
    let used: Vec<usize> =
        (0..4096).filter(|&class| certificate["classes"][class] != "0").take(2).collect();
    for (&class, change) in used.iter().zip([1, -1]) {
        let subtotal = &mut certificate["classes"][class];
        *subtotal = (digits(subtotal).parse::<i64>().unwrap() + change).into();
    }
    sandbox.write("wrong.json", certificate.to_string());

    let by_engine = format!(
        "check wrong.json --class {},{},4095 --engine \"'{PROGRAM}' uci\"",
        used[0], used[1]
    );
    for (line, key) in [
        ("check wrong.json --share 1", "disagree"),
        (&by_engine, "disagree"),
        ("diff right.json wrong.json", "classes"),
    ] {
        let run = sandbox.run(&format!("{line} --json"));
        assert_eq!((run.code, &run.json()[key]), (1, &json!(used)), "{line}");
    }
    certificate["version"] = 2.into();
    sandbox.write("newer.json", certificate.to_string());
    sandbox.fails("check newer.json", 4, "newer");
    sandbox.write("cut.json", &sandbox.read("right.json")[..999]);
    sandbox.fails("check cut.json", 2, "no certificate");
}

#[test]
fn stores_are_compared_position_by_position() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4 --shards 1 --dir a");
    sandbox.text("build --ply 5 --shards 7 --dir b");
    assert_eq!(sandbox.json("diff a b --ply 4")["same"], true);
    let run = sandbox.run("diff a b --json");
    assert_eq!((run.code, &run.json()["same"], &run.json()["ply"]), (1, &json!(false), &json!(5)));

    // The totals are the same, and the weights differ only above 2^64.
    let [one, other] = ["4k3/8/8/8/8/8/8/4K3 w - -", "4k3/8/8/8/8/8/8/4K2R b K -"];
    let wide = (1u128 << 70) + 5;
    sandbox.write("c.csv", format!("{one},5\n{other},{wide}\n"));
    sandbox.write("d.csv", format!("{one},{wide}\n{other},5\n"));
    sandbox.text("build --ply 1 --roots c.csv --dir c");
    sandbox.text("build --ply 1 --roots d.csv --dir d");
    let run = sandbox.run("diff c d --json");
    assert_eq!((run.code, &run.json()["ply"]), (1, &json!(0)));
    let difference = json!({"fen": format!("{one} 0 1"), "a": "5", "b": wide.to_string()});
    assert!(run.json()["differences"].as_array().unwrap().contains(&difference), "{run:?}");
    assert_eq!(sandbox.run("diff c d --ply 1 --limit 3 --json").json()["more"], true);
}

#[cfg(unix)]
#[test]
fn the_new_jobs_run_as_units_and_show_in_status() {
    let sandbox = Sandbox::new();
    assert!(run_plan(&sandbox, "census --ply 5", 99).contains("766,337 ✓"));
    run_plan(&sandbox, "perft --from-ply 4 --depth 3 --certificate shared.json", 99);
    sandbox.text("perft --depth 7 --certificate local.json");
    assert!(sandbox.read("shared.json") == sandbox.read("local.json"));

    for (job, title) in [
        ("check local.json --share 2%", "check of perft(7)"),
        ("verify --deep --ply 5", "verify ply 4"),
    ] {
        run_plan(&sandbox, job, 1);
        assert_eq!(sandbox.json("status")["unfinished"][0]["job"], title);
        run_plan(&sandbox, job, 99);
        assert_eq!(sandbox.json("status")["state"], "idle");
        assert_eq!(sandbox.json(job)["ok"], true);
    }
}

#[cfg(unix)]
#[cfg(target_os = "linux")]
#[test]
fn a_killed_recheck_goes_on_with_its_own_seed() {
    let sandbox = Sandbox::new();
    let line = "perft --from-ply 4 --depth 3 --recheck 100% --threads 1";
    let has_unit = || {
        let folders =
            std::fs::read_dir(sandbox.path("uniqpos-data")).into_iter().flatten().flatten();
        let mut scans = folders.filter(|it| it.file_name().to_string_lossy().starts_with("scan-"));
        scans.find(|it| it.path().join("unit-0000000.json").exists()).map(|it| it.path())
    };
    assert_eq!(crate::kill::kill_when(sandbox.command(line), || has_unit().is_some()), None);
    let folder = has_unit().unwrap();
    let plan: Value =
        serde_json::from_slice(&std::fs::read(folder.join("plan.json")).unwrap()).unwrap();
    assert_eq!(sandbox.json("status")["unfinished"][0]["job"], "recheck of perft(7)");
    let recheck = sandbox.json(line)["recheck"].take();
    assert_eq!((&recheck["ok"], &recheck["seed"]), (&json!(true), &plan["body"]["seed"]));
    assert!(!folder.exists());
}

#[test]
fn overnight_does_it_all_and_a_dry_run_nothing() {
    let sandbox = Sandbox::new();
    let forecast = sandbox.json("perft --from-ply 6 --depth 3 --dry-run");
    assert!(
        forecast["count"]["seconds"].as_f64() > Some(0.1) && !sandbox.path("uniqpos-data").exists()
    );
    let result = sandbox.json("overnight --ply 3 --depth 2 --certificate five.json");
    assert_eq!(
        [
            &result["verify"]["ok"],
            &result["perft"]["recheck"]["ok"],
            &result["perft"]["agrees_with_published"]
        ],
        [true; 3]
    );
    assert!(sandbox.read("five.json").contains("4865609"));
    assert!(sandbox.text("overnight --ply 3 --depth 2").starts_with("perft(5) = 4865609"));
}

#[cfg(unix)]
#[test]
fn an_engine_is_checked_on_bare_fens_by_its_own_command() {
    let sandbox = Sandbox::new();
    let pinned = "7k/8/8/1K1pP2r/8/8/8/8 w - d6 0 1";
    sandbox.write("bare.epd", format!("{pinned}\n"));
    let ourselves =
        format!("suite bare.epd --engine \"'{PROGRAM}' uci\" --perft-command 'perft {{depth}}'");
    assert_eq!(sandbox.json(&ourselves)["passed"], 3);
    sandbox.fails("suite bare.epd", 2, "no counts");

    write_mock_engine(&sandbox, &[("*d6*", "echo e5d6: 1; echo Nodes searched: 9")]);
    let failure =
        sandbox.run(&format!("suite bare.epd {MOCK} --max-depth 1 --json")).json()["failures"][0]
            .take();
    assert_eq!(failure["fault"]["fen"], pinned);
    assert_eq!(failure["fault"]["description"], "the engine plays the illegal move e5d6");
}
