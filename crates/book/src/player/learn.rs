//! Tells when a game has ended and how, which UCI never says.
//!
//! The side that ends a game sees that, and the other does not: its GUI just starts the next one.
//! So a game also counts as ended if it broke off when the opponent could end it with one move.
//! Otherwise a book would learn its wins and not its losses.

use std::path::Path;

use base::error::Result;
use base::options::Options;
use chess::{Castling, Color, Half, Position, Role};
use formats::pgn::write_game;
use formats::scoresheet::Scoresheet;

use crate::BookMaker;
use crate::write::scratch_near;

const DRAW: &str = "1/2-1/2";

/// A game that is over, and its result.
pub type Ended = (Scoresheet, &'static str);

#[derive(Default)]
pub struct GameWatch {
    /// The game after our last move, if that did not end it.
    after_our_move: Option<Scoresheet>,
    /// A game that is shown to have ended, unless the next command shows it was only looked at.
    shown: Option<Scoresheet>,
    /// The last game that ended, since a GUI may show its end twice.
    last: Option<Scoresheet>,
}

impl GameWatch {
    /// The GUI has set a position. This gives any game that was shown to end before.
    pub fn see(&mut self, game: Option<&Scoresheet>) -> Option<Ended> {
        let ended = self.take_shown();
        self.shown =
            game.filter(|game| game.plies() > 0 && result_of(&game.end()).is_some()).cloned();
        ended
    }

    /// The position is only to be analysed or pondered on.
    pub fn only_look(&mut self) {
        self.shown = None;
    }

    /// We have moved, and the game is now this. It gives that game if it is over, and one before
    /// it that broke off.
    pub fn moved(&mut self, game: Scoresheet) -> [Option<Ended>; 2] {
        let before = game.position(game.plies().saturating_sub(1));
        // The game goes on, or a move has been taken back.
        let is_same_game = |earlier: &Scoresheet| {
            let end = earlier.end();
            end.raw_moves().into_iter().any(|mv| end.apply(mv) == before)
                || (2..=earlier.plies()).any(|ply| earlier.position(ply) == before)
                || end == before
        };
        let earlier = self.after_our_move.take().filter(|earlier| !is_same_game(earlier));
        if result_of(&game.end()).is_some() {
            self.shown = Some(game);
        } else {
            self.after_our_move = Some(game);
        }
        [earlier.and_then(broken_off), self.take_shown()]
    }

    /// A new game begins, or the GUI has left.
    pub fn close(&mut self) -> Option<Ended> {
        let ended = self.take_shown().or_else(|| broken_off(self.after_our_move.take()?));
        *self = GameWatch::default();
        ended
    }

    fn take_shown(&mut self) -> Option<Ended> {
        let game = self.shown.take()?;
        self.after_our_move = None;
        let result = result_of(&game.end()).filter(|_| self.last.as_ref() != Some(&game))?;
        self.last = Some(game.clone());
        Some((game, result))
    }
}

/// The end that the side to move could give a game: a mate, or else a draw. The move itself is
/// added only if there is no other that does so.
fn broken_off(mut game: Scoresheet) -> Option<Ended> {
    let end = game.end();
    let ending = |mv| Some((mv, result_of(&end.apply(mv))?));
    let mut endings: Vec<_> = end.raw_moves().into_iter().filter_map(ending).collect();
    let &(mv, result) = endings.iter().min_by_key(|&&(_, result)| result == DRAW)?;
    endings.retain(|&(_, other)| other == result);
    if endings.len() == 1 {
        game.push_raw(mv);
    }
    Some((game, result))
}

/// The result, if the position alone shows it.
fn result_of(position: &Position) -> Option<&'static str> {
    let minors = |half: Half| half.of(Role::Knight) | half.of(Role::Bishop);
    let men = position.occupied().count_ones();
    let is_bare = men == 2 || men == 3 && minors(position.us) | minors(position.them) != 0;
    match position.turn {
        Color::White if position.is_checkmate() => Some("0-1"),
        Color::Black if position.is_checkmate() => Some("1-0"),
        _ => (is_bare || position.is_stalemate()).then_some(DRAW),
    }
}

pub fn add_game(book: &Path, (game, result): &Ended, options: &Options) -> Result<()> {
    let mut tags = game.pgn_tags();
    tags.push(("Result".into(), (*result).into()));
    let scratch = scratch_near(book, &options.budget()?)?;
    let mut file = scratch.list("game.pgn")?;
    file.extend(write_game(&tags, &game.numbered_san(0, &game.moves())?).as_bytes())?;
    file.flush()?;
    let mut maker = BookMaker::of_games([file.path()]);
    maker.game_filter.castling = Castling::chess960_if(!game.position(0).castles_as_standard());
    maker.add_to(book, options).map(drop)
}
