//! Kills, signals, and second writers.
#![cfg(unix)]

use std::process::Child;
use std::time::Duration;

use crate::support::*;

#[cfg(target_os = "linux")]
#[test]
fn killed_runs_resume_to_the_right_result() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut kills = 0;
    for job in ["build --ply 6", "perft --from-ply 5 --depth 3"] {
        for attempt in 1.. {
            let flags =
                rng.choice(["--mem 32M", "--mem 48M --threads 1", "--mem 1G --threads 3"]).unwrap();
            // The first kill comes at once, and each later one after more system calls.
            let last_call = rng.usize(..20 * attempt * attempt * attempt);
            let mut calls = 0..last_call;
            let command = sandbox.command(&format!("{job} {flags} --quiet"));
            match crate::kill::kill_when(command, || calls.next().is_none()) {
                None => kills += 1,
                Some(0) => break,
                Some(code) => panic!("{job} gave exit {code}"),
            }
        }
    }
    assert!(kills >= 2);
    assert_eq!(sandbox.json("perft --from-ply 5 --depth 3")["nodes"], "84998978956");
    assert_eq!(sandbox.json("verify --ply 6")["plies"][0]["digest"], START_DIGESTS[6]);
    let left = files(&sandbox.path("uniqpos-data"));
    assert!(
        !left.iter().any(|file| file.extension().is_some_and(|it| it == "draft" || it == "spill")),
        "{left:?}"
    );
}

/// A count that would take days, once it is under way.
fn endless(sandbox: &Sandbox) -> Child {
    let child =
        sandbox.command("perft --from-ply 2 --depth 11 --standalone --threads 1").spawn().unwrap();
    while !sandbox.path("uniqpos-data/perft-2+11-standalone/plan.json").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

#[test]
fn a_run_keeps_out_writers_admits_readers_and_stops_on_a_signal() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let sandbox = Sandbox::new();
        let mut child = endless(&sandbox);
        let second = sandbox.run("build --ply 3");
        let stats = sandbox.run("stats");
        let status = sandbox.run("status --json");
        sandbox.shell(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().code(), Some(code));

        assert!(second.code == 3 && second.err.contains(&child.id().to_string()), "{second:?}");
        assert_eq!((stats.code, &status.json()["state"]), (0, &"running".into()));
        let status = sandbox.json("status");
        assert_eq!((&status["state"], &status["job"]), (&"stopped".into(), &"perft(13)".into()));
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    let run = sandbox.shell("\"$UNIQPOS\" export --ply 4 | head -1");
    assert_eq!((run.out.lines().count(), run.err.as_str()), (1, ""));
}
