//! The certificates of plies, and the second method.

use serde_json::{Value, json};

use crate::support::*;

fn certificate(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read(name)).unwrap()
}

#[test]
fn a_certificate_depends_only_on_the_root_and_the_ply() {
    let sandbox = Sandbox::new();
    let built = sandbox.json("build --ply 6 --certificate first.json");
    assert_eq!(built["certificate"]["agrees_with_published"], true);
    let first = certificate(&sandbox, "first.json");
    let totals = ["unique", "once", "diagrams", "diagrams_once"].map(|key| &first[key]);
    assert_eq!(totals, [9_417_681, 311_642, 9_260_610, 298_821]);

    sandbox.text("build --ply 7 --count-only --no-weights --keep last --dir finished");
    for flags in [
        "--no-weights --count-only --mem 32M --dir a",
        "--count-only --skip-parent --threads 1 --shards 5 --dir b",
        "--no-weights --dir finished",
    ] {
        sandbox.text(&format!("build --ply 6 --certificate other.json {flags}"));
        assert!(sandbox.read("first.json") == sandbox.read("other.json"), "{flags}");
    }
    assert_eq!(sandbox.json("status --dir finished")["state"], "idle");
    for _ in 0..2 {
        sandbox.text("build --ply 6 --certificate packed.json.zst");
    }
    assert_eq!(
        sandbox.json("diff first.json packed.json.zst"),
        json!({"same": true, "formations": []})
    );
}

#[test]
fn a_certificate_needs_one_root_and_a_name_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.fails("build --ply 1 --start all --certificate a.json", 2, "one root");
    sandbox.write("mine.json", "{}");
    sandbox.fails("build --ply 1 --certificate mine.json", 2, "--force");
    sandbox.text("perft --depth 2 --certificate count.json");
    sandbox.fails("build --ply 1 --certificate count.json", 2, "--force");
    assert!(!sandbox.path("uniqpos-data").exists());

    sandbox.text("build --ply 0 --certificate ply.json");
    assert_eq!(certificate(&sandbox, "ply.json")["formations"], json!({"none": [1, 1, 1, 1]}));
    sandbox.fails("diff ply.json count.json", 2, "the other of a count");
    sandbox.fails("check ply.json --class 3", 2, "certificate of a count");
    sandbox.fails("check count.json --formation e4", 2, "certificate of a ply");
    sandbox.write("twice.json", sandbox.read("ply.json").replace("]}", r#"],"None":[0,0,0,0]}"#));
    sandbox.fails("check twice.json", 2, "twice");
}

#[test]
fn the_second_method_needs_no_store() {
    let sandbox = Sandbox::new();
    let whole = sandbox.json("recount --ply 6 --mem 32M");
    assert_eq!([&whole["unique"], &whole["once"]], [9_417_681, 311_642]);
    let rows = table(include_str!("../../data/formations.tsv"));
    let [ply, formation, unique] = rows[1][..] else { panic!("{rows:?}") };
    let found = sandbox.json(&format!("recount --ply {ply} --formation '{formation}'"));
    assert_eq!(digits(&found["unique"]), unique);
    sandbox.fails("recount --ply 4 --formation 'e2 d4'", 2, "home rank");
    sandbox.fails("recount --ply 4 --formation e9", 2, "no formation");
    assert_eq!(files(&sandbox.path("")).len(), 0);
}

#[test]
fn check_and_diff_say_no_to_each_kind_of_wrong_certificate() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("build --ply 4 --count-only --certificate right.json {KIWIPETE}"));
    let right = certificate(&sandbox, "right.json");
    let names: Vec<&String> = right["formations"].as_object().unwrap().keys().collect();
    let wrong = |change: &dyn Fn(&mut Value)| {
        let mut wrong = right.clone();
        change(&mut wrong);
        sandbox.write("wrong.json", wrong.to_string());
    };
    let says_no = |line: &str, key: &str, expected: Value| {
        let run = sandbox.run(&format!("{line} --json"));
        assert_eq!((run.code, &run.json()[key]), (1, &expected), "{line}");
    };

    // Two errors that cancel.
    wrong(&|it| {
        for figure in [0, 2] {
            nudge(&mut it["formations"][names[0]][figure], 1);
            nudge(&mut it["formations"][names[1]][figure], -1);
        }
    });
    says_no("diff right.json wrong.json", "formations", json!(names[..2]));
    says_no(&format!("check wrong.json --formation '{}'", names[0]), "disagree", json!(names[..1]));
    says_no(
        &format!("check wrong.json --formation '{}'", names[2]),
        "disagreed_earlier",
        json!(names[..1]),
    );
    sandbox.fails("report --format text --certificate wrong.json", 1, "second method");

    // A formation is missing, and the totals hide it.
    wrong(&|it| {
        let lost = it["formations"].as_object_mut().unwrap().remove(names[3]).unwrap();
        for (index, key) in ["unique", "once", "diagrams", "diagrams_once"].into_iter().enumerate()
        {
            nudge(&mut it[key], -lost[index].as_i64().unwrap());
        }
    });
    says_no("check wrong.json --share 100%", "disagree", json!([names[3]]));
    wrong(&|it| nudge(&mut it["diagrams"], 1));
    says_no("check wrong.json", "adds_up", json!(false));

    // None of that was the store's fault.
    let checked = sandbox.json("check right.json --share 10%");
    assert!((0.1..1.0).contains(&checked["share_of_total"].as_f64().unwrap()), "{checked}");
    assert_ne!(checked["seed"], sandbox.json("check right.json")["seed"]);
    assert!(sandbox.text("report --format text").contains("or 100.00%. All agree"));
}

#[test]
fn reports_and_nights_take_certificates() {
    let sandbox = Sandbox::new();
    let night = sandbox.json("overnight --ply 5 --count-only --no-weights --certificate five.json");
    assert_eq!(
        (&night["check"]["ok"], &night["certificate"]["diagrams"]),
        (&json!(true), &json!(815_677))
    );
    assert_eq!(
        sandbox.text("report --format bfile --column diagrams"),
        "0 1\n1 20\n2 400\n3 5362\n4 71852\n5 815677\n"
    );
    sandbox.text("report --out page.html");
    assert!(sandbox.read("page.html").contains("Ply 5: the second method has recounted"));
    let alone = sandbox.text("report --format text --certificate five.json --dir none");
    assert!(alone.contains("815,677 *") && alone.contains("has not been checked"), "{alone}");
    let (claim, command) = alone.rsplit_once(" positions:\n  uniqpos ").unwrap();
    let claimed = claim.rsplit_once(' ').unwrap().1.replace(',', "");
    assert_eq!(sandbox.json(command.trim_end())["unique"].to_string(), claimed);
    sandbox.fails("overnight --ply 5 --depth 2 --count-only", 2, "leave out");
}
