//! Finds the place where another engine's perft goes wrong.

use std::collections::BTreeMap;

use base::error::Result;
use base::runtime::Context;
use chess::{Position, RawMove};
use formats::scoresheet::Scoresheet;
use formats::uci::client::Engine;
use formats::uci::perft::{PerftCommand, Reply};
use plies::perft::{Measure, first_moves, perft};

use super::symptoms::{self, Suspects};

/// The place where an engine's count first goes wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The moves from the suite's position, in UCI as the engine was given them.
    pub moves: Vec<String>,
    /// The position that they lead to.
    pub position: Position,
    /// Its FEN, with any en passant square that the engine was given, even if no capture is legal.
    pub fen: String,
    /// What the engine does wrong there.
    pub description: String,
    /// It has at least one.
    pub(super) suspects: Suspects,
}

const RIGHT_FROM_HERE: &str = "the engine is right when started here, but not on the way: suspect undoing moves, or its hash table";

/// Our count after each move, by the move in UCI.
type CountsByMove = BTreeMap<String, (RawMove, u128)>;

enum DivideComparison {
    Same,
    /// The moves are right, but the count after this one is not.
    DiffersAfter(String, RawMove),
    Wrong(String, Suspects),
}

fn wrong(description: impl Into<String>, cause: &'static str) -> DivideComparison {
    DivideComparison::Wrong(description.into(), vec![cause])
}

/// `otherwise` is the cause if no more telling one fits.
fn wrong_move(
    game: &Scoresheet,
    description: String,
    mut suspects: Suspects,
    otherwise: &'static str,
) -> DivideComparison {
    suspects.extend(symptoms::of_moves_before(game));
    suspects.extend(suspects.is_empty().then_some(otherwise));
    DivideComparison::Wrong(description, suspects)
}

fn compare(
    game: &Scoresheet,
    ours: &CountsByMove,
    nodes: u128,
    theirs: &Reply,
) -> DivideComparison {
    if theirs.divide.is_empty() && theirs.nodes > 0 {
        return wrong(
            "the engine lists no moves, so the fault cannot be followed",
            "a wrong total",
        );
    }
    if let Some((uci, _)) = theirs.divide.iter().find(|(uci, _)| !ours.contains_key(uci)) {
        let description = format!("the engine plays the illegal move {uci}");
        return wrong_move(
            game,
            description,
            symptoms::of_illegal_move(game, uci),
            "an impossible move",
        );
    }
    let times = |uci: &String| theirs.divide.iter().filter(|(their, _)| their == uci).count();
    let missed = ours.iter().filter(|(uci, _)| times(uci) == 0);
    if let Some((uci, _)) = missed.clone().next() {
        let moves = Vec::from_iter(missed.map(|(_, &(mv, _))| mv));
        let suspects = symptoms::of_missed_moves(&game.end(), &moves);
        return wrong_move(
            game,
            format!("the engine misses the legal move {uci}"),
            suspects,
            "a missing move",
        );
    }
    if let Some(uci) = ours.keys().find(|uci| times(uci) > 1) {
        return wrong(
            format!("the engine repeats the legal move {uci}"),
            "a move that comes twice",
        );
    }
    for (uci, &(mv, count)) in ours {
        if !theirs.divide.contains(&(uci.clone(), count)) {
            return DivideComparison::DiffersAfter(uci.clone(), mv);
        }
    }
    if theirs.nodes != nodes {
        let total = theirs.nodes;
        let description =
            format!("the engine's moves are right, but its total is {total} and not {nodes}");
        return wrong(description, "a wrong total");
    }
    DivideComparison::Same
}

/// Follows the first move whose count differs, down to a move that is missing or illegal.
/// `None` if the engine agrees with our counter. `depth` is at least 1.
pub fn find_fault(
    context: &Context,
    engine: &mut Engine,
    command: &PerftCommand,
    start: &Scoresheet,
    depth: u32,
) -> Result<Option<Fault>> {
    let castling = engine.setup.castling_for(&start.end());
    let mut game = start.clone();
    let mut moves = Vec::new();
    let mut description = "the engine counts the last move more or less than once".to_owned();
    let mut suspects = vec!["a wrong total"];
    for depth in (1..=depth).rev() {
        let position = game.end();
        let mut ours = CountsByMove::new();
        let tally = perft(context, &position, depth, Measure::Divide)?;
        let nodes = tally.nodes();
        for (mv, count) in first_moves(&position).into_iter().zip(tally.nodes_by_key) {
            ours.insert(position.uci(mv, castling), (mv, count));
        }
        let theirs = command.ask(context, engine, &game, depth, nodes)?;
        (description, suspects) = match compare(&game, &ours, nodes, &theirs) {
            DivideComparison::DiffersAfter(uci, mv) => {
                moves.push(uci);
                game.push_raw(mv);
                continue;
            }
            DivideComparison::Same if moves.is_empty() => return Ok(None),
            DivideComparison::Same => {
                (RIGHT_FROM_HERE.into(), vec!["undoing moves, or a hash table"])
            }
            DivideComparison::Wrong(description, suspects) => (description, suspects),
        };
        break;
    }
    Ok(Some(Fault {
        moves,
        position: game.end(),
        fen: game.fen_as_given(game.plies()),
        description,
        suspects,
    }))
}
