//! The flags that say which games and which moves go into a book.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use uniqpos::Color;
use uniqpos::book::{BookMaker, DateRange, MoveFilter, TimeControl};

use crate::flags;
use crate::session::Session;

#[derive(Clone, Copy, ValueEnum)]
pub enum Side {
    White,
    Black,
}

impl From<Side> for Color {
    fn from(side: Side) -> Color {
        match side {
            Side::White => Color::White,
            Side::Black => Color::Black,
        }
    }
}

#[derive(Args)]
pub struct GameArgs {
    /// PGN files, plain or packed; `-` is the standard input
    #[arg(value_name = "PGN", default_value = "-")]
    files: Vec<PathBuf>,
    /// Take positions up to this ply [default: all; for learn, the book's own]
    #[arg(long, value_name = "N")]
    max_ply: Option<u32>,
    /// Both players are rated at least this
    #[arg(long, value_name = "ELO")]
    min_rating: Option<u32>,
    /// Both players are rated at most this
    #[arg(long, value_name = "ELO")]
    max_rating: Option<u32>,
    /// Played on or after this date: 2024, 2024-05 or 2024-05-17
    #[arg(long, value_name = "DATE")]
    since: Option<DateRange>,
    /// Played on or before this date
    #[arg(long, value_name = "DATE")]
    until: Option<DateRange>,
    /// One of the players has all the words of this name; may be repeated
    #[arg(long = "player", value_name = "NAME")]
    players: Vec<String>,
    /// The same, for White
    #[arg(long, value_name = "NAME")]
    white: Vec<String>,
    /// The same, for Black
    #[arg(long, value_name = "NAME")]
    black: Vec<String>,
    /// bullet, blitz, rapid, classical, correspondence, or seconds such as 180+2; may be repeated
    #[arg(long = "time-control", value_name = "CONTROL", value_delimiter = ',')]
    time_controls: Vec<TimeControl>,
    /// Take side lines too, as unfinished games
    #[arg(long)]
    variations: bool,
    /// Take games with the result * too, as neither wins nor draws
    #[arg(long)]
    unfinished: bool,
    /// Count a game once, however often its moves and result come
    #[arg(long)]
    unique_games: bool,
    /// Stop at the first bad game, and write nothing
    #[arg(long)]
    strict: bool,
    /// Write the book even if a file is cut short, or many of its games are bad
    #[arg(long, conflicts_with = "strict")]
    lenient: bool,
}

#[derive(Args)]
pub struct FilterArgs {
    /// A move needs this many games
    #[arg(long, value_name = "N", default_value = "1")]
    min_games: u64,
    /// A move needs this score for the side that makes it: 0.45 or 45%
    #[arg(long, value_name = "SCORE", default_value = "0", value_parser = flags::share)]
    min_score: f64,
}

impl GameArgs {
    pub fn maker(&self, session: &Session) -> BookMaker {
        let mut maker = BookMaker::of_games(&self.files);
        maker.strict = self.strict;
        maker.lenient = self.lenient;
        maker.unique_games = self.unique_games;
        let filter = &mut maker.game_filter;
        filter.players = self.players.clone();
        filter.white = self.white.clone();
        filter.black = self.black.clone();
        filter.time_controls = self.time_controls.clone();
        filter.variations = self.variations;
        filter.unfinished = self.unfinished;
        filter.max_ply = self.max_ply;
        filter.since = self.since;
        filter.until = self.until;
        filter.castling = session.castling();
        if self.min_rating.is_some() || self.max_rating.is_some() {
            filter.rating =
                Some(self.min_rating.unwrap_or(0)..=self.max_rating.unwrap_or(u32::MAX));
        }
        maker
    }
}

impl FilterArgs {
    pub fn filter(&self) -> MoveFilter {
        let mut filter = MoveFilter::default();
        filter.min_games = self.min_games;
        filter.min_score = self.min_score;
        filter
    }
}
