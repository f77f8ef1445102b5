//! Counts and lookups for users' own positions, and roots that are given by their moves.

use serde_json::json;

use crate::support::*;

const AFTER_E4: &str = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1";

#[test]
fn a_count_is_that_of_the_positions_which_an_export_writes() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 5");
    for condition in
        ["on=Ne5", "not castling=k", "on=Qh5 or check, moves<20", "not new", "formation=e5"]
    {
        let counted = sandbox.json(&format!("export --ply 5 --count --where '{condition}'"));
        let written = sandbox.json(&format!("export --ply 5 --out some.epd --where '{condition}'"));
        assert_eq!(counted, json!({"positions": written["positions"], "paths": written["paths"]}));
        assert_ne!(counted["positions"], 0, "{condition}");
    }
    assert_eq!(sandbox.json("export --ply 5 --count --where mate")["paths"], "347");
    assert_eq!(sandbox.json("export --ply 5 --count")["positions"], 822_518);
    sandbox.fails("export --ply 5 --count --where 'check or'", 2, "is not understood");
    sandbox.fails("export --ply 5 --columns board", 2, "only Parquet");
}

#[test]
fn each_position_of_a_file_is_counted_and_looked_up_in_order() {
    let sandbox = Sandbox::new();
    sandbox.write("lines.txt", "e4\nNf3 Nf6 Ng1 Ng8\ne4 e5 Nf3 Nc6 Bb5 a6\ne2e4\n");
    let counts = sandbox.json("perft --depth 5 --each lines.txt")["counts"].clone();
    assert_eq!(counts[1]["nodes"], json!(["20", "400", "8902", "197281", "4865609"]));
    assert_eq!((&counts[0]["fen"], &counts[0]), (&json!(AFTER_E4), &counts[3]));
    sandbox.write("suite.epd", sandbox.text("perft --depth 3 --each lines.txt"));
    assert_eq!(sandbox.json("suite suite.epd")["passed"], 12);

    sandbox.text("build --ply 5");
    let found = sandbox.json("lookup --each suite.epd")["positions"].clone();
    assert_eq!(found[1]["weights"], json!(["1", "0", "0", "0", "16", "0"]));
    let first_plies = [0, 1, 2].map(|row| found[row]["first_ply"].as_u64());
    assert_eq!(first_plies, [Some(1), Some(0), None]);
    let alone = sandbox.json("lookup --ply 5 --moves e4");
    assert_eq!(found[0]["weights"][5], alone["weight"]);

    sandbox.write("bad.txt", "e4\nd4 Ke7\n");
    sandbox.fails("perft --depth 1 --each bad.txt", 2, "bad.txt:2");
}

#[test]
fn games_lines_and_tables_give_the_roots_at_their_ends() {
    let sandbox = Sandbox::new();
    let roots = |name: &str, text: &str| {
        sandbox.write(name, text);
        sandbox.text(&format!("build --ply 0 --roots {name} --dir {name}.store"));
        let mut lines = Vec::from_iter(
            sandbox.text(&format!("export --ply 0 --dir {name}.store")).lines().map(String::from),
        );
        lines.sort();
        lines
    };
    let sicilian = "rnbqkbnr/pp1ppppp/8/2p5/4P3/5N2/PPPP1PPP/RNBQKB1R b KQkq -";
    let expected = roots("plain", &format!("{AFTER_E4}\n{sicilian} weight 2;\n"));
    for (name, text) in [
        (
            "games",
            "[Event \"A\"]\n\n1. e4 1-0\n\n[Event \"B\"]\n\n1. e4 (1. d4) c5\n2. Nf3 *\n\n1. Nf3 c5 2. e4 *\n",
        ),
        ("wrapped", "1. e4 *\n\n1. e4 c5\n2. Nf3 *\n\n1. Nf3 c5 2.\ne4 *\n"),
        ("numbered", "# Openings\n1. e4\n1.e4 c5 2.Nf3 1/2-1/2\n1. Nf3 c5 2. e4\n"),
        ("uci", "e2e4\nposition startpos moves e2e4 c7c5 g1f3\ng1f3,c7c5,e2e4\n"),
        (
            "tabs",
            "eco\tname\tpgn\nB00\tKing's Pawn\t1. e4\nB27\tSicilian, open\t1. e4 c5 2. Nf3\nA04\tRéti\t1. Nf3 c5 2. e4\n",
        ),
        (
            "weighed",
            "Our openings,,\nname,moves,count\n\"King, pawn\",e4,1\nSicilian,e4 c5 Nf3,2\n",
        ),
        ("both", &format!("fen,moves,weight\n{AFTER_E4},e4,1\n{AFTER_E4},c5 Nf3,2\n")),
    ] {
        assert_eq!(roots(name, text), expected, "{name}");
    }
    sandbox.write("total.csv", "name,moves,count\nKing,e4,2\nTotal,,2\n");
    sandbox.fails("build --ply 0 --roots total.csv", 2, "total.csv:3");
}
