//! A ply that is counted from the ply two before it.

use serde_json::Value;

use crate::support::*;

const COUNT: &str = "build --ply 6 --count-only";

#[track_caller]
fn assert_ply_6_without_its_parent(built: &Value) {
    let [parent, ply] = [5, 6].map(|ply| &built["plies"][ply]);
    assert_eq!((&parent["unique"], &parent["stored"]), (&822_518.into(), &false.into()));
    assert_eq!((&ply["unique"], &ply["once"]), (&9_417_681.into(), &311_642.into()));
}

#[test]
fn the_parent_is_never_stored_with_weights_or_without() {
    for flags in ["", "--no-weights"] {
        let built = Sandbox::new().json(&format!("{COUNT} --skip-parent {flags}"));
        assert_ply_6_without_its_parent(&built);
    }
}

#[test]
fn a_short_disk_takes_passes() {
    let sandbox = Sandbox::new();
    let built = sandbox.json(&format!("{COUNT} --skip-parent --shards 32 --max-disk 2M"));
    assert_ply_6_without_its_parent(&built);
    assert!(built["plies"][6]["passes"].as_u64().unwrap() > 1);
}

#[cfg(unix)]
#[test]
fn units_do_it_all_or_leave_the_rest_to_a_local_run() {
    for phases in [12, 13, 14, 15, 16, 17, 18, 99] {
        let sandbox = Sandbox::new();
        run_plan(&sandbox, &format!("{COUNT} --skip-parent"), phases);
        if phases == 99 {
            assert_ply_6_without_its_parent(&sandbox.json("stats"));
        }
        assert_ply_6_without_its_parent(&sandbox.json(&format!("{COUNT} --skip-parent")));
    }
}
