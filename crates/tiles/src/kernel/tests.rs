use std::collections::{HashMap, HashSet};

use base::error::Result;
use base::simd::Cpu;
use chess::Weighted;
use chess::testing::{assorted, naive_perft};
use fastrand::Rng;

use super::*;
use crate::lanes::LaneSet;
use crate::{Appraiser, DictionaryId, Mover, Outline, Rows, TILE_LANES};

type ByMover = HashMap<(Half, Category), u128>;

impl Sums for ByMover {
    fn add(&mut self, mover: &Half, category: Category, sum: u128) -> Result<()> {
        if sum > 0 {
            *self.entry((*mover, category)).or_default() += sum;
        }
        Ok(())
    }
}

fn add_breakdown(position: &Position, weight: u128, sums: &mut ByMover) {
    for mv in position.raw_moves() {
        Category::each_of(position, mv, |it| sums.add(&position.us, it, weight).unwrap());
    }
}

/// Random weights make it most unlikely that two errors cancel.
fn assert_every_path_counts(positions: &[Position]) {
    let mut rng = Rng::with_seed(15);
    let weigh = |&position: &Position| Weighted { position, weight: rng.u128(1..1 << 70) };
    let batch: Vec<_> = positions.iter().map(weigh).collect();
    let mut two_plies = ByMover::new();
    let mut breakdown = ByMover::new();
    for Weighted { position, weight } in &batch {
        two_plies.add(&position.us, Category::Nodes, weight * naive_perft(position, 2)).unwrap();
        add_breakdown(position, *weight, &mut breakdown);
    }
    for (question, expected) in [(Question::TwoPlies, two_plies), (Question::Breakdown, breakdown)]
    {
        for cpu in Cpu::available() {
            let mut kernel = BulkCounter::new(cpu, question, 1 << 20, ByMover::new());
            for &one in &batch {
                kernel.add(one).unwrap();
            }
            let found = kernel.finish().unwrap();
            assert!(found == expected, "{question:?} on {cpu:?} from {}", positions[0]);
        }
    }
}

/// A round trip through the FEN keeps just the legal positions.
fn is_legal(position: &Position) -> bool {
    position.us.all() & position.them.all() == 0
        && position.to_string().parse::<Position>().is_ok_and(|read| read == *position)
}

/// The halves that the side to move gets to by a few moves, if the other side never moves.
fn wander(start: &Position, count: usize, rng: &mut Rng) -> Vec<Half> {
    let mut halves = vec![start.us];
    let mut position = *start;
    for _ in 0..count {
        let Some(mv) = rng.choice(position.raw_moves()) else { break };
        let next = position.apply(mv);
        halves.push(next.them.flipped());
        position = if next.is_check() || rng.u8(..4) == 0 { *start } else { next.passed() };
    }
    halves.sort();
    halves.dedup();
    halves
}

/// Positions in which either side can be said to move.
fn calm_positions(count: usize) -> Vec<Position> {
    let mut positions = assorted(count);
    positions.retain(|position| !position.is_check() && position.them.passant_pawn() == 0);
    positions
}

#[test]
fn batches_of_one_mover_equal_making_the_moves() {
    let mut rng = Rng::with_seed(16);
    let positions = calm_positions(1500);
    let mut in_large_batches = 0;
    for position in positions.iter().step_by(40) {
        let king = position.them.king();
        let near =
            wander(&position.passed(), 1500, &mut rng).into_iter().map(|half| half.flipped());
        let unmarked = positions.iter().map(|other| other.them).filter(|them| them.marked() == 0);
        let far = unmarked
            .filter(|them| them.all() & king.bit() == 0)
            .map(|them| them.moved(them.king(), king));
        let mut batch: Vec<_> =
            near.chain(far).map(|them| Position { them, ..*position }).collect();
        batch.retain(|it| it.them.king() == king && is_legal(it));
        batch.truncate(1100);
        in_large_batches += if batch.len() > 512 { batch.len() } else { 0 };
        assert_every_path_counts(&batch);
    }
    assert!(in_large_batches > 40_000, "{in_large_batches}");
}

#[test]
fn batches_of_unlike_movers_equal_making_the_moves() {
    assert_every_path_counts(&assorted(20_000));
}

#[test]
fn batches_against_a_bare_king_equal_making_the_moves() {
    let strip = |position: Position| {
        let them = position.them.without(!position.them.kings());
        Position { them, ..position }.to_string().parse().ok()
    };
    let positions: Vec<Position> = assorted(5000).into_iter().filter_map(strip).collect();
    assert!(positions.len() > 10_000);
    assert_every_path_counts(&positions);
}

#[test]
fn kernels_hold_at_the_extremes() {
    let fens = [
        "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -",
        // Sixteen men can move to d4.
        "6rk/6pp/1BNRNB2/1N3N2/1R3R2/1NK2N2/2NRNB2/8 w - -",
        "QQQQQQBk/Q5NB/Q6Q/Q6Q/Q7/8/8/K7 w - -",
        "1r2k3/8/8/8/8/8/8/R3K3 w Qb -",
        // Castling changes the promotions, and the moves along the first rank.
        "4k3/8/8/8/8/8/1p5p/rN2K2R w K -",
        // En passant discovers two checks, and then two that mate.
        "8/8/4k3/3pP3/8/1B6/8/K3R3 w - d6",
        "8/3nrn2/3pkp2/3pPp2/8/1B6/8/K3R3 w - d6",
        // Only a capture en passant answers the pawn's check. Castling mates.
        "8/8/5pp1/6pk/5p2/7K/6P1/8 w - -",
        "4rkr1/4p1p1/8/8/8/8/8/4K2R w K -",
    ];
    for fen in fens {
        for copies in [1, 70, 700] {
            assert_every_path_counts(&vec![fen.parse().unwrap(); copies]);
        }
    }
}

/// Similar movers against similar opponents, as merging hands them over.
struct Tile {
    movers: Vec<Mover>,
    dictionary: Vec<Half>,
    ranks: Vec<u32>,
    lanes: Vec<LaneSet>,
    positions: Vec<Position>,
}

impl Tile {
    fn around(position: &Position, rows: usize, rng: &mut Rng) -> Tile {
        let movers = wander(position, rng.usize(1..TILE_LANES), rng);
        let movers: Vec<Mover> =
            movers.iter().map(|men| Mover::new(men.without_passant(), position.turn)).collect();
        let dictionary = wander(&position.passed(), rows, rng);
        let mut tile = Tile { movers, dictionary, ranks: vec![], lanes: vec![], positions: vec![] };
        for (rank, opponent) in (0..).zip(&tile.dictionary) {
            let mut lanes = LaneSet::NONE;
            for (lane, mover) in tile.movers.iter().enumerate() {
                if is_legal(&mover.with(opponent)) {
                    lanes |= LaneSet::of(lane);
                    tile.positions.push(mover.with(opponent));
                }
            }
            tile.ranks.extend(lanes.any().then_some(rank));
            tile.lanes.extend(lanes.any().then_some(lanes));
        }
        tile
    }
}

#[test]
fn tiles_equal_making_the_moves() {
    let mut rng = Rng::with_seed(17);
    let mut checked = 0;
    let mut window_sizes = HashSet::new();
    for (index, position) in calm_positions(1500).iter().step_by(15).enumerate() {
        // Some tiles have enough rows for a window, of each width.
        let rows = if index % 16 == 0 { 400 << (index / 16 % 5) } else { rng.usize(..60) };
        let Tile { movers, dictionary, ranks, lanes, positions } =
            &Tile::around(position, rows, &mut rng);
        let has_king_at_home =
            |&&rank: &&u32| dictionary[rank as usize].kings() == position.them.flipped().kings();
        let window = ranks.iter().filter(has_king_at_home).count();
        window_sizes.insert(window.next_power_of_two().clamp(256, 2048));
        let counts: Vec<u32> =
            positions.iter().map(|position| naive_perft(position, 2) as u32).collect();
        // The later rows of some tiles need wide weights.
        let first_wide = rng.usize(..=2 * positions.len());
        let weigh = |index| rng.u64(1..1 << 32) << if index < first_wide { 0 } else { 20 };
        let weights: Vec<u64> = (0..positions.len()).map(weigh).collect();
        let mut expected = ByMover::new();
        let mut breakdown = ByMover::new();
        for ((position, &weight), &count) in positions.iter().zip(&weights).zip(&counts) {
            expected
                .add(&position.us, Category::Nodes, u128::from(weight) * u128::from(count))
                .unwrap();
            add_breakdown(position, weight.into(), &mut breakdown);
        }
        for cpu in Cpu::available() {
            let mut each = vec![0; counts.len()];
            EachCount::new(cpu)
                .appraise(movers, Outline { dictionary, ranks, lanes }, &mut each)
                .unwrap();
            assert!(each == counts, "{cpu:?} around {position}");

            let all = Rows {
                dictionary,
                dictionary_id: DictionaryId::new(),
                ranks,
                lanes,
                weights: &weights,
            };
            for (question, expected) in
                [(Question::TwoPlies, &expected), (Question::Breakdown, &breakdown)]
            {
                let mut kernel =
                    BulkCounter::new(cpu, question, rng.usize(..rows << 11 | 1), ByMover::new());
                kernel.set_tile(movers).unwrap();
                all.chunks(5).for_each(|rows| kernel.add_rows(rows).unwrap());
                assert!(
                    kernel.finish().unwrap() == *expected,
                    "{question:?} on {cpu:?} around {position}"
                );
            }
        }
        checked += positions.len();
    }
    assert!(checked > 50_000, "{checked}");
    assert!(window_sizes.len() == 4, "{window_sizes:?}");
}
