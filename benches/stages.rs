//! Times each hot stage of a step on one thread, in memory: `cargo bench --features bench`.

use std::time::Instant;

use uniqpos::stages::HeldPly;
use uniqpos::{Position, Result};

const ROUNDS: usize = 3;
const STEPS: [(&str, &str, u32); 3] = [
    ("start", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -", 7),
    ("Kiwipete", "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -", 5),
    ("rook ending", "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -", 8),
];

/// The seconds of the quickest round.
fn quickest<T>(mut stage: impl FnMut() -> Result<T>) -> Result<f64> {
    let mut least = f64::MAX;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        stage()?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(least)
}

fn time_step(root: Position, ply: u32) -> Result<[f64; 5]> {
    let mut parents = HeldPly::new(root)?;
    for _ in 1..ply {
        let spill = parents.partition()?;
        parents = parents.advance(&spill)?;
    }
    let spill = parents.partition()?;
    let partition = quickest(|| parents.partition())?;
    let prepare = quickest(|| parents.prepare(&spill))?;
    let expand = quickest(|| parents.merge(&spill))? - prepare;

    let children = parents.advance(&spill)?;
    let folder = tempfile::tempdir().expect("a temporary folder can be made");
    let write = quickest(|| children.write(folder.path()))?;
    let read = quickest(|| children.read(folder.path()))?;
    let seconds = [partition, prepare, expand, write, read];
    Ok(seconds.map(|seconds| 1e9 * seconds / children.unique() as f64))
}

fn main() -> Result<()> {
    println!("ns a new position    partition   prepare    expand     write      read");
    for (name, fen, ply) in STEPS {
        let costs = time_step(fen.parse()?, ply)?.map(|cost| format!("{cost:10.2}"));
        println!("{:20}{}", format!("{name}, ply {ply}"), costs.concat());
    }
    Ok(())
}
