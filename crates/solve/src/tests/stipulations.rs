//! Each stipulation against its definition, by brute force.

use chess::testing::scattered;
use chess::{Position, RawMove};

use super::{small, sorted};
use crate::{Aim, HelpedAim, HelpedSearch, MateSearch, Stipulation};

const POSITIONS: usize = 100;

fn children(position: &Position) -> Vec<Position> {
    position.raw_moves().into_iter().map(|mv| position.apply(mv)).collect()
}

fn can_mate(position: &Position) -> bool {
    children(position).iter().any(Position::is_checkmate)
}

fn can_only_mate(position: &Position) -> bool {
    position.count_moves() > 0 && children(position).iter().all(Position::is_checkmate)
}

/// Whether the attacker, who has just moved and has `left` more moves, reaches his aim.
fn has_forced(aim: Aim, position: &Position, left: u8) -> bool {
    let goes_on = |next: &Position| {
        let is_obliged = aim == Aim::Reflexmate && can_mate(next);
        !is_obliged && children(next).iter().any(|after| has_forced(aim, after, left - 1))
    };
    match (aim, left) {
        (Aim::Reflexmate, _) if can_mate(position) => true,
        (Aim::ExactMate, 0) => position.is_checkmate(),
        (Aim::ExactSelfmate, 0) => can_only_mate(position),
        (_, 0) => false,
        _ => position.count_moves() > 0 && children(position).iter().all(goes_on),
    }
}

/// As many seeded positions that pass a test as that fail it, so that many have solutions.
fn half_of_them(seed: u64, men: usize, is_promising: impl Fn(&Position) -> bool) -> Vec<Position> {
    let all = scattered(seed, 60_000, men);
    let promising = all.iter().filter(|it| is_promising(it)).take(POSITIONS / 2);
    let others = all.iter().filter(|it| !is_promising(it));
    promising.chain(others).take(POSITIONS).copied().collect()
}

#[test]
fn reflexmates_and_exact_lengths_equal_their_definitions() {
    for (aim, men) in [(Aim::Reflexmate, 5), (Aim::ExactMate, 5), (Aim::ExactSelfmate, 8)] {
        let is_promising = |it: &Position| match aim {
            Aim::ExactMate => can_mate(it),
            _ => children(it).iter().any(|next| has_forced(aim, next, 0)),
        };
        let mut keys = [0; 2];
        for position in half_of_them(51, men, is_promising) {
            for moves in 1..=if position.count_moves() < 20 { 3 } else { 2 } {
                let is_obliged = aim == Aim::Reflexmate && can_mate(&position);
                let length = |mv: RawMove| {
                    let forces = |&length: &u8| has_forced(aim, &position.apply(mv), length - 1);
                    let least = if aim.is_exact() { moves } else { 1 };
                    (least..=moves).find(forces).filter(|_| !is_obliged).map(|it| (mv, it))
                };
                let expected =
                    sorted(&position, position.raw_moves().into_iter().filter_map(length));
                let search = MateSearch { aim, review: true, ..MateSearch::within(moves) };
                let found = search.run(&position, &small()).unwrap().proof.keys;
                let found = found.iter().map(|key| (position.to_raw(key.mv).unwrap(), key.moves));
                assert_eq!(sorted(&position, found), expected, "{aim} in {moves}: {position}");
                expected.iter().for_each(|&(length, _)| keys[usize::from(length > 1)] += 1);
            }
        }
        assert!(keys[0] >= 5 && keys[1] > 0, "{aim}: {keys:?}");
    }
}

/// The ways to end, given the position after all the moves that a stipulation counts.
fn endings(aim: HelpedAim, position: &Position) -> u128 {
    let replies =
        |is_end: fn(&Position) -> bool| children(position).into_iter().filter(is_end).count();
    match aim {
        HelpedAim::SeriesMate => position.is_checkmate().into(),
        HelpedAim::SeriesStalemate | HelpedAim::Stalemate => position.is_stalemate().into(),
        HelpedAim::SeriesHelpmate => replies(Position::is_checkmate) as u128,
        HelpedAim::SeriesHelpStalemate => replies(Position::is_stalemate) as u128,
        _ => can_only_mate(position).into(),
    }
}

fn solutions(aim: HelpedAim, position: &Position, moves: u32) -> u128 {
    let after = |next: Position| match moves {
        1 => endings(aim, &next),
        _ if !aim.is_series() => solutions(aim, &next, moves - 1),
        _ if next.is_check() => 0,
        _ => solutions(aim, &next.passed(), moves - 1),
    };
    children(position).into_iter().map(after).sum()
}

#[test]
fn series_movers_and_other_helped_play_equal_their_definitions() {
    for (text, moves, men) in [
        ("ser-#3", 3, 5),
        ("ser-=3", 3, 3),
        ("ser-h#3", 3, 4),
        ("ser-h=3", 3, 3),
        ("ser-s#3", 3, 7),
        ("hs#2", 3, 7),
        ("hs#1.5", 2, 7),
        ("h=2", 4, 4),
    ] {
        let stipulation: Stipulation = text.parse().unwrap();
        assert_eq!(stipulation.to_string(), text);
        let Stipulation::Helped(aim, plies) = stipulation else { panic!("{text}") };
        let is_promising = |it: &Position| solutions(aim, it, 2 - moves % 2) > 0;
        let mut total = 0;
        for position in half_of_them(52, men, is_promising) {
            let search = HelpedSearch { review: true, ..HelpedSearch::new(aim, plies) };
            let proof = search.run(&position, &small()).unwrap().unwrap().proof;
            assert_eq!(proof.solutions, solutions(aim, &position, moves), "{text}: {position}");
            for line in &proof.lines {
                let spelled = stipulation.spell(&position, line).unwrap();
                assert_eq!(line.len(), plies as usize, "{spelled}");
                assert_eq!(spelled.ends_with('#'), text.contains('#'), "{spelled}");
            }
            total += proof.solutions;
        }
        assert!(total > 20, "{text}: {total}");
    }
}

#[test]
fn an_officer_may_be_boxed_in_or_pinned_for_a_stalemate() {
    for (fen, plies) in [
        ("bk6/1p6/1P1K4/8/8/8/8/8 b - -", 4),
        ("k7/8/1K6/4b3/8/8/8/7R b - -", 4),
        ("k7/8/1K6/4n3/8/8/8/7R b - -", 4),
    ] {
        let position: Position = fen.parse().unwrap();
        let found = HelpedSearch::new(HelpedAim::Stalemate, plies).run(&position, &small());
        let expected = solutions(HelpedAim::Stalemate, &position, plies);
        assert_eq!(found.unwrap().unwrap().proof.solutions, expected, "{fen}");
        assert!(expected > 0, "{fen}");
    }
}
