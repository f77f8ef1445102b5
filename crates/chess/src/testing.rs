//! Seeded positions for property tests, rich in pins, checks, castling, en passant and promotions.

use fastrand::Rng;

use super::{Castling, Color, Half, Position, Role, Square, fen};

pub const KIWIPETE: &str = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -";

const SEEDS: [&str; 8] = [
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -",
    KIWIPETE,
    "8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -",
    "n1n5/PPPk4/8/8/8/8/4Kppp/5N1N b - -",
    "bqnb1rkr/pp3ppp/3ppn2/2p5/5P2/P2P4/NPP1P1PP/BQ1BNRKR w HFhf -",
    "rr2k2r/1pp2pp1/8/P2PP2P/p2pp2p/8/1PP2PP1/RR2K2R w HBhb -",
    "rkr5/pppppppp/8/3Q4/4q3/8/PPPPPPPP/5RKR w HFca -",
    "r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -",
];

/// Positions from random games.
pub fn played(seed: u64, count: usize) -> Vec<Position> {
    let mut rng = Rng::with_seed(seed);
    let mut positions = Vec::new();
    while positions.len() < count {
        let mut position: Position = SEEDS[rng.usize(..SEEDS.len())].parse().unwrap();
        for _ in 0..rng.usize(1..80) {
            positions.push(position);
            let Some(mv) = rng.choice(position.raw_moves()) else { break };
            position = position.apply(mv);
        }
    }
    positions.truncate(count);
    positions
}

/// Up to `men` men a side thrown on the board, with every castling right that fits.
pub fn scattered(seed: u64, count: usize, men: usize) -> Vec<Position> {
    let mut rng = Rng::with_seed(seed);
    std::iter::repeat_with(|| scatter(&mut rng, men)).flatten().take(count).collect()
}

/// `count` positions from games, and as many each with many men, with some and with few.
pub fn assorted(count: usize) -> Vec<Position> {
    [played(11, count), scattered(12, count, 16), scattered(13, count, 8), scattered(14, count, 4)]
        .concat()
}

fn scatter(rng: &mut Rng, men: usize) -> Option<Position> {
    let mut sides = [Half::default(); 2];
    let favourite = Role::ALL[rng.usize(..5)];
    for color in Color::BOTH {
        for index in 0..rng.usize(1..=men) {
            let role = match (index, rng.usize(..9)) {
                (0, _) => Role::King,
                (_, 5 | 6) => Role::Pawn,
                (_, 7 | 8) => favourite,
                (_, any) => Role::ALL[any],
            };
            let rank = match role {
                Role::Pawn => [1, 1, 2, 3, 4, 4, 5, 6][rng.usize(..8)],
                Role::King | Role::Rook if rng.bool() => 0,
                _ => rng.u8(..8),
            };
            let square = Square::at(rng.u8(..8), rank).seen_by(color).bit();
            if (sides[0].all() | sides[1].all()) & square == 0 {
                sides[color as usize] = sides[color as usize].with(role, square);
            }
        }
    }
    let turn = Color::BOTH[rng.usize(..2)];
    let fen = Position::from_sides(sides, turn).to_string();
    let fen = fen.replace(" - - ", " KQkq - ");
    let position = fen::parse(&fen, Castling::Chess960).ok()?.position;
    // One move more brings en passant and lost rights.
    Some(
        rng.choice(position.raw_moves())
            .filter(|_| rng.bool())
            .map_or(position, |mv| position.apply(mv)),
    )
}

/// Perft by playing every move: the naive way that all fast counters are compared with.
pub fn naive_perft(position: &Position, depth: u32) -> u128 {
    if depth == 0 {
        return 1;
    }
    position.raw_moves().into_iter().map(|mv| naive_perft(&position.apply(mv), depth - 1)).sum()
}
