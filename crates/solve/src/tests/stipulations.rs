//! Each stipulation against its definition, by brute force.

use base::runtime::Context;
use chess::testing::scattered;
use chess::{Position, RawMove};

use super::{small, sorted};
use crate::helped::Goal;
use crate::helped::search::Memo;
use crate::helped::turns::{Deadline, LineCounter, Root};
use crate::{Aim, HelpedAim, HelpedSearch, MateSearch, Stipulation};

const POSITIONS: usize = 100;
/// The positions with a solution on which a search is tried.
const SOLVED: usize = 200;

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
        (Aim::Reflexmate | Aim::SemiReflexmate, _) if can_mate(position) => true,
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
        HelpedAim::Reflexmate | HelpedAim::SeriesReflexmate => can_mate(position).into(),
        HelpedAim::SeriesMate | HelpedAim::Mate => position.is_checkmate().into(),
        HelpedAim::SeriesStalemate | HelpedAim::Stalemate => position.is_stalemate().into(),
        HelpedAim::SeriesHelpmate => replies(Position::is_checkmate) as u128,
        HelpedAim::SeriesHelpStalemate => replies(Position::is_stalemate) as u128,
        _ => can_only_mate(position).into(),
    }
}

fn solutions(aim: HelpedAim, position: &Position, moves: u32) -> u128 {
    if matches!(aim, HelpedAim::Reflexmate | HelpedAim::SeriesReflexmate) && can_mate(position) {
        return 0;
    }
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

#[test]
fn semi_reflexmates_equal_their_definition() {
    let aim = Aim::SemiReflexmate;
    let keys_of = |position: &Position| {
        let length = |mv: RawMove| {
            let forces = |&length: &u8| has_forced(aim, &position.apply(mv), length - 1);
            (1..=2).find(forces).map(|length| (mv, length))
        };
        sorted(position, position.raw_moves().into_iter().filter_map(length))
    };
    let is_solved = |it: &Position| children(it).iter().any(can_mate);
    let solved =
        Vec::from_iter(scattered(53, 20_000, 6).into_iter().filter(is_solved).take(SOLVED));
    assert_eq!(solved.len(), SOLVED);
    assert!(solved.iter().any(can_mate), "no attacker could have mated");
    for position in solved {
        let search = MateSearch { aim, ..MateSearch::within(2) };
        let found = search.run(&position, &small()).unwrap().proof.keys;
        let found = found.iter().map(|key| (position.to_raw(key.mv).unwrap(), key.moves));
        assert_eq!(sorted(&position, found), keys_of(&position), "{position}");
    }
}

/// The solutions that the search finds without pictures, or with them.
fn searched(context: &Context, text: &str, position: &Position, has_pictures: bool) -> u128 {
    let Ok(Stipulation::Helped(aim, plies)) = text.parse() else { panic!("{text}") };
    let mut counter =
        LineCounter::new(Memo::new(context, Goal::of(aim, position)), position, plies);
    if has_pictures {
        counter.find_pictures(context, Deadline::default()).unwrap();
        assert!(counter.pictures.is_some());
    }
    let root = Root { position, first_moves: &position.raw_moves(), plies };
    let counts = counter.count_with(context, root, counter.pictures.as_ref(), Deadline::default());
    counts.unwrap().into_iter().sum()
}

#[test]
fn pictures_lose_no_solution() {
    let context = Context::for_tests(1 << 30, 1);
    for (text, moves, men) in [
        ("h#2", 4, 5),
        ("h#1.5", 3, 12),
        ("h=2", 4, 3),
        ("h=1.5", 3, 5),
        ("hr#2", 3, 5),
        ("ser-#3", 3, 5),
        ("ser-=3", 3, 4),
        ("ser-h#3", 3, 5),
        ("ser-h=3", 3, 3),
        ("ser-r#3", 3, 5),
        ("ser-s#3", 3, 7),
        ("hs#2", 3, 7),
    ] {
        let Ok(Stipulation::Helped(aim, _)) = text.parse() else { panic!("{text}") };
        let has_solution = |it: &Position| searched(&context, text, it, false) > 0;
        // Few random positions have a selfmate.
        let wanted = if text.contains("s#") { SOLVED / 10 } else { SOLVED };
        let solved = scattered(54, 40_000, men).into_iter().filter(has_solution).take(wanted);
        let mut tried = 0;
        for position in solved {
            let found = searched(&context, text, &position, true);
            assert_eq!(found, solutions(aim, &position, moves), "{text}: {position}");
            tried += 1;
        }
        assert_eq!(tried, wanted, "{text}");
    }
}

#[test]
fn pictures_allow_for_castling_promotion_and_en_passant() {
    let context = Context::for_tests(1 << 30, 2);
    for (text, fen) in [
        ("h#2.5", "r3k2r/8/8/8/8/8/8/R3K2R w KQkq -"),
        ("h#2", "1rk5/1p6/8/8/8/8/Q7/5KR1 b Gb -"),
        ("h#3", "8/1p4P1/8/2P5/k7/8/1p6/4K3 b - -"),
        ("h=3", "k7/1p6/8/2P5/8/8/4p3/1R4K1 b - -"),
        ("ser-h=7", "k7/1p6/8/1P6/3p4/8/1R1p4/3B2K1 b - -"),
        ("ser-h#5", "r3k3/2pp3p/8/8/8/8/8/Q3K3 b q -"),
    ] {
        let position = Position::from_fen(fen, chess::Castling::Chess960).unwrap().0;
        let expected = searched(&context, text, &position, false);
        assert_eq!(searched(&context, text, &position, true), expected, "{text}: {fen}");
        assert!(expected > 0, "{text}: {fen}");
    }
}

#[test]
fn a_series_reaches_a_diagram_in_as_many_ways_as_brute_force_finds() {
    let mut ends = vec![Position::START];
    for _ in 0..4 {
        let after = ends.iter().flat_map(children).filter(|it| !it.is_check());
        ends = after.map(|it| it.passed()).collect();
    }
    let mut rng = fastrand::Rng::with_seed(55);
    for _ in 0..SOLVED {
        let diagram = ends[rng.usize(..ends.len())].without_rights();
        let ways = ends.iter().filter(|end| end.without_rights() == diagram).count();
        let play = HelpedSearch::new(HelpedAim::SeriesDiagram, 4).run(&diagram.passed(), &small());
        assert_eq!(play.unwrap().unwrap().proof.solutions, ways as u128, "{diagram}");
    }
}

#[test]
fn a_search_stops_at_so_many_solutions_or_at_a_short_one() {
    let run = |search: HelpedSearch| search.run(&Position::START, &small()).unwrap().unwrap().proof;
    let all = run(HelpedSearch::new(HelpedAim::Mate, 5));
    let first = run(HelpedSearch { most: Some(3), ..HelpedSearch::new(HelpedAim::Mate, 5) });
    assert_eq!((all.solutions, all.is_partial), (347, false));
    assert_eq!((first.solutions, first.is_partial), (3, true));
    assert_eq!(first.lines, all.lines[..3]);

    let short =
        run(HelpedSearch { stops_if_short: true, ..HelpedSearch::new(HelpedAim::Mate, 60) });
    assert_eq!((short.solutions, short.shortest, short.is_partial), (0, Some(4), true));
}
