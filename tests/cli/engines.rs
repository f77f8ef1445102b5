//! Suites, UCI, and checking other engines.

use crate::support::*;

const SUITE: &str = "\u{feff}# a suite\r\nrnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1; D1 20; D3 8902\0\r\n\r\n\
                     bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf - 2 9 ;D1 21 ;D5 8146062\n";

#[test]
fn a_suite_counts_pairs_and_names_bad_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("good.epd", SUITE);
    assert_eq!(sandbox.json("suite good.epd")["passed"], 4);
    assert_eq!(sandbox.json("suite good.epd --max-depth 3")["passed"], 3);
    let run = sandbox.feed("suite - --json", &SUITE.replace("8902", "8903"));
    assert_eq!((run.code, &run.json()["failures"][0]["line"]), (1, &2.into()));
    sandbox.write("bad.epd", SUITE.replace("D1 21", "D1 many"));
    sandbox.fails("suite bad.epd", 2, "bad.epd:4");
}

#[test]
fn uci_counts_and_mates() {
    let input = "uci\nisready\nposition startpos moves e2e4\ngo perft 2\nposition fen 8/8 w\ngo perft 1\n\
                 setoption name UCI_Chess960 value true\nposition fen 4k3/8/8/8/8/8/8/4K2R w K - 0 1\ngo perft 1\n\
                 position fen kbK5/pp6/1P6/8/8/8/8/R7 w - -\ngo mate 2\nposition startpos\ngo mate 30\nstop\nquit\n";
    let out = Sandbox::new().feed("uci", input).out;
    let mut rest = out.as_str();
    for expected in [
        "uciok",
        "readyok",
        "Nodes searched: 600",
        "bad FEN",
        "refused",
        "e1h1: 1",
        "score mate 2",
        "bestmove a1a6",
        "bestmove ",
    ] {
        rest = rest.split_once(expected).unwrap_or_else(|| panic!("no {expected} in {out}")).1;
    }
}

#[cfg(unix)]
#[test]
fn a_planted_fault_is_found_and_a_hang_or_death_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("start.epd", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - ;D3 8902");
    // Ourselves, but blind to Qh5 after 1.e4 e5, with the totals to match.
    let faulty = r#"while read -r line; do case $line in
        uci) echo uciok;; isready) echo readyok;; position*) position=$line;;
        go*) printf '%s\n%s\n' "$position" "$line" | "$UNIQPOS" uci | case $position in
            *"e2e4 e7e5") sed '/d1h5/d; s/ 29$/ 28/';;
            *e2e4) sed 's/e7e5: 29/e7e5: 28/; s/ 600$/ 599/';;
            *) sed 's/e2e4: 600/e2e4: 599/; s/8902/8901/';; esac;; esac; done"#;
    sandbox.write("faulty.sh", faulty);
    sandbox.write("hangs.sh", "while read -r line; do :; done");
    assert_eq!(sandbox.json(&format!("suite start.epd --engine \"'{PROGRAM}' uci\""))["passed"], 1);

    let fault = sandbox.run("suite start.epd --engine 'sh faulty.sh' --json").json()["failures"][0]
        ["fault"]
        .take();
    assert_eq!(fault["moves"], serde_json::json!(["e2e4", "e7e5"]));
    assert_eq!(fault["description"], "the engine misses the legal move d1h5");
    assert!(
        sandbox.run("suite start.epd --engine 'sh hangs.sh' --timeout 0.2").out.contains("hangs")
    );
    assert!(sandbox.run("suite start.epd --engine false").out.contains("died"));
}

#[test]
fn every_go_ends_in_a_legal_move() {
    for go in ["depth 2", "nodes 100", "movetime 20", "wtime 500 btime 500", "infinite", "mate 30"]
    {
        let out = Sandbox::new()
            .feed("uci", &format!("position startpos\ngo {go} searchmoves h2h3\n"))
            .out;
        assert!(out.trim_end().ends_with("bestmove h2h3"), "{go}: {out}");
    }
}
