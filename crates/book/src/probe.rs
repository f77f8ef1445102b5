//! What a book says of a position's moves, and which to play.

use std::path::Path;

use base::error::Result;
use base::options::Options;
use base::sort::cold_sort;
use chess::bitboard::Bitboard;
use chess::{Castling, Color, Move, Position};
use formats::scoresheet::Scoresheet;

use super::filter::MoveFilter;
use super::{Arrival, Results, Standing, keys, polyglot, sorted};

/// A position to look up. It also knows of a double step that cannot be taken en passant, since
/// a Polyglot key may count one.
#[derive(Clone, Copy, Debug)]
pub struct BookPosition {
    position: Position,
    passed: Bitboard,
}

impl From<Position> for BookPosition {
    fn from(position: Position) -> BookPosition {
        BookPosition { position, passed: 0 }
    }
}

/// The end of a game.
impl From<&Scoresheet> for BookPosition {
    fn from(game: &Scoresheet) -> BookPosition {
        BookPosition { position: game.end(), passed: game.double_stepper(game.plies()) }
    }
}

impl BookPosition {
    /// The position itself.
    pub fn position(&self) -> &Position {
        &self.position
    }
}

/// A move that a book has.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BookMove {
    /// The move.
    pub mv: Move,
    /// How its games ended. A Polyglot book does not say.
    pub results: Option<Results>,
    /// The games, or Polyglot's weight.
    pub weight: u128,
    /// Whether it was played.
    pub standing: Standing,
}

/// How to choose among a book's moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pick {
    /// The highest score.
    Best,
    /// The highest [lower bound](Results::lower_bound) of the score.
    #[default]
    Safe,
    /// The most games.
    Popular,
    /// At random, in proportion to games.
    Random {
        /// The same seed makes the same choice.
        seed: u64,
    },
}

/// Whether a book of this name is in the Polyglot format: whether it ends in `.bin`.
pub fn is_polyglot(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

/// A book's moves, most played first. A text book is asked about the position after each legal
/// move, so it also knows the moves that only transpose into it. Those come last.
///
/// # Errors
///
/// `Input`, if the book cannot be read. `Newer`, for one of a later version.
pub fn probe(
    book: impl AsRef<Path>,
    at: &BookPosition,
    castling: Castling,
    options: &Options,
) -> Result<Vec<BookMove>> {
    let book = book.as_ref();
    let position = &at.position;
    let mut found = Vec::new();
    if is_polyglot(book) {
        for (mv, weight) in polyglot::probe(book, position, keys::key(position, at.passed))? {
            let mv = position.to_move(mv);
            found.push(BookMove {
                mv,
                results: None,
                weight: weight.into(),
                standing: Standing::Played,
            });
        }
    } else {
        let moves = position.raw_moves();
        let after: Vec<Position> = moves.iter().map(|&mv| position.apply(mv)).collect();
        let known = sorted::lookup(&options.context()?, book, castling, &after)?;
        for ((mv, after), known) in moves.into_iter().zip(&after).zip(known) {
            let arrival = Arrival::of(position, mv, after);
            let standing = arrival.standing_among(&known.arrivals);
            if let Some(standing) = standing.filter(|_| known.results.weight() > 0) {
                let mv = position.to_move(mv);
                let results = known.results_after(arrival);
                let weight = results.weight();
                found.push(BookMove { mv, results: Some(results), weight, standing });
            }
        }
    }
    cold_sort(&mut found, |found| {
        (found.standing == Standing::Transposes, !found.weight, found.mv.uci(castling))
    });
    Ok(found)
}

impl Pick {
    /// Chooses among the moves that [`probe`] gave, for the side that is to move. It never
    /// chooses one that has only lost.
    pub fn choose(self, moves: &[BookMove], mover: Color, filter: &MoveFilter) -> Option<Move> {
        let is_admitted = |found: &&BookMove| {
            found.weight > 0
                && found.standing != Standing::Transposes
                && found.results.is_none_or(|results| {
                    filter.admit(&results, mover) && !results.has_only_lost(mover)
                })
        };
        let rate = if self == Pick::Safe { Results::lower_bound } else { Results::score };
        let score = |found: &BookMove| found.results.map_or(0.0, |results| rate(&results, mover));
        let mut moves = moves.iter().filter(is_admitted);
        let chosen = match self {
            Pick::Popular => moves.next(),
            Pick::Best | Pick::Safe => {
                moves.reduce(|best, next| if score(next) > score(best) { next } else { best })
            }
            Pick::Random { seed } => {
                let total: u128 = moves.clone().map(|found| found.weight).sum();
                let ticket = fastrand::Rng::with_seed(seed).u128(..total.max(1));
                let mut passed = 0;
                moves.find(|found| {
                    passed += found.weight;
                    ticket < passed
                })
            }
        };
        chosen.map(|found| found.mv)
    }
}
