//! A damaged store gives exit 4 or the right answer, and can be repaired.

use std::fs;

use crate::support::*;

const COMMANDS: [&str; 7] = [
    "verify --deep",
    "perft --from-ply 3 --depth 1",
    "perft --from-ply 3 --depth 1 --recheck 1 --seed 1",
    "export --ply 3",
    "lookup --ply 3 --moves 'e4 e5 Nf3'",
    "stats --ply 3 --top 2",
    "status",
];

fn small_store(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("build --ply 3 --shards 3 {flags}"));
    sandbox.text("perft --from-ply 3 --depth 1");
    sandbox
}

#[test]
fn a_thousand_corruptions_give_exit_4_or_the_right_answer() {
    let sandbox = small_store("");
    let other = small_store("--moves d4");
    let mut rng = fastrand::Rng::with_seed(1);
    let right = COMMANDS.map(|command| sandbox.text(command));
    let [ours, foreign] = [&sandbox, &other].map(|it| files(&it.path("uniqpos-data")));
    let saved: Vec<_> = ours.iter().map(|file| (file, fs::read(file).unwrap())).collect();
    let mut refused = 0;
    for round in 0..1000 {
        let (file, mut bytes) = saved[rng.usize(..saved.len())].clone();
        let at = rng.usize(..bytes.len());
        let (partner, partners) = &saved[rng.usize(..saved.len())];
        match rng.u8(..8) {
            0..3 => bytes[at] ^= 1 << rng.u8(..8),
            3 => bytes.truncate(at),
            4 => {
                bytes = fs::read(&foreign[ours.iter().position(|it| it == file).unwrap()]).unwrap()
            }
            5 => fs::write(partner, std::mem::replace(&mut bytes, partners.clone())).unwrap(),
            6 => bytes.insert(at, rng.u8(..)),
            _ => bytes.clear(),
        }
        if bytes.is_empty() { fs::remove_file(file) } else { fs::write(file, bytes) }.unwrap();

        for which in [0, 1 + round % (COMMANDS.len() - 1)] {
            let run = sandbox.run(COMMANDS[which]);
            let named = run.code == 4
                && run.err.contains("uniqpos-data/")
                && ["uniqpos verify --repair", "again with --fresh"]
                    .iter()
                    .any(|remedy| run.err.contains(remedy));
            // Without its result or plan, a count is rightly shown as unfinished.
            let right = run.code == 0 && (run.out == right[which] || COMMANDS[which] == "status");
            assert!(named || right, "round {round}, {file:?}, {}: {run:?}", COMMANDS[which]);
            refused += usize::from(named && which == 0);
        }
        saved.iter().for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
    }
    assert!(refused > 800, "{refused}");
}

#[test]
fn repair_restores_any_file_and_leaves_strays_alone() {
    for flags in ["", "--keep last"] {
        let sandbox = small_store(flags);
        let strays = [
            "uniqpos-data/notes.txt",
            "uniqpos-data/ply-02/shard-old.ups",
            "uniqpos-data/ply-03/x.draft",
        ];
        let victims = files(&sandbox.path("uniqpos-data"));
        strays.iter().for_each(|name| sandbox.write(name, "mine"));
        for file in victims.iter().filter(|file| !file.ends_with("lock")) {
            fs::write(file, "somebody's own").unwrap();
            assert_eq!(sandbox.run("verify").code, 4, "{file:?}");
            let report = sandbox.json("verify --repair --deep");
            assert_eq!(
                (&report["ok"], &report["plies"][3]["digest"]),
                (&true.into(), &START_DIGESTS[3].into()),
                "{file:?}"
            );
            assert_eq!(sandbox.json("perft --from-ply 3 --depth 1")["nodes"], "197281");
            assert_eq!(
                fs::read(format!("{}.set-aside-1", file.display())).unwrap(),
                b"somebody's own"
            );
        }
        strays.iter().for_each(|name| assert_eq!(sandbox.read(name), "mine"));
    }
}

#[test]
fn repair_rebuilds_only_the_damaged_shard() {
    let sandbox = small_store("");
    let [sound, lost] =
        [0, 1].map(|shard| sandbox.path(&format!("uniqpos-data/ply-03/shard-0000{shard}.ups")));
    let written = sound.metadata().unwrap().modified().unwrap();
    let bytes = fs::read(&lost).unwrap();
    fs::remove_file(&lost).unwrap();
    assert_eq!(sandbox.json("verify --repair")["repaired"].as_array().unwrap().len(), 1);
    assert_eq!(
        (sound.metadata().unwrap().modified().unwrap(), fs::read(&lost).unwrap()),
        (written, bytes)
    );
}

#[test]
fn a_newer_store_is_refused_and_not_repaired() {
    let sandbox = small_store("");
    let checksum = xxhash_rust::xxh3::xxh3_64_with_seed(b"{}", 4);
    let manifest = format!(
        r#"{{"uniqpos":"store manifest","version":4,"checksum":"{checksum:016x}","body":{{}}}}"#
    );
    sandbox.write("uniqpos-data/manifest.json", &manifest);
    ["stats", "build --ply 4", "verify --repair"]
        .iter()
        .for_each(|command| sandbox.fails(command, 4, "newer"));
    assert_eq!(sandbox.read("uniqpos-data/manifest.json"), manifest);
}

#[test]
fn a_newer_shard_is_never_touched() {
    let sandbox = small_store("");
    let path = sandbox.path("uniqpos-data/ply-03/shard-00001.ups");
    let mut bytes = fs::read(&path).unwrap();
    bytes[8] = 9;
    fs::write(&path, &bytes).unwrap();
    sandbox.fails("verify --repair", 4, "newer");
    assert_eq!(fs::read(&path).unwrap(), bytes);
}

#[test]
fn damage_is_exit_4_even_if_nobody_reads_the_output() {
    let sandbox = small_store("");
    fs::remove_file(sandbox.path("uniqpos-data/ply-03/shard-00001.ups")).unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(finish(sandbox.command("verify").stdout(writer), "").code, 4);
}

/// Adds one node to the tally in a sealed file, and makes its checksum true again.
fn add_a_node(path: &std::path::Path) {
    let mut file: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let nodes = &mut file["body"]["tally"][0];
    *nodes = (digits(nodes).parse::<u64>().unwrap() + 1).to_string().into();
    let body = file["body"].to_string();
    let checksum =
        xxhash_rust::xxh3::xxh3_64_with_seed(body.as_bytes(), file["version"].as_u64().unwrap());
    let (kind, version) = (&file["uniqpos"], &file["version"]);
    let head = format!(r#""uniqpos":{kind},"version":{version},"checksum":"{checksum:016x}""#);
    fs::write(path, format!(r#"{{{head},"body":{body}}}"#)).unwrap();
}

#[test]
fn a_recheck_finds_a_wrong_subtotal_under_true_checksums() {
    // From this root, no published count gives the error away.
    let sandbox = small_store("--moves 'a3 h6'");
    let all = files(&sandbox.path("uniqpos-data"));
    for prefix in ["unit-", "result"] {
        let is_wanted = |file: &&std::path::PathBuf| {
            file.file_name().unwrap().to_string_lossy().starts_with(prefix)
        };
        add_a_node(all.iter().find(is_wanted).unwrap());
    }
    sandbox.text("perft --from-ply 3 --depth 1");
    let run = sandbox.run("perft --from-ply 3 --depth 1 --recheck 1 --json");
    assert_eq!((run.code, &run.json()["recheck"]["disagreeing"]), (1, &serde_json::json!([0])));
}
