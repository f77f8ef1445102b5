//! Entry points for `tests/fuzz`; compiled only under `--cfg fuzzing`. Where a checksum would
//! stop the fuzzer at the door, the input is sealed first, so that the parsers behind it are met.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use base::codec::{Cursor, Packer};
use base::fs::sealed::{self, Sealed};
use base::job::UnitId;
use base::runtime::Context;
use book::text::{self, Preamble};
use certificates::parts::PartFile;
use certificates::{Certificate, PlyCertificate};
use chess::{Castling, Record, Weighted, fen};
use formats::pgn::{Game, GameBatch, GameFilter, Parser, Splitter};
use formats::popeye::PopeyeReader;
use formats::unpack::Reader;
use formats::{Lines, suite, weights};
use plies::enumerate::ply_files::{PlyPlan, ShardCount};
use plies::perft::Measure;
use plies::perft::counter::Counter;
use plies::perft::files::{CountResult, Subtotal};
use plies::perft::plan::CountPlan;
use serde_json::json;
use solve::problems::{Reading, Terms};
use store::manifest::{PlyManifest, StoreManifest};
use store::shard::{MAGIC, Shard};
use tiles::{AsPositions, Mover, Slice, Totals};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| Context::for_tests(32 << 20, 1));
static FILE: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::temp_dir().join(format!("uniqpos-fuzz-{}", std::process::id())));

/// Whatever is accepted survives a round trip, and has the same perft(2) by two routes.
pub fn fen(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    for castling in [Castling::Standard, Castling::Chess960] {
        let Ok(fen::ParsedFen { position, rest, .. }) = fen::parse(&text, castling) else {
            continue;
        };
        assert_eq!(Record::from(&position).position().unwrap(), position);
        let _ = (position.after(rest), formats::epd::operations(rest).count());
        let mut counter = Counter::new(&CONTEXT, Measure::Nodes, 2);
        counter.add(Weighted { position, weight: 1 }).unwrap();
        let replies: u32 =
            position.raw_moves().into_iter().map(|mv| position.apply(mv).count_moves()).sum();
        assert_eq!(counter.finish().unwrap().nodes(), replies.into());
    }
}

fn seal(kind: &str, version: u32, body: &[u8]) -> Vec<u8> {
    let checksum = xxh3_64_with_seed(body, version.into());
    let head =
        format!(r#"{{"uniqpos":"{kind}","version":{version},"checksum":"{checksum:016x}","body":"#);
    [head.as_bytes(), body, b"}"].concat()
}

fn unseal<T: Sealed>(body: &[u8]) -> Option<T> {
    let _ = sealed::decode::<T>(body, Path::new("raw"));
    sealed::decode(&seal(T::KIND, T::VERSION, body), Path::new("sealed")).ok()
}

/// The body of any sealed file, or a certificate.
pub fn manifest(data: &[u8]) {
    let _ = Certificate::parse(&String::from_utf8_lossy(data));
    let _ = PlyCertificate::parse(&String::from_utf8_lossy(data)).map(|it| it.adds_up());
    let _ = unseal::<PartFile>(data).map(|it| it.formations.total());
    let _ = unseal::<StoreManifest>(data).map(|it| it.root.describe());
    let _ = unseal::<PlyManifest>(data).map(|it| {
        (it.id(), it.bytes(), it.layout.shard_of(&Mover::default(), &Default::default()))
    });
    let _ = unseal::<CountPlan>(data)
        .map(|it| (it.id(), it.shard_of(UnitId(it.units() - 1)), it.depth_left()));
    let _ = (
        unseal::<PlyPlan>(data),
        unseal::<ShardCount>(data),
        unseal::<Subtotal>(data),
        unseal::<CountResult>(data),
    );
}

/// Wraps a format, three counts and raw streams, each after its length, in a shard with true
/// checksums.
fn forge_shard(data: &[u8]) -> Option<Vec<u8>> {
    let (&[format, halves, groups, records], mut rest) = data.split_first_chunk()?;
    let version = 1 + u32::from(format % 3);
    let mut file = [&MAGIC[..], &version.to_le_bytes()].concat();
    let mut packer = Packer::default();
    let mut block = |streams: usize, count: u8| {
        let offset = file.len();
        let mut first = None;
        for _ in 0..streams {
            let (&len, tail) = rest.split_first()?;
            let (raw, tail) = tail.split_at_checked(len.into())?;
            first = first.or(Cursor::new(&[raw, &[0; 32]].concat()).delta(&Default::default()));
            packer.pack(raw, &mut file);
            rest = tail;
        }
        let first = if streams == 5 { json!(0) } else { json!(Mover(first?)) };
        let checksum = xxh3_64(&file[offset..]).to_string();
        let len = file.len() - offset;
        Some(
            json!([{"offset": offset, "len": len, "checksum": checksum, "count": count, "first": first}]),
        )
    };
    let mut segment = json!({"slice": Slice::ALL, "dictionary": block(1, halves)?});
    if version > 1 {
        segment["groups"] = block(1, groups)?;
    }
    segment["rows"] = block(if version > 1 { 5 } else { 3 }, records)?;
    let totals =
        Totals { unique: records.into(), max_weight: 1 << (format / 3), ..Totals::default() };
    let body = json!({"ply_id": "0", "shard": 0, "totals": totals, "segments": [segment]});
    let index = seal("shard index", version, body.to_string().as_bytes());
    Some([&file, &index, &(index.len() as u64).to_le_bytes()[..]].concat())
}

/// A whole shard file, or the raw streams of one.
pub fn shard(data: &[u8]) {
    let forged = forge_shard(data).filter(|_| !data.starts_with(MAGIC));
    std::fs::write(&*FILE, forged.as_deref().unwrap_or(data)).unwrap();
    let Ok(shard) = Shard::open(&FILE, 0, 0) else { return };
    let mut counter = Counter::new(&CONTEXT, Measure::Nodes, 2);
    let mut visit = |batch: &[Weighted]| {
        for one in batch.iter().take(2) {
            let (mover, opponent) = Mover::of(&one.position);
            let _ = (one.position.to_string(), Record::from(&one.position));
            let _ = shard.weight_of(&mover, &opponent);
        }
        batch.iter().try_for_each(|&one| counter.add(one))
    };
    let _ = shard.scan(0..u64::MAX, 0, &mut AsPositions::new(&mut visit));
    let _ = counter.finish();
    let _ = shard.sample(0);
    let _ = shard.check_distinct(1 << 20);
}

pub fn pgn(data: &[u8]) {
    let mut splitter = Splitter::new(data);
    let mut batch = GameBatch::default();
    let mut game = Game::default();
    let takes_all = data.len() % 2 == 1;
    let time_controls =
        data.ends_with(b"!").then(|| "blitz".parse().unwrap()).into_iter().collect();
    let mut criteria = GameFilter::default();
    criteria.variations = takes_all;
    criteria.unfinished = takes_all;
    criteria.time_controls = time_controls;
    while splitter.next_batch(&mut batch).unwrap() {
        for text in &batch.games {
            let range = &text.range;
            assert!(text.fault.as_ref().is_none_or(|skip| skip.offset <= range.len()));
            let mut parser = Parser::new(&batch.text[range.clone()], &criteria);
            while let Some(outcome) = parser.next_game(&mut game) {
                assert!(
                    outcome.map_or_else(
                        |skip| skip.offset <= range.len(),
                        |()| game.result.games() == 1
                    )
                );
            }
        }
    }
}

fn reader(data: &[u8]) -> Reader {
    Box::new(std::io::Cursor::new(data.to_vec()))
}

pub fn book(data: &[u8]) {
    let name = Path::new("book");
    let preamble = &mut Preamble::default();
    let _ =
        text::read_from(&CONTEXT, name, reader(data), Castling::Standard, preamble, &mut |_, _| {
            Ok(())
        });
}

/// A suite, a file of roots, and a collection of problems.
pub fn lines(data: &[u8]) {
    let name = Path::new("lines");
    let _ = suite::read(name, reader(data), Castling::Standard, &mut |_| Ok(()));
    let _ = weights::read(
        name,
        reader(data),
        Castling::Standard,
        weights::Weights::Read,
        &drop,
        &mut |_| Ok(()),
    );
    let mut lines = Lines::new(name, reader(data));
    while let Ok(Some(line)) = lines.next_line() {
        let _ = reading().epd(&line, |_| None);
    }
}

fn reading() -> Reading {
    Reading { castling: Castling::Standard, stipulation: None, terms: Terms::default() }
}

pub fn popeye(data: &[u8]) {
    let lines = Lines::new(Path::new("problems"), reader(data));
    for problem in PopeyeReader::new(Path::new("problems"), lines).map_while(Result::ok).flatten() {
        let _ = [false, true].map(|is_reversed| reading().popeye(&problem, is_reversed));
    }
}
