//! Parts of a ply or of a count, from machines that share nothing.

use serde_json::json;

use crate::support::*;

const MACHINES: [&str; 3] =
    ["--mem 32M --dir a", "--threads 1 --dir b", "--threads 3 --tmp t --dir c"];

fn run_parts(sandbox: &Sandbox, jobs: &[&str], parts: usize) {
    let _ = std::fs::remove_dir_all(sandbox.path("parts"));
    std::fs::create_dir(sandbox.path("parts")).unwrap();
    for part in 0..parts {
        let job = jobs[part % jobs.len()];
        let machine = MACHINES[part % MACHINES.len()];
        sandbox.text(&format!("{job} {machine} --part {part}/{parts} --out parts/{part}.json"));
    }
}

#[test]
fn the_parts_of_a_ply_give_its_certificate() {
    for (root, ply, parts) in [("", 6, 7), (KIWIPETE, 4, 5), (KINGS, 7, 4), ("", 1, 30), ("", 0, 2)]
    {
        let sandbox = Sandbox::new();
        let job = format!("build --ply {ply} --count-only {root}");
        run_parts(&sandbox, &[&job, &format!("{job} --skip-parent --keep last")], parts);
        sandbox.text("cluster sum parts --certificate sum.json");
        sandbox.text(&format!("{job} --certificate whole.json"));
        assert!(sandbox.read("sum.json") == sandbox.read("whole.json"), "{job}");
        assert_eq!(sandbox.json("status --dir a")["state"], "idle");
    }
}

#[test]
fn the_parts_of_a_count_give_its_certificate_from_any_ply() {
    let sandbox = Sandbox::new();
    let splits = [
        "--from-ply 5 --depth 2",
        "--depth 7",
        "--from-ply 4 --depth 3",
        "--from-ply 3 --depth 4 --standalone",
    ];
    let jobs = splits.map(|split| format!("perft {split}"));
    run_parts(&sandbox, &jobs.each_ref().map(String::as_str), 5);
    assert_eq!(sandbox.json("cluster sum parts --certificate sum.json")["nodes"], "3195901860");
    sandbox.text("perft --depth 7 --certificate whole.json");
    assert!(sandbox.read("sum.json") == sandbox.read("whole.json"));
    assert_eq!(sandbox.json("status --dir a")["counts"], json!([]));

    run_parts(&sandbox, &["perft --from-ply 2 --depth 3 --breakdown"], 3);
    assert_eq!(sandbox.json("cluster sum parts")["breakdown"]["mates"], "347");
    for (split, nodes) in [("--from-ply 3 --depth 1", "197281"), ("--from-ply 3 --depth 0", "8902")]
    {
        run_parts(&sandbox, &[&format!("perft {split}")], 2);
        assert_eq!(sandbox.json("cluster sum parts")["nodes"], nodes);
    }
    let sandbox = Sandbox::new();
    run_parts(&sandbox, &["perft --from-ply 1 --depth 2 --start all"], 3);
    assert_eq!(
        sandbox.json("cluster sum parts")["nodes"],
        sandbox.json("perft --depth 3 --start all")["nodes"]
    );
}

#[test]
fn a_sum_refuses_gaps_conflicts_and_foreign_files() {
    let sandbox = Sandbox::new();
    let job = "build --ply 4 --count-only";
    run_parts(&sandbox, &[job], 3);
    sandbox.fails("cluster sum parts/0.json parts/2.json", 1, "missing, among them [1]");
    assert_eq!(sandbox.json("cluster sum parts parts/1.json")["duplicates"], json!([1]));

    sandbox.write("copy.json", sandbox.read("parts/0.json"));
    sandbox.falsify("copy.json", |part| nudge(&mut part["formations"]["none"][1], 1));
    sandbox.fails("cluster sum parts copy.json", 1, "disagree on part 0");
    sandbox.falsify("copy.json", |part| part["range"]["end"]["mover"] = "1".into());
    sandbox.fails("cluster sum copy.json parts/1.json parts/2.json", 1, "does not meet");
    for other in [
        "build --ply 3 --count-only --part 0/3",
        "perft --depth 4 --part 0/3",
        &format!("{job} --part 0/2"),
        &format!("{job} --part 0/3 --moves e4 --dir e4"),
    ] {
        sandbox.text(&format!("{other} --out other.json --force"));
        sandbox.fails("cluster sum parts other.json", 4, "leave one out");
    }
    sandbox.write("cut.json", &sandbox.read("parts/0.json")[..99]);
    sandbox.fails("cluster sum parts cut.json", 4, "no part");

    assert_eq!(sandbox.json(&format!("{job} --part 1/3 --out parts/1.json"))["cached"], true);
    sandbox.fails(&format!("{job} --part 2/3 --out parts/1.json"), 2, "--force");
    sandbox.fails("build --ply 4 --part 0/3 --out new.json", 2, "--count-only");
}
