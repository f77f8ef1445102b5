mod stipulations;

use std::collections::HashSet;

use base::options::Options;
use base::runtime::Context;
use chess::testing::{played, scattered};
use chess::{MoveKind, Position, RawMove, Role};

use super::direct::{Solution, Until, solve, tries};
use super::proof_number::ProofSearch;
use super::replay::Replay;
use super::*;

type IsEnd = fn(&Position) -> bool;

/// Plain minimax: whether a move forces the aim within `moves`.
fn forces_aim(aim: Aim, position: &Position, mv: RawMove, moves: u8) -> bool {
    let next = position.apply(mv);
    let replies = next.raw_moves();
    if replies.is_empty() {
        return aim == if next.is_check() { Aim::Mate } else { Aim::Stalemate };
    }
    replies.into_iter().map(|reply| next.apply(reply)).all(|after| {
        let goes_on =
            || after.raw_moves().into_iter().any(|mv| forces_aim(aim, &after, mv, moves - 1));
        aim == Aim::Selfmate && after.is_checkmate() || moves > 1 && goes_on()
    })
}

fn forces(position: &Position, mv: RawMove, moves: u8) -> bool {
    forces_aim(Aim::Mate, position, mv, moves)
}

fn mates(position: &Position, moves: u8) -> bool {
    position.raw_moves().into_iter().any(|mv| forces(position, mv, moves))
}

/// Every line of so many plies whose end passes a test.
fn lines_to(position: &Position, plies: u32, is_end: &dyn Fn(&Position) -> bool) -> u128 {
    if plies == 0 {
        return is_end(position).into();
    }
    position
        .raw_moves()
        .into_iter()
        .map(|mv| lines_to(&position.apply(mv), plies - 1, is_end))
        .sum()
}

fn small() -> Options {
    Options::default().memory(40 << 20).threads(2)
}

fn sorted(position: &Position, keys: impl Iterator<Item = (RawMove, u8)>) -> Vec<(u8, String)> {
    let mut keys: Vec<_> = keys.map(|(mv, length)| (length, position.raw_san(mv))).collect();
    keys.sort_unstable();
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
    let contexts = [(32 << 20, 1), (40 << 20, 2), (1 << 30, 1), (1 << 30, 2)];
    let contexts = contexts.map(|(memory, threads)| Context::for_tests(memory, threads));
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
            let solver = Solver::new(context, moves + 2, context.budget.threads()).unwrap();
            let mut solution = Solution::default();
            solve(
                &solver,
                &position,
                position.raw_moves(),
                moves,
                Until::AllKeys,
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
    let context = Context::for_tests(32 << 20, 1);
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
fn stalemates_and_selfmates_equal_minimax() {
    let composed = ["8/8/8/B2N4/kP6/p7/K2R4/R2n4 w - -", "8/8/8/4N3/5q2/4QB1b/2k1K3/2N1B3 w - -"];
    let positions =
        [scattered(44, 500, 5), composed.map(|fen| fen.parse().unwrap()).into()].concat();
    for aim in [Aim::Stalemate, Aim::Selfmate] {
        let mut keys = 0;
        for position in &positions {
            let moves = if position.count_moves() < 15 { 3 } else { 2 };
            let length =
                |mv| (1..=moves).find(|&it| forces_aim(aim, position, mv, it)).map(|it| (mv, it));
            let expected = sorted(position, position.raw_moves().into_iter().filter_map(length));
            let search = MateSearch { aim, ..MateSearch::within(moves) };
            let found = search.run(position, &small()).unwrap().proof.keys;
            let found = found.iter().map(|key| (position.to_raw(key.mv).unwrap(), key.moves));
            assert_eq!(sorted(position, found), expected, "{aim} in {position}");
            keys += expected.len();
        }
        assert!(keys >= 2, "{aim}");
    }
}

#[test]
fn helped_play_equals_making_every_move() {
    let mut solutions = [0; 2];
    for (position, plies) in
        scattered(45, 400, 6).into_iter().zip([1, 2, 3, 3, 4].into_iter().cycle())
    {
        let plies = plies + u32::from(position.occupied().count_ones() < 5);
        let aims: [(_, IsEnd); 2] = [
            (HelpedAim::Mate, Position::is_checkmate),
            (HelpedAim::Stalemate, Position::is_stalemate),
        ];
        for ((aim, is_end), total) in aims.into_iter().zip(&mut solutions) {
            let found = HelpedSearch::new(aim, plies).run(&position, &small()).unwrap().unwrap();
            assert_eq!(
                found.proof.solutions,
                lines_to(&position, plies, &is_end),
                "{aim:?} in {plies}: {position}"
            );
            *total += found.proof.solutions;
        }
    }
    assert!(solutions.iter().all(|&total| total > 100), "{solutions:?}");
}

#[test]
fn proof_games_equal_making_every_move() {
    let mut rng = fastrand::Rng::with_seed(46);
    for plies in [1, 2, 3, 3, 4, 4, 4] {
        let end =
            (0..plies).fold(Position::START, |it, _| it.apply(rng.choice(it.raw_moves()).unwrap()));
        let expected = lines_to(&Position::START, plies, &|it| it.letters() == end.letters());
        let found =
            HelpedSearch::new(HelpedAim::Diagram, plies).run(&end, &small()).unwrap().unwrap();
        assert_eq!(found.proof.solutions, expected, "{end}");
    }
}

#[test]
fn helpmates_from_the_start_are_counted_and_listed() {
    for (plies, count, shortest) in [(3, 0, None), (4, 8, Some(4)), (5, 347, Some(5))] {
        let search = HelpedSearch::new(HelpedAim::Mate, plies);
        let found = search.run(&Position::START, &small()).unwrap().unwrap();
        let mut lines = HashSet::new();
        found.each_line(&small(), |line| Ok(lines.insert(line.to_vec()))).unwrap();
        let proof = found.proof;
        assert_eq!(
            (proof.solutions, lines.len() as u128, proof.shortest),
            (count, count, shortest)
        );
    }
}

#[test]
fn the_search_for_a_proof_agrees_with_the_exhaustive_one_in_any_memory() {
    let context = Context::for_tests(64 << 20, 3);
    let solver = Solver::new(&context, 4, 1).unwrap();
    let mut proofs = 0;
    let positions =
        scattered(47, 400, 6).into_iter().chain(played(48, 400).into_iter().step_by(40));
    for (position, memory) in positions.zip([1 << 18, 1 << 24].into_iter().cycle()) {
        let search = ProofSearch::new(&solver, memory);
        let has_mate = solver.mates(&position, 4).unwrap();
        let Some(key) = search.find_key(&position, 4, &position.raw_moves()).unwrap() else {
            assert!(!has_mate || memory < 1 << 20, "{position}");
            continue;
        };
        let mut prover = search.prover();
        let mut advisor = |position: &Position, left| prover.advise(position, left);
        let length = Replay::new(&mut advisor, memory).after(&position, key, 4).unwrap().unwrap();
        assert!(solver.loses(&position.apply(key), length - 1).unwrap(), "{position}");
        proofs += 1;
    }
    assert!(proofs > 10, "{proofs}");
}

#[test]
fn a_replay_refuses_wrong_advice_and_advice_that_goes_in_circles() {
    let position: Position = "kbK5/pp6/1P6/8/8/8/8/R7 w - -".parse().unwrap();
    let mv = |text: &str| position.find_raw_move(text.as_bytes()).unwrap();
    let mut mating =
        |at: &Position, _| Ok(at.raw_moves().into_iter().find(|&mv| at.apply(mv).is_checkmate()));
    let mut replay = Replay::new(&mut mating, 1 << 20);
    assert_eq!(replay.after(&position, mv("Ra6"), 2).unwrap(), Some(2));
    assert_eq!(replay.after(&position, mv("Ra6"), 1).unwrap(), None);
    assert_eq!(replay.after(&position, mv("Ra5"), 2).unwrap(), None);

    let position: Position = "6k1/8/6K1/8/8/8/8/1B6 w - -".parse().unwrap();
    let mut shuffling = |at: &Position, _| Ok(at.raw_moves().first().copied());
    assert_eq!(
        Replay::new(&mut shuffling, 1 << 20).after(&position, position.raw_moves()[0], 50).unwrap(),
        None
    );
}
