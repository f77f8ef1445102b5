//! Lookup, export, roots files and the report.

use std::collections::BTreeSet;

use crate::support::*;

/// Byrne's riddles, by the commands that the manual gives.
#[test]
fn byrnes_riddles() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 6");
    let found = sandbox.text("export --ply 5 --where weight=87");
    assert_eq!(found.lines().count(), 2);
    for epd in found.lines() {
        let lines =
            sandbox.json(&format!("lookup --ply 5 --lines 100 --fen '{epd}'"))["lines"].take();
        assert_eq!(
            BTreeSet::from_iter(lines.as_array().unwrap().iter().map(ToString::to_string)).len(),
            87
        );
    }

    assert!(
        (0..6).all(|ply| sandbox.run(&format!("export --ply {ply} --where ep-denied")).code == 1)
    );
    let denied = sandbox.text("export --ply 6 --where ep-denied --sample 1");
    let lines =
        sandbox.json(&format!("lookup --ply 6 --lines 100 --fen '{}'", denied.trim()))["lines"]
            .take();
    let is_double_step = |uci: &[u8]| uci[0] == uci[2] && (uci[1], uci[3]) == (b'7', b'5');
    assert!(
        lines
            .as_array()
            .unwrap()
            .iter()
            .any(|line| is_double_step(line[5].as_str().unwrap().as_bytes()))
    );
}

#[test]
fn an_absent_position_has_weight_zero() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 2");
    let run = sandbox.run("lookup --ply 2 --moves 'e4 e5 d4 d5' --json");
    assert_eq!((run.code, &run.json()["weight"]), (1, &"0".into()));
}

#[test]
fn samples_and_tops_do_not_depend_on_the_shards() {
    let sandbox = Sandbox::new();
    let draws = [1, 7].map(|shards| {
        sandbox.text(&format!("build --ply 4 --shards {shards} --dir k{shards}"));
        let draw =
            |flags| sandbox.text(&format!("export --ply 4 --format csv --dir k{shards} {flags}"));
        let top =
            sandbox.json(&format!("stats --ply 4 --top 5 --dir k{shards}"))["plies"][0]["top"]
                .to_string();
        // The second sample is too large to sort within 32M.
        [
            draw("--sample 5000 --seed 1"),
            draw("--sample 40000 --seed 1 --mem 32M"),
            draw("--sample 5000 --seed 1 --by-weight"),
            top,
        ]
    });
    assert!(draws[0] == draws[1] && draws[0][1].starts_with(&draws[0][0]));
    let by_weight = "export --ply 4 --dir k1 --sample 40000 --by-weight --threads 2 --mem";
    assert!(sandbox.text(&format!("{by_weight} 32M")) == sandbox.text(&format!("{by_weight} 1G")));
    assert_eq!(BTreeSet::from_iter(draws[0][1].lines()).len(), 40_001);
    let weight = |csv: &str| {
        csv.lines()
            .skip(1)
            .map(|line| line.rsplit(',').next().unwrap().parse::<u32>().unwrap())
            .sum::<u32>()
    };
    assert!(weight(&draws[0][2]) > weight(&draws[0][0]) * 11 / 10);
}

#[test]
fn filters_and_splits() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    let paths = |conditions: &str| {
        sandbox.run(&format!("export --ply 4 --out x.epd --json --where '{conditions}'")).json()["paths"].take()
    };
    assert_eq!(
        ["mate", "check", "check, not mate", "stalemate"].map(paths),
        ["8", "469", "461", "0"]
    );
    let with_capture: u64 = digits(&paths("men<32 and weight>0")).parse().unwrap();
    let without: u64 = digits(&paths("men=32")).parse().unwrap();
    // The published 1,576 are the captures at the last ply alone.
    assert!(with_capture > 1576 && with_capture + without == 197_281);
    assert_eq!(paths("material=KQRRBBNNPPPPPPPPvKQRRBBNNPPPPPPPP"), paths("men=32"));
    sandbox.fails("export --ply 4 --where pretty", 2, "pretty");
    assert_eq!(
        sandbox.json("export --ply 3 --split 2000 --out unit.csv")["files"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(
        [1, 2].map(|n| sandbox.read(&format!("unit-0000{n}.csv")).lines().count()),
        [2001, 1363]
    );
}

#[test]
fn every_export_reads_back_with_its_weights_uncut() {
    let sandbox = Sandbox::new();
    sandbox.text(&format!("build --ply 28 {KINGS}"));
    for (ply, digest) in
        [(14, "ba25cb0d3c4b47a6"), (16, "3a0ca39cd6d8cf42"), (28, "1e741646ad7140f5")]
    {
        for format in ["epd", "csv", "bin", "parquet"] {
            sandbox.text(&format!("export --ply {ply} --format {format} --out roots"));
            let dir = format!("--dir {format}{ply}");
            let built = sandbox.json(&format!("build --ply 0 --roots roots {dir}"));
            assert_eq!(
                built["plies"][0]["paths"],
                sandbox.json(&format!("stats --ply {ply}"))["plies"][0]["paths"]
            );
            assert_eq!(
                sandbox.json(&format!("verify {dir}"))["plies"][0]["digest"],
                digest,
                "{format}"
            );
        }
    }
}

#[test]
fn roots_come_in_many_spellings_and_both_colours() {
    let white = "4k3/8/8/8/8/8/4P3/4K3 w - -";
    let black = "4k3/8/8/8/8/8/4P3/4K3 b - -";
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for bytes in [
        format!("{white}\n{white} 0 1\r\n\n# note\n{black} id \"a;b\"; weight 1000;\0\n")
            .into_bytes(),
        format!("\u{feff}My roots\n\nWeight;FEN\r2;\"{white} 0 1\"\r1 000;{black}\r;\r")
            .into_bytes(),
        format!("{white} 0 1 2\n{black} 1000").into_bytes(),
        utf16(format!("\u{feff}fen,weight\n{white},2.0\n{black},\"1,000\"\n")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("roots", &bytes);
        assert_eq!(
            sandbox.json("build --ply 1 --roots roots")["plies"][1]["paths"],
            (2 * 6 + 1000 * 5).to_string()
        );
    }
    let sandbox = Sandbox::new();
    sandbox.write("roots.csv", format!("fen,weight\n{white},1\n{black},1.5\n"));
    sandbox.fails("build --ply 1 --roots roots.csv", 2, "roots.csv:3");
}

#[test]
fn the_report_is_one_page_that_loads_nothing() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 4");
    sandbox.text("report --out page.html");
    let page = sandbox.read("page.html");
    assert!(
        page.contains("72,078")
            && page.contains("16 ways")
            && !page.contains("http")
            && !page.contains("<script")
    );
    assert!(sandbox.text("completions bash").contains("--from-ply"));
}
