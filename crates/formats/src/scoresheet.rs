//! One game: where it starts, and its moves with their real numbers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base::error::{Error, Result};
use base::options::Options;
use chess::bitboard::Bitboard;
use chess::{Castling, Color, Move, Position, RawMove, fen};

use super::input;
use super::pgn::{self, Game, GameFilter, GameSource, Splitter};

/// Keeps move numbers far from any overflow.
const MAX_CLOCK: u32 = 1_000_000;
/// Tags that follow from the moves, and are written afresh.
const DERIVED_TAGS: [&str; 4] = ["FEN", "SetUp", "Variant", "PlyCount"];

/// A game: its first position, its clocks, its moves and any PGN tags. A *ply* here is the number
/// of moves that have been made; a ply past the end stands for the end.
///
/// ```
/// # mod uniqpos { pub use {chess::*, base::error::Error, base::options::Options, uniqpos_formats::scoresheet::Scoresheet}; }
/// use uniqpos::{Position, Scoresheet};
///
/// let mut game = Scoresheet::from(Position::START);
/// game.push_line("e4 c5 Nf3")?;
/// assert!(game.fen(3).ends_with(" b KQkq - 1 2"));
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scoresheet {
    /// One more than there are moves.
    positions: Vec<Position>,
    moves: Vec<RawMove>,
    /// At the start: the pawn that has just made a double step, and the FEN's two clocks.
    passed: Bitboard,
    clocks: [u32; 2],
    tags: Vec<(String, String)>,
    /// The file that it was read from and its text there, for as long as it has those moves.
    source: Option<Arc<(PathBuf, GameSource)>>,
}

impl From<Position> for Scoresheet {
    fn from(start: Position) -> Scoresheet {
        Scoresheet::starting(start, 0)
    }
}

impl Scoresheet {
    pub(crate) fn starting(start: Position, passed: Bitboard) -> Scoresheet {
        let positions = vec![start];
        Scoresheet {
            positions,
            moves: Vec::new(),
            passed,
            clocks: [0, 1],
            tags: Vec::new(),
            source: None,
        }
    }

    /// A game with no moves yet. It keeps the FEN's clocks.
    ///
    /// # Errors
    ///
    /// `Input`, if the text is no position.
    pub fn from_fen(text: &str, castling: Castling) -> Result<Scoresheet> {
        let parsed = fen::parse_alone(text, castling)?;
        Ok(Scoresheet::starting(parsed.position, parsed.passed).with_clocks(parsed.rest))
    }

    /// Takes the clocks from what follows the four fields of a FEN.
    pub(crate) fn with_clocks(mut self, text: &str) -> Scoresheet {
        let clocks = text.split_whitespace().map_while(|word| word.parse::<u32>().ok());
        for (held, given) in self.clocks.iter_mut().zip(clocks) {
            *held = given.clamp(*held, MAX_CLOCK);
        }
        self
    }

    /// The main line of a game in a PGN file. Games are numbered from 1.
    ///
    /// # Errors
    ///
    /// `Input`, if the file cannot be read, lacks that game, or the game is bad.
    pub fn from_pgn(
        file: impl AsRef<Path>,
        number: u64,
        castling: Castling,
        options: &Options,
    ) -> Result<Scoresheet> {
        let file = file.as_ref();
        let context = options.context()?;
        let splitter = Splitter::new(input::open_text(file, context.budget.memory())?.reader);
        let filter = GameFilter { castling, ..GameFilter::default() };
        let mut count = 0;
        for found in pgn::whole_games(file, splitter, filter) {
            context.check()?;
            let (line, game) = found?;
            count += 1;
            if count == number {
                let place = format!("{}:{line}", file.display());
                let (game, source) = game.map_err(|cause| Error::input(cause.after(&place)))?;
                for warning in &game.warnings {
                    context.warn(warning.after(&place));
                }
                let source = Some(Arc::new((file.into(), source)));
                return Ok(Scoresheet { source, ..Scoresheet::of_game(game, castling)? });
            }
        }
        Err(Error::input(format!("{} has no game {number}: it holds {count}", file.display())))
    }

    #[doc(hidden)]
    pub fn source(&self) -> Option<&(PathBuf, GameSource)> {
        self.source.as_deref()
    }

    #[doc(hidden)]
    pub fn of_game(game: Game, castling: Castling) -> Result<Scoresheet> {
        let mut sheet = match game.tag("FEN").filter(|text| !text.is_empty()) {
            Some(text) => Scoresheet::from_fen(text, castling)?,
            None => Position::START.into(),
        };
        for mv in game.plies.iter().filter_map(|&(_, mv)| mv) {
            sheet.push_raw(mv);
        }
        Ok(Scoresheet { tags: game.tags, ..sheet })
    }

    /// The number of moves.
    pub fn plies(&self) -> usize {
        self.moves.len()
    }

    /// The position after some of the moves.
    pub fn position(&self, ply: usize) -> Position {
        self.positions[ply.min(self.plies())]
    }

    /// The position after all of them.
    pub fn end(&self) -> Position {
        self.position(usize::MAX)
    }

    /// The moves.
    pub fn moves(&self) -> Vec<Move> {
        self.position(0).to_line(&self.moves)
    }

    #[doc(hidden)]
    pub fn raw_moves(&self, ply: usize) -> &[RawMove] {
        &self.moves[..ply.min(self.plies())]
    }

    /// Adds a move at the end, or fails if it is illegal there.
    ///
    /// # Errors
    ///
    /// `Input`, if the move is not legal there.
    pub fn push(&mut self, mv: Move) -> Result<()> {
        self.push_raw(self.end().to_raw(mv)?);
        Ok(())
    }

    /// Adds a line of moves in UCI or SAN, or fails and adds none.
    ///
    /// # Errors
    ///
    /// `Input`, if a move cannot be read, is not legal, or could be either of two.
    pub fn push_line(&mut self, text: &str) -> Result<()> {
        for mv in self.end().parse_raw_line(text)? {
            self.push_raw(mv);
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn push_raw(&mut self, mv: RawMove) {
        self.positions.push(self.end().apply(mv));
        self.moves.push(mv);
        self.source = None;
    }

    /// The game up to a ply.
    #[must_use]
    pub fn up_to(&self, ply: usize) -> Scoresheet {
        let mut start = Scoresheet { source: None, ..self.clone() };
        start.moves.truncate(ply);
        start.positions.truncate(start.moves.len() + 1);
        start
    }

    /// The number of the move that is made from a ply.
    pub fn move_number(&self, ply: usize) -> u32 {
        let ply = ply.min(self.plies()) + usize::from(self.position(0).turn == Color::Black);
        self.clocks[1] + (ply / 2) as u32
    }

    /// The FEN at a ply, with the game's clocks.
    pub fn fen(&self, ply: usize) -> String {
        self.position(ply).fen_with(0, self.clocks_at(ply))
    }

    fn clocks_at(&self, ply: usize) -> [u32; 2] {
        let mut clock = self.clocks[0];
        for (before, &mv) in self.positions.iter().zip(self.raw_moves(ply)) {
            let resets = before.is_capture(mv) || before.us.pawns() & mv.from.bit() != 0;
            clock = if resets { 0 } else { clock + 1 };
        }
        [clock, self.move_number(ply)]
    }

    /// Whether the position at a ply stands for the third time, or after fifty moves with no
    /// capture and no move of a pawn.
    pub fn may_claim_draw(&self, ply: usize) -> bool {
        let position = self.position(ply);
        let times = self.positions.iter().take(ply + 1).filter(|it| **it == position).count();
        times >= 3 || self.clocks_at(ply)[0] >= 100
    }

    /// The pawn that has just made a double step, whether it can be taken or not.
    #[doc(hidden)]
    pub fn double_stepper(&self, ply: usize) -> Bitboard {
        self.raw_moves(ply).last().map_or(self.passed, |mv| mv.double_stepper())
    }

    /// The FEN that an engine would have at a ply: it keeps a square that no legal capture uses.
    #[doc(hidden)]
    pub fn fen_as_given(&self, ply: usize) -> String {
        let clocks = if ply == 0 { self.clocks } else { [0, 1] };
        self.position(ply).fen_with(self.double_stepper(ply), clocks)
    }

    /// Each move of a legal line from a ply, in SAN with the game's move numbers.
    ///
    /// # Errors
    ///
    /// `Input`, if a move is not legal.
    pub fn numbered_san(&self, ply: usize, line: &[Move]) -> Result<Vec<String>> {
        let position = self.position(ply);
        Ok(position.numbered_san(self.move_number(ply), &position.to_raw_line(line)?))
    }

    /// The value of a PGN tag.
    pub fn tag(&self, name: &str) -> Option<&str> {
        pgn::value_of(&self.tags, name)
    }

    /// The tags for a PGN file that holds this game.
    #[doc(hidden)]
    pub fn pgn_tags(&self) -> Vec<(String, String)> {
        let is_derived = |name: &str| DERIVED_TAGS.iter().any(|it| it.eq_ignore_ascii_case(name));
        let mut tags = self.tags.clone();
        tags.retain(|(name, _)| !is_derived(name));
        if !self.position(0).castles_as_standard() {
            tags.push(("Variant".into(), "Chess960".into()));
        }
        if (self.position(0), self.clocks) != (Position::START, [0, 1]) {
            tags.extend([("SetUp".into(), "1".into()), ("FEN".into(), self.fen(0))]);
        }
        tags
    }
}
