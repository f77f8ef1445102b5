//! Files as people really download, save and type them. They are in `tests/inputs`.

use std::io::Write;

use serde_json::json;

use crate::support::*;

const GAME: &str = "[Result \"1-0\"]\n\n1. e4 e5 2. Nf3 1-0\n\n";

#[test]
fn scoresheet_marks_lose_no_game_and_split_none() {
    let sandbox = Sandbox::with_inputs();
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
    let sandbox = Sandbox::with_inputs();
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
    sandbox.fails(command, 1, "--chess960");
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
fn an_archive_that_is_cut_short_gives_its_whole_games_only_on_request() {
    let sandbox = Sandbox::new();
    let mut rng = fastrand::Rng::with_seed(1);
    let games: String =
        (0..20_000).map(|_| format!("[Site \"{}\"]\n{GAME}", rng.u64(..))).collect();
    let packed = zstd::encode_all(games.as_bytes(), 1).unwrap();
    sandbox.write("games.zst", &packed[..packed.len() / 2]);
    sandbox.fails("book build games.zst --out book.txt", 2, "cut short");
    assert!(!sandbox.path("book.txt").exists());
    let run = sandbox.run("book build games.zst --out book.txt --lenient --json");
    assert!(run.code == 0 && run.err.contains("cut short"), "{run:?}");
    assert!(run.json()["used"].as_u64() > Some(5000) && run.json()["skipped"] == 0);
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
fn a_merged_book_keeps_the_limit_that_learning_uses() {
    let sandbox = Sandbox::new();
    sandbox.write("games.pgn", GAME);
    sandbox.text("book build games.pgn --out all.txt");
    sandbox.text("book build games.pgn --out short.txt --max-ply 1");
    sandbox.text("book merge all.txt short.txt --out both.txt");
    assert!(sandbox.read("both.txt").contains("max-ply 1\n"));
}

#[test]
fn counts_beside_a_fen_are_read_or_refused() {
    let sandbox = Sandbox::with_inputs();
    assert_eq!(
        sandbox.json("build --roots weights.epd --ply 0 --dir a")["plies"][0]["paths"],
        "12"
    );
    assert_eq!(
        sandbox.json("build --roots comment-after-fen.epd --ply 0 --dir b")["plies"][0]["unique"],
        2
    );
    let first = &sandbox.json("book probe --book header-only-fen.txt")["moves"][0];
    assert_eq!([&first["white"], &first["black"], &first["draws"]], [10, 20, 30]);
    let ply = &sandbox.json("build --ply 0 --roots occurrences.csv --dir c")["plies"][0];
    assert_eq!((&ply["unique"], &ply["paths"]), (&json!(2), &json!("5")));
    sandbox.write("seen.csv", sandbox.read("occurrences.csv").replace("occurrences", "seen"));
    sandbox.fails("build --ply 0 --roots seen.csv --dir d", 2, "may be a weight");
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
    let sandbox = Sandbox::with_inputs();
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
    let sandbox = Sandbox::with_inputs();
    let wrong = sandbox.run("solve wrong-key.epd");
    assert!(
        wrong.code == 1 && wrong.out.contains("Key: Ra6") && wrong.out.contains("1 failed"),
        "{wrong:?}"
    );
    let odd = sandbox.run("solve odd-lengths.epd --time 1 --json").json();
    assert_eq!((&odd["solved"], odd["problems"].as_array().unwrap().len()), (&4.into(), 5));
    assert_eq!(sandbox.json("solve problem.pgn")["solved"], 1);
}

#[cfg(unix)]
#[test]
fn an_overnight_run_refuses_another_root_and_logs_its_true_exit() {
    let sandbox = Sandbox::new();
    let night = |flags: &str| {
        sandbox.run(&format!("overnight --dir night --ply 3 --depth 2 --json {flags}"))
    };
    for _ in 0..2 {
        assert_eq!(night("--keep last").json()["perft"]["nodes"], "4865609");
    }
    assert_eq!(night(KINGS).code, 2);
    assert!(sandbox.read("night/overnight.log").ends_with("ended with exit 2\n"));
}

#[test]
fn published_suites_games_and_problems_are_read() {
    let sandbox = Sandbox::with_inputs();
    for (suite, passed) in [
        ("depth-nodes.csv", 2),
        ("bare-depths.epd", 3),
        ("suite.json", 2),
        ("named-columns.csv", 4),
    ] {
        assert_eq!(sandbox.json(&format!("suite {suite}"))["passed"], passed, "{suite}");
    }
    for (games, positions) in [
        ("move-zero.pgn", 5),
        ("forum-wrapper.pgn", 5),
        ("cp1252-names.pgn --player Bäcker", 3),
        ("worded-time.pgn --time-control rapid", 3),
    ] {
        let json = sandbox.json(&format!("book build {games} --out book.txt"));
        assert_eq!([&json["used"], &json["positions"]], [1, positions], "{games}");
    }
    sandbox.write("odd.pgn", sandbox.read("worded-time.pgn").replace("3 min. + 2 s.", "quick"));
    let odd = sandbox.json("book build odd.pgn --time-control rapid --out book.txt");
    assert_eq!(odd["skipped_by_reason"], json!({"unreadable_time_control": 1}));

    sandbox.write("terse.epd", "kbK5/pp6/1P6/8/8/8/8/R7 w - - bm Ra6 dm 2");
    for (problem, solution) in [
        ("short-forsyth.inp", "Ra8#"),
        ("german.inp", "Ra8#"),
        ("post-key.inp", "1...Kb8 2.Rh8#"),
        ("terse.epd", "Key: Ra6"),
    ] {
        assert!(sandbox.text(&format!("solve {problem}")).contains(solution), "{problem}");
    }
    let fen = sandbox.read("three-fields.fen");
    assert_eq!(sandbox.json(&format!("perft --depth 2 --fen '{fen}'"))["nodes"], "284");
    sandbox.fails("perft --depth 2 --fen '8/2k5/8/3pP3/8/8/5K2/8 w -'", 2, "en passant");
}

#[cfg(unix)]
#[test]
fn our_exports_feed_suites_and_engines_count_in_their_own_words() {
    let sandbox = Sandbox::with_inputs();
    sandbox.text("build --ply 3");
    for name in ["some.epd", "some.csv"] {
        sandbox.text(&format!("export --ply 3 --where weight=2 --sample 2 --out {name}"));
        let suite = format!("suite {name} --max-depth 2 --engine \"'{PROGRAM}' uci\"");
        assert_eq!(sandbox.json(&suite)["passed"], 4, "{name}");
    }
    assert_eq!(sandbox.json("suite move-nodes.epd --engine 'sh move-nodes.sh'")["passed"], 1);
    let run = sandbox.run("suite numbered-divide.epd --engine 'sh numbered-divide.sh'");
    assert!(run.code == 1 && run.out.contains("misses the legal move e1g1"), "{run:?}");
}

fn gzip(bytes: &[u8], level: u32) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(level));
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

fn tar(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_ustar();
    header.set_size(bytes.len() as u64);
    archive.append_data(&mut header, name, bytes).unwrap();
    archive.into_inner().unwrap()
}

#[test]
fn archives_may_be_padded_and_nested_and_their_checksums_are_read() {
    let sandbox = Sandbox::new();
    let packed = gzip(GAME.as_bytes(), 6);
    for bytes in [[&packed[..], &[0; 999]].concat(), gzip(&tar("games.pgn.gz", &packed), 6)] {
        sandbox.write("games", bytes);
        assert_eq!(sandbox.json("book build games --out book.txt")["positions"], 4);
    }
    let mut roots = gzip(&tar("roots.csv", b"4k3/8/8/8/8/8/8/4K3 w - -,54\n"), 0);
    let weight = roots.windows(3).position(|text| text == b",54").unwrap();
    roots[weight + 1] ^= 1;
    sandbox.write("roots.tar.gz", roots);
    sandbox.fails("build --ply 0 --roots roots.tar.gz", 2, "checksum");
}

#[test]
fn parquet_may_hold_plain_bytes_and_its_pages_are_held_to_the_cap() {
    use parquet::data_type::{ByteArray, ByteArrayType};
    let sandbox = Sandbox::new();
    let schema = "message roots { REQUIRED BYTE_ARRAY fen; }";
    let schema = parquet::schema::parser::parse_message_type(schema).unwrap();
    let one_page = parquet::file::properties::WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_compression(parquet::basic::Compression::SNAPPY)
        .set_data_page_size_limit(1 << 30)
        .set_data_page_row_count_limit(1 << 30);
    let mut file = parquet::file::writer::SerializedFileWriter::new(
        Vec::new(),
        schema.into(),
        one_page.build().into(),
    )
    .unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let fens =
        vec![ByteArray::from(format!("4k3/8/8/8/8/8/8/4K3 w - -{:400}", "").as_str()); 10_000];
    column.typed::<ByteArrayType>().write_batch(&fens, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    sandbox.write("roots.parquet", file.into_inner().unwrap());
    sandbox.fails("build --ply 0 --roots roots.parquet --mem 32M", 2, "raise --mem");
    assert_eq!(sandbox.json("build --ply 0 --roots roots.parquet")["plies"][0]["paths"], "10000");
}

/// PyArrow wrote both files, with either version of pages.
#[test]
fn parquet_may_be_packed_with_brotli() {
    let sandbox = Sandbox::with_inputs();
    for version in [1, 2] {
        let flags = format!("--roots brotli-{version}.parquet --dir {version}");
        assert_eq!(sandbox.json(&format!("build --ply 0 {flags}"))["plies"][0]["paths"], "250");
    }
}
