use chess::testing::{KIWIPETE, assorted, naive_perft};

use super::*;

#[test]
fn a_breakdown_equals_the_plain_one() {
    let context = Context::for_tests(64 << 20, 2);
    for &position in &assorted(10) {
        let root = chess::Weighted { position, weight: 1 };
        let mut expected = Tally::default();
        counter::count_plainly(&context, Measure::Breakdown, &root, 3, &mut expected).unwrap();
        assert_eq!(
            perft(&context, &position, 3, Measure::Breakdown).unwrap(),
            expected,
            "{position}"
        );
    }
}

#[test]
fn shallow_counts_equal_the_naive_ones() {
    let context = Context::for_tests(64 << 20, 2);
    for (position, depth) in assorted(50).iter().zip((0..5).cycle()) {
        for measure in [Measure::Nodes, Measure::Breakdown, Measure::Classes, Measure::Divide] {
            let tally = perft(&context, position, depth, measure).unwrap();
            assert_eq!(tally.nodes(), naive_perft(position, depth), "{position}");
        }
    }
}

#[test]
fn a_divided_count_equals_a_count_after_each_move() {
    let fens = [
        (KIWIPETE, 5),
        ("n1n5/PPPk4/8/8/8/8/4Kppp/5N1N b - -", 6),
        ("7k/8/6K1/8/8/8/8/1R6 w - -", 21),
    ];
    for (fen, depth) in fens {
        let context = Context::for_tests(40 << 20, 2);
        let root: Position = fen.parse().unwrap();
        let apart =
            |mv| perft(&context, &root.apply(mv), depth - 1, Measure::Nodes).unwrap().nodes();
        let expected = Tally::divided(first_moves(&root).into_iter().map(apart).collect()).unwrap();
        assert!(perft(&context, &root, depth, Measure::Divide).unwrap() == expected, "{fen}");
    }
}

#[test]
fn only_lines_that_repay_their_files_are_merged() {
    assert_eq!(lines_if_few(&Position::START, 3), Some(20 + 400 + 8902));
    assert_eq!(lines_if_few(&Position::START, 4), None);
    let stalemate = "7k/5Q2/6K1/8/8/8/8/8 b - -".parse().unwrap();
    assert_eq!(lines_if_few(&stalemate, 999), Some(0));
}

#[test]
fn a_leap_gives_the_ply_that_steps_give() {
    let context = Context::for_tests(40 << 20, 2);
    let cases =
        [(KIWIPETE, 9, Some(2)), (KIWIPETE, 1, None), ("k7/8/8/8/8/8/8/7K w - -", 7, Some(7))];
    for (fen, last, expected) in cases {
        let root = Root::single(&fen.parse().unwrap(), Castling::Standard);
        let writer = Writer::scratch(&root, &std::env::temp_dir(), &context.budget).unwrap();
        let start = Goal::of_ply(0).reach(&context, &writer).unwrap();
        let small_ply = small_ply::SmallPly::from(&context, &start, last).unwrap();
        assert_eq!(small_ply.as_ref().map(|small_ply| small_ply.ply), expected, "{fen}");
        let Some(small_ply) = small_ply else { continue };
        let stepped = Goal::of_ply(small_ply.ply).reach(&context, &writer).unwrap();
        assert_eq!(stepped.unique(), small_ply.positions.len() as u64);
        for one in &small_ply.positions {
            assert_eq!(stepped.weight_of(&one.position).unwrap().0, one.weight);
        }
    }
}
