//! What a book says of a position's moves, and which to play.

use std::path::Path;

use super::{Results, MoveFilter, polyglot, text};
use crate::chess::bitboard::Bitboard;
use crate::chess::{Castling, RawMove, Position};
use crate::error::Result;
use crate::runtime::Context;

pub struct BookMove {
    pub mv: RawMove,
    /// A Polyglot book has none.
    pub results: Option<Results>,
    /// The games, or Polyglot's weight.
    pub weight: u128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Pick {
    /// The highest score
    Best,
    /// The most games
    Popular,
    /// At random, in proportion to games
    Random,
}

pub fn is_polyglot(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

/// The book's moves, most played first. A text book is asked about the position after each legal
/// move, so it also knows moves that transpose into it. `passed` is as in [`polyglot::key`].
pub fn moves(
    context: &Context,
    path: &Path,
    position: &Position,
    passed: Bitboard,
    castling: Castling,
) -> Result<Vec<BookMove>> {
    let mut found: Vec<BookMove> = if is_polyglot(path) {
        let entries = polyglot::probe(path, position, polyglot::key(position, passed))?;
        entries
            .into_iter()
            .map(|(mv, weight)| BookMove { mv, results: None, weight: weight.into() })
            .collect()
    } else {
        let moves = position.raw_moves();
        let after: Vec<Position> = moves.iter().map(|&mv| position.apply(mv)).collect();
        let known = moves
            .into_iter()
            .zip(text::lookup(context, path, castling, &after)?)
            .filter(|(_, results)| results.games() > 0);
        known
            .map(|(mv, results)| BookMove { mv, results: Some(results), weight: results.games() })
            .collect()
    };
    found.sort_by_cached_key(|found| (!found.weight, position.uci(found.mv, castling)));
    Ok(found)
}

pub fn choose(
    position: &Position,
    moves: &[BookMove],
    pick: Pick,
    filter: &MoveFilter,
    seed: u64,
) -> Option<RawMove> {
    let admitted = |found: &&BookMove| {
        found.weight > 0
            && found.results.is_none_or(|results| filter.admit(&results, position.turn))
    };
    let mut moves = moves.iter().filter(admitted);
    let score =
        |found: &BookMove| found.results.map_or(0.0, |results| results.score(position.turn));
    let chosen = match pick {
        Pick::Popular => moves.next(),
        Pick::Best => {
            moves.reduce(|best, next| if score(next) > score(best) { next } else { best })
        }
        Pick::Random => {
            let total: u128 = moves.clone().map(|found| found.weight).sum();
            let mut ticket = fastrand::Rng::with_seed(seed).u128(..total.max(1));
            moves.find(|found| ticket.checked_sub(found.weight).map(|rest| ticket = rest).is_none())
        }
    };
    chosen.map(|found| found.mv)
}
