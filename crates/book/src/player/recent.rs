//! The games that players have just added to a book, so that two who meet count their game once.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use base::error::Result;
use base::fs::disk::Disk;
use base::fs::sealed::{self, Sealed};
use base::runtime::Context;
use chess::{Castling, Color};
use formats::scoresheet::Scoresheet;
use serde::{Deserialize, Serialize};

use crate::lock::BookLock;

/// A loser learns of the end only when its next game begins.
const MAX_AGE: Duration = Duration::from_secs(3600);
const MAX_GAMES: usize = 512;
static THIS_PLAYER: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

/// How much of a game is in the book.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Learned {
    Whole,
    AllButLastMove,
}

#[derive(Serialize, Deserialize)]
struct RecentGame {
    /// Its start and its moves, without the last.
    moves: String,
    player: u64,
    was_white: bool,
    learned: Learned,
    time: SystemTime,
}

#[derive(Default, Serialize, Deserialize)]
struct RecentFile(Vec<RecentGame>);

impl Sealed for RecentFile {
    const KIND: &'static str = "recent games";
}

/// The games that only one of their players has reported. They are kept beside the book.
pub struct RecentGames {
    path: PathBuf,
    games: Vec<RecentGame>,
    _lock: Option<BookLock>,
}

impl RecentGames {
    pub fn open(context: &Context, book: &Path) -> Result<RecentGames> {
        let mut path = book.canonicalize().unwrap_or_else(|_| book.into());
        path.as_mut_os_string().push(".uniqpos-recent");
        let _lock = BookLock::acquire(context, &path)?;
        let RecentFile(mut games) =
            sealed::read_or_discard(&Disk::default(), &path)?.unwrap_or_default();
        games.retain(|game| book.exists() && game.time.elapsed().unwrap_or_default() < MAX_AGE);
        Ok(RecentGames { path, games, _lock })
    }

    /// What the opponent has added of a game. If that is nothing, the game is noted for him.
    pub fn pair(&mut self, game: &Scoresheet, side: Color, is_whole: bool) -> Option<Learned> {
        let moves: Vec<String> = game.moves().iter().map(|mv| mv.uci(Castling::Chess960)).collect();
        let ours = RecentGame {
            moves: format!("{} {}", game.position(0), moves.join(" ")),
            player: *THIS_PLAYER,
            was_white: side == Color::White,
            learned: if is_whole { Learned::Whole } else { Learned::AllButLastMove },
            time: SystemTime::now(),
        };
        let is_opponents = |it: &RecentGame| {
            it.moves == ours.moves && it.player != ours.player && it.was_white != ours.was_white
        };
        if let Some(at) = self.games.iter().position(is_opponents) {
            return Some(self.games.remove(at).learned);
        }
        self.games.insert(0, ours);
        self.games.truncate(MAX_GAMES);
        None
    }

    pub fn save(self) -> Result<()> {
        if self.games.is_empty() {
            return Disk::default().remove(&self.path);
        }
        sealed::replace(&Disk::default(), &self.path, &RecentFile(self.games))
    }
}
