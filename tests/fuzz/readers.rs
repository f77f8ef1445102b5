//! Fuzzes the reader that `READER` names; see `scripts/fuzz.sh`.
#![no_main]

use std::sync::LazyLock;

use uniqpos::fuzzing;

static READER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("READER").as_deref() {
    Ok("fen") => fuzzing::fen,
    Ok("manifest") => fuzzing::manifest,
    Ok("shard") => fuzzing::shard,
    Ok("pgn") => fuzzing::pgn,
    Ok("book") => fuzzing::book,
    Ok("lines") => fuzzing::lines,
    Ok("popeye") => fuzzing::popeye,
    _ => panic!("set READER to fen, manifest, shard, pgn, book, lines or popeye"),
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| READER(data));
