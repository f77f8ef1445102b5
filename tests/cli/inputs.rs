//! Files as people really download, save and type them. They are in `tests/inputs`.

use std::io::Write;

use serde_json::json;

use crate::support::*;

const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs");
const GAME: &str = "[Result \"1-0\"]\n\n1. e4 e5 2. Nf3 1-0\n\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in files(INPUTS.as_ref()) {
        std::fs::copy(&file, sandbox.path("").join(file.file_name().unwrap())).unwrap();
    }
    sandbox
}

#[test]
fn scoresheet_marks_lose_no_game_and_split_none() {
    let sandbox = sandbox();
    for (name, games) in [
        ("glued-result", 2),
        ("stray-quote", 1),
        ("tag-on-two-lines", 1),
        ("result-in-variation", 1),
        ("figurines", 1),
        ("spaced-draw", 1),
        ("numeric-moves", 1),
    ] {
        let json = sandbox.json(&format!("book build {name}.pgn --out book.txt"));
        assert_eq!((&json["games"], &json["used"]), (&games.into(), &games.into()), "{name}");
    }
    for name in ["spaced-draw", "numeric-moves"] {
        assert_eq!(sandbox.json(&format!("book build {name}.pgn --out book.txt"))["positions"], 5);
    }
}

#[test]
fn skipped_games_have_their_true_reason() {
    let sandbox = sandbox();
    let forfeits = sandbox.json("book build forfeits.pgn --out book.txt");
    assert_eq!(
        (&forfeits["used"], &forfeits["skipped_by_reason"]),
        (&1.into(), &json!({"no_result": 2}))
    );
    sandbox.fails("book build german-letters.pgn --out book.txt", 1, "English");
    assert_eq!(
        sandbox.json("book build variant-names.pgn --out book.txt --chess960")["skipped"],
        0
    );
    let command = "book build chess960-without-variant.pgn --out book.txt";
    assert!(sandbox.run(command).err.contains("--chess960"));
    assert_eq!(sandbox.json(&format!("{command} --chess960"))["used"], 2);
}

#[test]
fn packed_games_are_read() {
    let sandbox = Sandbox::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(GAME.as_bytes()).unwrap();
    let mut bzip = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    bzip.write_all(GAME.as_bytes()).unwrap();
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("games.pgn", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(GAME.as_bytes()).unwrap();
    let xz = liblzma::encode_all(GAME.as_bytes(), 1).unwrap();
    for bytes in
        [gzip.finish().unwrap(), bzip.finish().unwrap(), zip.finish().unwrap().into_inner(), xz]
    {
        sandbox.write("games", bytes);
        assert_eq!(sandbox.json("book build games --out book.txt")["positions"], 4);
    }
}

#[test]
fn an_archive_that_is_cut_short_gives_its_whole_games() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let games: String =
        (0..20_000).map(|_| format!("[Site \"{}\"]\n{GAME}", rng.u64(..))).collect();
    let packed = zstd::encode_all(games.as_bytes(), 1).unwrap();
    sandbox.write("games.zst", &packed[..packed.len() / 2]);
    let run = sandbox.run("book build games.zst --out book.txt --json");
    assert!(run.code == 0 && run.err.contains("cut short"), "{run:?}");
    assert!(run.json()["used"].as_u64() > Some(5000) && run.json()["skipped"] == 0);
    sandbox.fails("book build games.zst --out book.txt --strict", 2, "cut short");
}

#[test]
fn nothing_empty_replaces_something_good() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", "1. d4 1-0\n\n1. e4 1-0\n");
    sandbox.text("book build games.pgn --out book.bin");
    sandbox.fails("book build games.pgn --out book.bin --min-games 2", 1, "stays");
    assert_eq!(sandbox.path("book.bin").metadata().unwrap().len(), 32);
    sandbox.text("build --ply 1");
    sandbox.text("export --ply 1 --out all.epd");
    sandbox.fails("export --ply 1 --out all.epd --where mate", 1, "stays");
    assert_eq!(sandbox.read("all.epd").lines().count(), 20);
}

#[test]
fn stale_parts_of_a_split_are_named() {
    let sandbox = Sandbox::new();
    sandbox.text("build --ply 1");
    sandbox.text("export --ply 1 --out part.epd --split 5");
    sandbox.fails(
        "export --ply 1 --out part.epd --split 10",
        0,
        "part-00002.epd to part-00003.epd",
    );
}

#[test]
fn a_merged_book_is_as_deep_as_its_deepest_source() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", GAME);
    sandbox.text("book build games.pgn --out all.txt");
    sandbox.text("book build games.pgn --out short.txt --max-ply 1");
    sandbox.text("book merge all.txt short.txt --out both.txt");
    assert!(
        sandbox.read("short.txt").contains("max-ply")
            && !sandbox.read("both.txt").contains("max-ply")
    );
}

#[test]
fn counts_beside_a_fen_are_read_or_refused() {
    let sandbox = sandbox();
    assert_eq!(
        sandbox.json("build --roots weights.epd --ply 0 --dir a")["plies"][0]["paths"],
        "12"
    );
    assert_eq!(
        sandbox.json("build --roots comment-after-fen.epd --ply 0 --dir b")["plies"][0]["unique"],
        2
    );
    let run = sandbox.run("book probe --book header-only-fen.txt --json");
    if run.code == 2 {
        assert!(run.err.contains("header"), "{run:?}");
    } else {
        let first = &run.json()["moves"][0];
        assert_eq!([&first["white"], &first["black"], &first["draws"]], [10, 20, 30]);
    }
}

#[cfg(unix)]
#[test]
fn plain_records_that_look_like_utf_16_are_records() {
    let sandbox = Sandbox::new();
    sandbox.text("build --moves 'e4 a6' --ply 0");
    let pipe =
        "$UNIQPOS export --ply 0 --format bin | $UNIQPOS build --roots - --ply 0 --dir b --json";
    assert_eq!(sandbox.shell(pipe).json()["plies"][0]["unique"], 1);
}

#[test]
fn suites_of_other_layouts_pass_and_a_bad_line_costs_itself() {
    let sandbox = sandbox();
    assert_eq!(sandbox.json("suite commas.epd")["passed"], 5);
    assert_eq!(sandbox.json("suite blocks.epd")["passed"], 4);
    let run = sandbox.run("suite one-bad-line.epd --json");
    assert!(
        run.code == 2 && run.json()["passed"] == 2 && run.err.contains("one-bad-line.epd:"),
        "{run:?}"
    );
}

#[test]
fn collections_are_graded_on_all_that_they_claim() {
    let sandbox = sandbox();
    let wrong = sandbox.run("solve --epd wrong-key.epd");
    assert!(
        wrong.code == 1 && wrong.out.contains("Key: Ra6") && wrong.out.contains("1 failed"),
        "{wrong:?}"
    );
    let odd = sandbox.run("solve --epd odd-lengths.epd --time 1 --json").json();
    assert_eq!((&odd["solved"], odd["problems"].as_array().unwrap().len()), (&4.into(), 5));
    assert_eq!(sandbox.json("solve --epd problem.pgn")["solved"], 1);
}

#[cfg(unix)]
#[test]
fn an_overnight_run_refuses_another_root_and_logs_its_true_exit() {
    let sandbox = Sandbox::new();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/overnight.sh");
    let night = |flags: &str| sandbox.shell(&format!("'{script}' night 3 2 {flags}"));
    for _ in 0..2 {
        assert_eq!(night("--keep last").json()["perft"]["nodes"], "4865609");
    }
    assert_eq!(night(KINGS).code, 2);
    assert!(sandbox.read("night/overnight.log").ends_with("ended with exit 2\n"));
}
