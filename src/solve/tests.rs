use super::direct::{Solution, Until, solve, tries};
use super::helpmate::Helpmates;
use super::*;
use crate::chess::testing::scattered;
use crate::chess::{MoveKind, Position, RawMove, Role};
use crate::options::Options;
use crate::runtime::Context;

/// Plain minimax: whether a move forces mate within `moves`.
fn forces(position: &Position, mv: RawMove, moves: u8) -> bool {
    let next = position.apply(mv);
    if moves == 1 || next.count_moves() == 0 {
        return next.is_checkmate();
    }
    next.raw_moves().into_iter().all(|reply| mates(&next.apply(reply), moves - 1))
}

fn mates(position: &Position, moves: u8) -> bool {
    position.raw_moves().into_iter().any(|mv| forces(position, mv, moves))
}

fn sorted(position: &Position, keys: impl Iterator<Item = (RawMove, u8)>) -> Vec<(u8, String)> {
    let mut keys: Vec<_> = keys.map(|(mv, length)| (length, position.raw_san(mv))).collect();
    keys.sort();
    keys
}

#[test]
fn keys_and_lengths_equal_minimax_whatever_the_memory_and_threads() {
    let special = [
        "4rkr1/4p1p1/8/8/8/8/8/4K2R w K -",
        "8/k1P5/2K5/8/8/8/8/8 w - -",
        "7k/5K2/6P1/8/8/8/8/8 w - -",
        "6bk/7p/8/3Pp3/8/8/8/B3K3 w - e6",
        // The defence to Bb2+ may be a double step that en passant answers.
        "6bk/4p2p/8/3P4/8/8/8/2B1K3 w - -",
    ];
    let special = special.iter().map(|fen| (fen.parse::<Position>().unwrap(), 3));
    let random = scattered(41, 500, 8).into_iter().map(|position| (position, 3));
    let deep = scattered(42, 200, 4)
        .into_iter()
        .filter(|it| it.count_moves() < 16)
        .take(50)
        .map(|position| (position, 4));
    let contexts = [(32 << 20, 1), (32 << 20, 2), (1 << 30, 1), (1 << 30, 2)];
    let contexts = contexts.map(|(memory, threads)| Context::new(memory, Some(threads)).unwrap());
    let mut kinds = Vec::new();
    let mut stalemates = 0;
    for (position, moves) in special.chain(random).chain(deep) {
        let length = |mv| {
            (1..=moves).find(|&length| forces(&position, mv, length)).map(|length| (mv, length))
        };
        let expected: Vec<_> = position.raw_moves().into_iter().filter_map(length).collect();
        kinds.extend(expected.iter().map(|(mv, _)| mv.kind));
        stalemates +=
            position.raw_moves().iter().filter(|&&mv| position.apply(mv).is_stalemate()).count();
        for context in &contexts {
            let solver = Solver::new(context, moves + 2, context.threads).unwrap();
            let mut solution = Solution::default();
            solve(
                &solver,
                &position,
                position.raw_moves(),
                (moves, Until::AllKeys),
                &mut solution,
                &|_| (),
            )
            .unwrap();
            assert_eq!(
                sorted(&position, solution.keys.iter().copied()),
                sorted(&position, expected.iter().copied()),
                "{position}"
            );
            assert_eq!(solution.shortest(), expected.iter().map(|key| key.1).min(), "{position}");
            assert_eq!(solver.mates(&position, moves).unwrap(), !expected.is_empty());
        }
    }
    for kind in [
        MoveKind::Castle,
        MoveKind::EnPassant,
        MoveKind::Promotion(Role::Rook),
        MoveKind::Promotion(Role::Knight),
    ] {
        assert!(kinds.contains(&kind), "no key was {kind:?}");
    }
    assert!(stalemates > 0);
}

#[test]
fn a_try_has_exactly_one_defence() {
    let context = Context::new(32 << 20, Some(1)).unwrap();
    let mut seen = 0;
    for position in scattered(43, 200, 7) {
        let only_defence = |mv| {
            let next = position.apply(mv);
            let saving: Vec<_> = next
                .raw_moves()
                .into_iter()
                .filter(|&reply| !mates(&next.apply(reply), 1))
                .collect();
            (saving.len() == 1).then(|| (mv, saving[0]))
        };
        let expected: Vec<_> = position.raw_moves().into_iter().filter_map(only_defence).collect();
        assert_eq!(tries(&Solver::new(&context, 2, 1).unwrap(), &position, 2).unwrap(), expected);
        seen += expected.len();
    }
    assert!(seen > 10);
}

#[test]
fn helpmates_from_the_start_are_counted_and_listed() {
    let options = Options::default().memory(32 << 20).threads(2);
    for (plies, count, shortest) in
        [(3, 0, None), (4, 8, Some(4)), (5, 347, Some(5)), (6, 10_828, Some(4))]
    {
        let found = Helpmates::solve(&Position::START, plies, None, &options).unwrap().unwrap();
        let mut lines = std::collections::HashSet::new();
        found.each_line(&options, |line| Ok(lines.insert(line.to_vec()))).unwrap();
        assert_eq!(
            (found.solutions, lines.len() as u128, found.shortest),
            (count, count, shortest)
        );
    }
}
