//! Tells when a game has ended and how, which UCI never says.
//!
//! The side that ends a game sees that, and the other does not: its GUI just starts the next one.
//! So a game also counts as lost if it broke off when the opponent could mate with one move. That
//! move is not added. Otherwise a book would learn its wins and not its losses.

use std::path::Path;

use base::error::Result;
use base::options::Options;
use base::runtime::Context;
use chess::{Castling, Color, Half, Position, Role};
use formats::pgn::write_game;
use formats::scoresheet::Scoresheet;

use super::recent::{Learned, RecentGames};
use crate::write::scratch_near;
use crate::{Arrival, BookMaker, Known, Results, text};

const DRAW: &str = "1/2-1/2";

/// A game that is over.
pub struct Ended {
    game: Scoresheet,
    result: &'static str,
    /// The side that we played, if we made any move.
    our_side: Option<Color>,
}

#[derive(Default)]
pub struct GameWatch {
    /// The game after our last move, if that did not end it.
    after_our_move: Option<Scoresheet>,
    /// A game that is shown to have ended, unless the next command shows it was only looked at.
    shown: Option<Scoresheet>,
    /// The last game that ended, since a GUI may show its end twice.
    last: Option<Scoresheet>,
    our_side: Option<Color>,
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
        self.our_side = Some(before.turn);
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
        Some(Ended { game, result, our_side: self.our_side })
    }
}

/// A game that ends with our move is lost if the opponent can mate.
fn broken_off(game: Scoresheet) -> Option<Ended> {
    let end = game.end();
    let mate = end.raw_moves().into_iter().map(|mv| end.apply(mv)).find(Position::is_checkmate)?;
    Some(Ended { game, result: result_of(&mate)?, our_side: Some(!end.turn) })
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

/// Adds a game to a book, unless its other player has done so.
pub fn add_game(context: &Context, book: &Path, ended: &Ended, options: &Options) -> Result<()> {
    let Ended { game, result, our_side } = ended;
    let has_last_move = result_of(&game.end()).is_some();
    // Both players have seen the game up to here.
    let shared = game.up_to(game.plies() - usize::from(has_last_move));
    let scratch = scratch_near(book, &context.budget)?;
    let mut file = scratch.list("game")?;
    let mut maker = BookMaker::of_games([file.path()]);
    let mut recent = RecentGames::open(context, book)?;
    match our_side.and_then(|side| recent.pair(&shared, side, has_last_move)) {
        None => {
            let mut tags = game.pgn_tags();
            tags.push(("Result".into(), (*result).into()));
            file.extend(write_game(&tags, &game.numbered_san(0, &game.moves())?).as_bytes())?;
        }
        Some(Learned::AllButLastMove)
            if game.end().is_checkmate() && is_within(book, game, context)? =>
        {
            file.extend(&line_of_mate(game))?;
            std::mem::swap(&mut maker.games, &mut maker.books);
        }
        Some(_) => return recent.save(),
    }
    file.flush()?;
    maker.game_filter.castling = Castling::chess960_if(!game.position(0).castles_as_standard());
    maker.add_to(book, options)?;
    recent.save()
}

fn is_within(book: &Path, game: &Scoresheet, context: &Context) -> Result<bool> {
    let limit = text::max_ply_of(book, context.budget.memory())?;
    Ok(limit.is_none_or(|plies| game.plies() <= plies as usize))
}

/// A text book of nothing but a game's last position.
fn line_of_mate(game: &Scoresheet) -> Vec<u8> {
    let last = game.plies() - 1;
    let before = game.position(last);
    let mut results = Results::default();
    *(if before.turn == Color::White { &mut results.white } else { &mut results.black }) = 1;
    let arrival = Arrival::of(&before, game.raw_moves(usize::MAX)[last], &game.end());
    let mut book = text::Preamble::default().render().into_bytes();
    text::write_line(&game.end(), &Known::after(arrival, results), &mut book);
    book
}
