//! Times a plain walk of the move tree through the library, beside cozy-chess: `cargo bench --bench walk`.

use std::hint::black_box;
use std::time::Instant;

use cozy_chess::Board;
use uniqpos::{Position, Result};

const ROUNDS: usize = 5;
const WALKS: [(&str, &str, u32); 2] = [
    ("start", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", 5),
    ("Kiwipete", "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1", 4),
];

fn walk(position: &Position, depth: u32) -> Result<u64> {
    if depth == 0 {
        black_box(position);
        return Ok(1);
    }
    position.legal_moves().into_iter().map(|mv| walk(&position.play(mv)?, depth - 1)).sum()
}

fn walk_peer(board: &Board, depth: u32) -> u64 {
    if depth == 0 {
        black_box(board);
        return 1;
    }
    let mut leaves = 0;
    board.generate_moves(|moves| {
        for mv in moves {
            let mut next = board.clone();
            next.play(mv);
            leaves += walk_peer(&next, depth - 1);
        }
        false
    });
    leaves
}

fn main() -> Result<()> {
    for (name, fen, depth) in WALKS {
        let position: Position = fen.parse()?;
        let board: Board = fen.parse().expect("the peer reads a FEN");
        let mut ours = f64::MAX;
        let mut theirs = f64::MAX;
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let leaves = walk(&position, depth)?;
            ours = ours.min(start.elapsed().as_secs_f64());
            let start = Instant::now();
            assert_eq!(walk_peer(&board, depth), leaves);
            theirs = theirs.min(start.elapsed().as_secs_f64());
        }
        println!(
            "{name}, depth {depth}: {ours:.3} s, {:.2} times the time of cozy-chess",
            ours / theirs
        );
    }
    Ok(())
}
