//! The caps on memory and disk, and signals.

use crate::support::*;

#[test]
fn a_disk_limit_makes_more_passes() {
    let passes_within = |limit: &str| {
        let build = format!("build --ply 7 --count-only --threads 1 --mem 32M --max-disk {limit}");
        let last = &Sandbox::new().json(&build)["plies"][7];
        assert_eq!(last["unique"], 96_400_068);
        last["passes"].as_u64().unwrap()
    };
    assert_eq!(passes_within("1G"), 1);
    assert!(passes_within("6M") > 1);
}

#[test]
fn many_threads_do_not_break_a_disk_limit() {
    let built = Sandbox::new().json("build --ply 6 --threads 16 --mem 128M --max-disk 5M");
    assert_eq!(built["plies"][6]["unique"], 9_417_681);
}

#[test]
fn bare_kings_count_deep_at_once() {
    let json = Sandbox::new().json(&format!("perft --from-ply 2 --depth 30 {KINGS}"));
    assert_eq!(json["nodes"], "288560929542256803639943104");
}

/// The exit code, and the most resident memory in KiB.
#[cfg(target_os = "linux")]
fn watch(sandbox: &Sandbox, line: &str) -> (i32, u64) {
    use std::process::Stdio;
    let mut child =
        sandbox.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let figure =
            status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next());
        peak = peak.max(figure.map_or(0, |kib| kib.parse().unwrap()));
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    (child.wait().unwrap().code().unwrap(), peak)
}

#[cfg(target_os = "linux")]
#[test]
fn the_least_memory_cap_holds() {
    expect_cap_to_hold(32);
}

#[cfg(target_os = "linux")]
#[test]
fn a_memory_cap_that_just_feeds_two_workers_holds() {
    expect_cap_to_hold(37);
}

#[cfg(target_os = "linux")]
fn expect_cap_to_hold(mib: u64) {
    let sandbox = Sandbox::new();
    let wrong_counts: String = (0..10).map(|nodes| format!(" ;D1 {}", 100 + nodes)).collect();
    sandbox.write("suite.epd", format!("4k3/8/8/8/8/8/8/4K3 w - -{wrong_counts}\n").repeat(8000));
    sandbox.write("mates.epd", "k7/8/1K6/8/8/8/8/7R w - - dm 1;\n".repeat(20_000));
    for (line, code) in [
        ("build --ply 6 --shards 1", 0),
        ("perft --from-ply 5 --depth 3", 0),
        ("verify --deep --ply 5", 0),
        ("export --ply 6 --sample 30000", 0),
        ("suite suite.epd --json", 1),
        ("solve mates.epd --json", 0),
    ] {
        let (exit, peak) = watch(&sandbox, &format!("{line} --mem {mib}M --threads 2"));
        assert!(exit == code && (1..=mib << 10).contains(&peak), "{line}: exit {exit}, {peak} KiB");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_lower_limit_of_the_system_is_named() {
    let run = Sandbox::new()
        .shell("ulimit -v 60000 && \"$UNIQPOS\" solve --mate 30 --threads 1 --mem 4G --time 20");
    assert!(run.code == 3 && run.err.contains("ulimit -v"), "{run:?}");
}

#[cfg(unix)]
#[test]
fn a_hangup_leaves_no_scratch_folder() {
    use std::os::unix::process::CommandExt;
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("perft --depth 12 --mem 32M");
    // SAFETY: `signal` is safe between fork and exec. It undoes a `nohup` around the tests.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = command.spawn().unwrap();
    let entries = || std::fs::read_dir(sandbox.path("")).unwrap().count();
    while entries() == 0 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    sandbox.shell(&format!("kill -HUP {}", child.id()));
    assert_eq!((child.wait().unwrap().code(), entries()), (Some(129), 0));
}
