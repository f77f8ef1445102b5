//! Work units through a shell. `scripts/slurm-test.sh` runs them on a real Slurm.
#![cfg(unix)]

use crate::support::*;

const ODD_DIR: &str = r#"--dir "it's a \"store\" \$HOME""#;

#[test]
fn units_run_twice_at_once_give_the_local_result() {
    let sandbox = Sandbox::new();
    assert!(
        run_plan(&sandbox, &format!("build --ply 5 --keep last {ODD_DIR}"), 99).contains("822,518")
    );
    assert_eq!(
        sandbox.json(&format!("verify --ply 5 {ODD_DIR}"))["plies"][0]["digest"],
        START_DIGESTS[5]
    );
    assert!(
        run_plan(&sandbox, &format!("perft --from-ply 4 --depth 3 {ODD_DIR}"), 99)
            .contains("3195901860")
    );
    assert!(
        !files(&sandbox.path(""))
            .iter()
            .any(|file| file.extension().is_some_and(|it| it == "spill"))
    );
}

#[test]
fn a_local_run_finishes_what_units_began() {
    let sandbox = Sandbox::new();
    run_plan(&sandbox, "build --ply 5", 5);
    let phases = sandbox.json("status")["unfinished"][0]["phases"].take();
    assert_eq!((&phases[0]["done"], &phases[1]["done"]), (&phases[0]["units"], &0.into()));
    sandbox.text("build --ply 5");
    assert_eq!(sandbox.json("verify --ply 5")["plies"][0]["digest"], START_DIGESTS[5]);
}

#[test]
fn the_dry_run_is_a_script_that_does_the_job() {
    let sandbox = Sandbox::new();
    let script = sandbox.text(&format!("cluster submit --dry-run --tasks 1 --sbatch '--time=5 -p x' build --ply 4 --mem 64M {ODD_DIR}"));
    assert!(
        script.contains("--mem=64M --cpus-per-task=1")
            && script.contains("--time=5 -p x --dependency=afterok"),
        "{script}"
    );
    let run =
        sandbox.shell(&format!("sbatch() {{ SLURM_ARRAY_TASK_ID=0 sh >&2; echo 1; }}\n{script}"));
    assert_eq!(run.code, 0, "{run:?}");
    assert_eq!(sandbox.json(&format!("stats --ply 4 {ODD_DIR}"))["plies"][0]["unique"], 72_078);
}

#[test]
fn machines_without_the_disk_send_results_that_are_checked() {
    let sandbox = Sandbox::new();
    let count = "--from-ply 3 --depth 3 --standalone";
    sandbox.text("build --ply 3 --shards 4");
    sandbox.text(&format!("cluster unit --phase prepare perft {count}"));
    for (task, machine) in [("0/2", "a"), ("1/2", "b"), ("0/4", "c")] {
        for file in sandbox.text(&format!("cluster files --task {task} {count}")).lines() {
            let copy = sandbox.path(&format!("{machine}/{file}"));
            std::fs::create_dir_all(copy.parent().unwrap()).unwrap();
            std::fs::copy(sandbox.path(&format!("uniqpos-data/{file}")), copy).unwrap();
        }
        sandbox.text(&format!(
            "cluster unit --phase count --task {task} --out {machine}-out perft {count} --dir {machine}"
        ));
    }
    sandbox.fails(&format!("cluster sum a-out {count}"), 1, "missing");
    sandbox.text("perft --from-ply 3 --depth 1");
    sandbox.fails(
        &format!("cluster sum a-out b-out uniqpos-data/perft-3+1 {count}"),
        4,
        "another count",
    );

    let honest = sandbox.read("c-out/unit-0000000.json");
    let body = honest
        .split_once("\"body\":")
        .unwrap()
        .1
        .trim_end()
        .strip_suffix('}')
        .unwrap()
        .replace("[\"", "[\"1");
    let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(body.as_bytes(), 1);
    sandbox.write("wrong.json", format!(r#"{{"uniqpos":"perft subtotal","version":1,"checksum":"{checksum:016x}","body":{body}}}"#));
    sandbox.fails(&format!("cluster sum a-out b-out wrong.json {count}"), 1, "disagree");

    let sum = sandbox.json(&format!("cluster sum a-out b-out c-out {count}"));
    assert_eq!((&sum["nodes"], &sum["duplicates"]), (&"119060324".into(), &serde_json::json!([0])));
}

#[test]
fn a_problem_splits_at_its_first_moves() {
    let sandbox = Sandbox::new();
    let job = "solve --mate 2 --fen 'kbK5/pp6/1P6/8/8/8/8/R7 w - -'";
    run_plan(&sandbox, job, 99);
    assert_eq!(
        sandbox.json(&format!("cluster unit --phase finish {job}"))["keys"],
        serde_json::json!(["a1a6"])
    );
}
