use super::breakdown::MoveCounts;
use super::kernel::TwoPlies;
use super::*;
use crate::chess::testing::{naive_perft, played, scattered};
use crate::simd::Cpu;

fn assorted(count: usize) -> Vec<Position> {
    [played(11, count), scattered(12, count, 16), scattered(13, count, 8), scattered(14, count, 4)]
        .concat()
}

fn assert_kernels_match(positions: &[Position]) {
    let mut scratch = Vec::new();
    // Eleven is no multiple of any width, and weights 2^11 apart tell the positions' counts apart.
    for chunk in positions.chunks(11) {
        let weigh =
            |(index, &position): (usize, _)| Weighted { position, weight: 1 << (11 * index) };
        let batch: Vec<_> = chunk.iter().enumerate().map(weigh).collect();
        let two = |position: &Position| -> u128 {
            position
                .raw_moves()
                .iter()
                .map(|&mv| u128::from(position.apply(mv).count_moves()))
                .sum()
        };
        let expected: u128 = batch.iter().map(|one| one.weight * two(&one.position)).sum();
        for cpu in Cpu::available() {
            let counted = cpu.dispatch(TwoPlies { batch: &batch, scratch: &mut scratch }).unwrap();
            assert_eq!(counted, expected, "{cpu:?} on {chunk:#?}");
        }
    }
}

#[test]
fn every_kernel_equals_making_the_moves() {
    assert_kernels_match(&assorted(100_000));
}

#[test]
fn kernels_hold_at_the_extremes() {
    let fens = [
        "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - -",
        // Sixteen men can move to d4.
        "6rk/6pp/1BNRNB2/1N3N2/1R3R2/1NK2N2/2NRNB2/8 w - -",
        "QQQQQQBk/Q5NB/Q6Q/Q6Q/Q7/8/8/K7 w - -",
        "1r2k3/8/8/8/8/8/8/R3K3 w Qb -",
    ];
    assert_kernels_match(&fens.map(|fen| fen.parse().unwrap()));
}

#[test]
fn the_quick_breakdown_equals_the_plain_one() {
    for position in assorted(10_000) {
        assert_eq!(MoveCounts::quickly(&position), MoveCounts::plainly(&position), "{position}");
    }
}

#[test]
fn shallow_counts_equal_the_naive_ones() {
    let context = Context::new(64 << 20, Some(2)).unwrap();
    for (position, depth) in assorted(50).iter().zip((0..5).cycle()) {
        for measure in [Measure::Nodes, Measure::Breakdown] {
            let tally = perft(&context, position, depth, measure, &DiskOptions::default()).unwrap();
            assert_eq!(tally.nodes(), naive_perft(position, depth), "{position}");
        }
    }
}
