use std::collections::{BTreeMap, HashMap};

use base::runtime::Context;
use chess::testing::assorted;
use chess::{Castling, Position};
use store::Writer;
use store::manifest::Root;

use crate::recounts::{Recount, Recounts};
use crate::{Formation, certify};
use plies::enumerate::Goal;
use plies::enumerate::formations::PlyCounts;

/// The figures of each formation, by the definition.
fn naive(root: &Position, ply: u32) -> BTreeMap<Formation, PlyCounts> {
    let mut weights = HashMap::from([(*root, 1u64)]);
    for _ in 0..ply {
        for (position, weight) in std::mem::take(&mut weights) {
            for mv in position.raw_moves() {
                *weights.entry(position.apply(mv)).or_default() += weight;
            }
        }
    }
    let mut formations: BTreeMap<Formation, PlyCounts> = BTreeMap::new();
    let mut diagrams: HashMap<_, u64> = HashMap::new();
    for (position, weight) in weights {
        let formation = Formation::of(&position);
        let counts = formations.entry(formation).or_default();
        counts.unique += 1;
        counts.once += u64::from(weight == 1);
        *diagrams.entry((formation, position.letters())).or_default() += weight;
    }
    for ((formation, _), weight) in diagrams {
        let counts = formations.entry(formation).or_default();
        counts.diagrams += 1;
        counts.diagrams_once += u64::from(weight == 1);
    }
    formations
}

#[test]
fn the_two_methods_agree_on_300_odd_roots() {
    let context = Context::for_tests(40 << 20, 2);
    let folder = tempfile::tempdir().unwrap();
    let mut rng = fastrand::Rng::with_seed(3);
    let roots = assorted(75);
    assert!(roots.iter().filter(|root| !root.castles_as_standard()).count() > 20);
    for (index, root) in roots.iter().enumerate() {
        let lines = chess::testing::naive_perft(root, 2);
        let ply = if lines < 100 {
            5
        } else if lines < 900 {
            4
        } else {
            3
        };
        let mut goal = Goal::counting(ply);
        goal.hints.no_weights = index % 2 == 0;
        let stored = Root::single(root, Castling::Standard);
        let writer = Writer::scratch(&stored, folder.path(), &context.budget).unwrap();
        let certificate = certify::certify(&context, &writer, goal).unwrap();
        if index % 5 == 0 {
            assert_eq!(certificate.formations(), &naive(root, ply), "{root}");
        }

        let mut recount = Recount::new(*root, ply);
        let mut whole = Recounts::new(&certificate);
        whole.formations = recount.run_in(&context, folder.path(), None).unwrap().formations;
        whole.is_whole = true;
        let found = whole.compare(&certificate);
        assert!(found.mismatches.is_empty() && found.share == 1.0, "{root}, ply {ply}: {found:?}");

        // One formation alone is searched for in another way.
        recount.formations = rng.choose_multiple(whole.formations.keys().copied(), 4);
        let expected = recount.formations.iter().map(|it| (*it, whole.formations[it])).collect();
        assert_eq!(
            recount.run_in(&context, folder.path(), None).unwrap().formations,
            expected,
            "{root}, ply {ply}"
        );
    }
}

#[test]
fn a_formation_is_read_in_any_order_and_written_in_one() {
    for text in ["a5 b3", "b3 a5", " B3, A5 ", "b3+a5"] {
        assert_eq!(text.parse::<Formation>().unwrap().to_string(), "a5 b3");
    }
    for text in ["", "e1", "e4 e4", "e4e5", "a3 b3 c3 d3 e3 f3 g3 h3 h4"] {
        assert!(text.parse::<Formation>().is_err(), "{text}");
    }
    assert_eq!(Formation::of(&Position::START.after("e4 c5 Nf3").unwrap()).to_string(), "c5");
}
