//! A command vouches only for what it has just read or counted, and a disagreement is never forgotten.

use crate::support::*;

const STORE: &str = "uniqpos-data";
const SHARD: &str = "uniqpos-data/ply-05/shard-00000.ups";

#[test]
fn no_command_vouches_for_a_ply_whose_shards_are_gone() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 5");
    std::fs::remove_file(sandbox.path(SHARD)).unwrap();
    for line in [
        "build --ply 5",
        "build --ply 5 --certificate a.json",
        "build --ply 6",
        "stats",
        "verify",
        "report --format text",
        "report --format bfile",
    ] {
        sandbox.fails(line, 4, "shard-00000");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_shard_that_is_damaged_between_two_runs_is_found_before_its_parent_goes() {
    let sandbox = Sandbox::new();
    let line = "build --ply 5 --shards 16 --keep last --threads 1";
    let shard = sandbox.path(SHARD);
    assert_eq!(crate::kill::kill_when(sandbox.command(line), || shard.exists()), None);
    let mut bytes = std::fs::read(&shard).unwrap();
    bytes[20..40].fill(0);
    std::fs::write(&shard, bytes).unwrap();
    sandbox.text(line);
    assert_eq!(sandbox.json("verify")["plies"][5]["digest"], START_DIGESTS[5]);
}

#[test]
fn a_wrong_ply_is_marked_until_it_is_counted_again() {
    let build = "build --ply 4 --moves e4 --count-only";
    let certify = format!("{build} --certificate a.json");
    let wrong_total = |sandbox: &Sandbox| {
        sandbox.falsify(&format!("{STORE}/ply-04/manifest.json"), |ply| {
            nudge(&mut ply["totals"]["once"], 1)
        });
    };
    let wrong_formations = |sandbox: &Sandbox| {
        sandbox.text(&certify);
        sandbox.falsify(&format!("{STORE}/ply-04/formations.json"), |ply| {
            nudge(&mut ply["formations"]["none"][1], 1);
            nudge(&mut ply["formations"]["e5"][1], -1);
        });
        sandbox.text(&certify);
    };
    type Damage<'a> = &'a dyn Fn(&Sandbox);
    let cases: [(Damage, &str); 3] = [
        (&wrong_total, &certify),
        (&wrong_total, "build --ply 4"),
        (&wrong_formations, "check a.json --formation e5"),
    ];
    for (falsify, finder) in cases {
        let sandbox = Sandbox::new();
        let right = sandbox.json(build)["plies"][4]["once"].take();
        falsify(&sandbox);
        assert_eq!(sandbox.run(finder).code, 1, "{finder}");
        for line in [
            "verify",
            "stats",
            "stats --ply 4",
            "report --format text",
            "report --format bfile",
            "diff uniqpos-data uniqpos-data",
        ] {
            sandbox.fails(line, 1, "in doubt");
        }
        assert_eq!(sandbox.json(build)["plies"][4]["once"], right, "{finder}");
        sandbox.text(&certify);
        sandbox.text("check a.json --share 1");
        sandbox.text("verify");
    }
}

#[test]
fn a_wrong_count_is_marked_until_it_is_counted_again() {
    let count = "perft --from-ply 2 --depth 2 --moves e4";
    for finder in [
        format!("{count} --recheck 100%"),
        format!("{count} --fresh"),
        "check a.json --share 1".into(),
    ] {
        let sandbox = Sandbox::new();
        let right = sandbox.json(count)["nodes"].take();
        for file in ["unit-0000000.json", "result.json"] {
            sandbox.falsify(&format!("{STORE}/perft-2+2/{file}"), |it| {
                [0, 9].into_iter().for_each(|index| nudge(&mut it["tally"][index], 1))
            });
        }
        sandbox.text(&format!("{count} --certificate a.json"));
        assert_eq!(sandbox.run(&finder).code, 1, "{finder}");
        for line in ["verify", "report --format text"] {
            sandbox.fails(line, 1, "in doubt");
        }
        let again = sandbox.json(count);
        assert_eq!((&again["nodes"], &again["cached"]), (&right, &false.into()), "{finder}");
        sandbox.text("verify");
    }
}

#[test]
fn verify_says_what_it_could_not_read() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 3 --count-only");
    sandbox.fails("verify --ply 3", 2, "nothing of it could be read");
    assert!(sandbox.text("verify").contains("Nothing could be read of the others"));
    assert!(!sandbox.text("verify --ply 3 --deep").contains("sound"));
}

#[test]
fn a_recheck_without_a_seed_draws_a_new_one() {
    let sandbox = Sandbox::new();
    let seed =
        || sandbox.json("perft --from-ply 2 --depth 2 --recheck 1%")["recheck"]["seed"].take();
    assert_ne!(seed(), seed());
}
