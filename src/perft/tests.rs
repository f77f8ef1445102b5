use super::breakdown::MoveCounts;
use super::*;
use crate::chess::testing::{naive_perft, played, scattered};
use crate::kernel::TwoPlies;
use crate::simd::Cpu;

fn assorted(count: usize) -> Vec<Position> {
    [played(11, count), scattered(12, count, 16), scattered(13, count, 8), scattered(14, count, 4)]
        .concat()
}

fn two_plies(position: &Position) -> u128 {
    position.raw_moves().iter().map(|&mv| u128::from(position.apply(mv).count_moves())).sum()
}

/// Random weights make it most unlikely that two errors cancel.
fn assert_kernels_match(positions: &[Position]) {
    let mut rng = fastrand::Rng::with_seed(15);
    let weigh = |&position: &Position| Weighted { position, weight: rng.u128(1..1 << 30) };
    let batch: Vec<_> = positions.iter().map(weigh).collect();
    let expected: u128 = batch.iter().map(|one| one.weight * two_plies(&one.position)).sum();
    for cpu in Cpu::available() {
        let mut kernel = TwoPlies::new(cpu, 1 << 20, Tally::default());
        for &one in &batch {
            kernel.add(one).unwrap();
        }
        assert_eq!(kernel.finish().unwrap().nodes(), expected, "{cpu:?} from {}", positions[0]);
    }
}

/// Positions with the same side to move, against many waiting halves: what a bit-sliced batch is.
fn batch_around(
    position: &Position,
    others: &[Position],
    rng: &mut fastrand::Rng,
) -> Vec<Position> {
    let mut candidates = vec![*position];
    for other in others {
        // One king's square for all, so that they share a batch.
        let king = position.them.king();
        if other.them.all() & king.bit() == 0 && other.them.marked() == 0 {
            candidates
                .push(Position { them: other.them.moved(other.them.king(), king), ..*position });
        }
    }
    let mut waiting = position.passed();
    for _ in 0..300 {
        let mut moves = waiting.raw_moves();
        moves.retain(|mv| mv.from != waiting.us.king() && !position.passed().is_capture(*mv));
        let Some(&mv) = rng.choice(&moves) else { break };
        let next = waiting.apply(mv);
        let is_usable = next.us.all() == position.us.all() && !next.is_check();
        candidates.push(next);
        waiting = if is_usable { next.passed() } else { position.passed() };
    }
    // A round trip through the FEN keeps just the legal ones.
    candidates.retain(|it| it.us.all() & it.them.all() == 0);
    candidates.retain(|it| it.to_string().parse::<Position>().is_ok_and(|read| read == *it));
    candidates
}

#[test]
fn the_bit_sliced_kernel_equals_making_the_moves() {
    let mut rng = fastrand::Rng::with_seed(16);
    let positions = assorted(1500);
    let mut in_full_batches = 0;
    for (index, position) in positions.iter().enumerate().step_by(5) {
        if position.is_check() || position.them.passant_pawn() != 0 {
            continue;
        }
        let others = &positions[index..positions.len().min(index + 600)];
        let batch = batch_around(position, others, &mut rng);
        in_full_batches += if batch.len() > 64 { batch.len() } else { 0 };
        assert_kernels_match(&batch);
    }
    assert!(in_full_batches > 100_000, "{in_full_batches}");
}

#[test]
fn every_kernel_equals_making_the_moves() {
    assert_kernels_match(&assorted(20_000));
}

#[test]
fn the_kernel_for_a_bare_king_equals_making_the_moves() {
    let strip = |position: Position| {
        let them = position.them.without(!position.them.kings());
        Position { them, ..position }.to_string().parse().ok()
    };
    let positions: Vec<Position> = assorted(5000).into_iter().filter_map(strip).collect();
    assert!(positions.len() > 10_000);
    assert_kernels_match(&positions);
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
    for fen in fens {
        assert_kernels_match(&[fen.parse().unwrap(); 70]);
    }
}

#[test]
fn the_quick_breakdown_equals_the_plain_one() {
    for position in assorted(10_000) {
        assert_eq!(MoveCounts::quickly(&position), MoveCounts::plainly(&position), "{position}");
    }
}

#[test]
fn shallow_counts_equal_the_naive_ones() {
    let context = Context::for_tests(64 << 20, 2);
    for (position, depth) in assorted(50).iter().zip((0..5).cycle()) {
        for measure in [Measure::Nodes, Measure::Breakdown] {
            let tally = perft(&context, position, depth, measure).unwrap();
            assert_eq!(tally.nodes(), naive_perft(position, depth), "{position}");
        }
    }
}
