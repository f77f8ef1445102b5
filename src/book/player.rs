//! An engine that plays from a book while it can, and leaves all else to a real one.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use super::write::{expect_text, scratch_near};
use super::{BookMaker, BookMove, MoveFilter, Pick, probe};
use crate::chess::{Castling, Color, Half, Position, RawMove, Role};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::pgn::write_game;
use crate::formats::scoresheet::Scoresheet;
use crate::fs::output::{OutputFile, stream_error};
use crate::options::Options;
use crate::runtime::Context;
use crate::uci::client::Engine;
use crate::uci::{EngineSetup, GO_KEYWORDS, read_gui_lines, read_position};

const POLL: Duration = Duration::from_millis(1);

/// A book in front of another engine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BookPlayer {
    /// A text or Polyglot book.
    pub book: PathBuf,
    /// The engine that takes over. The GUI sets its options, `Hash` and `Threads` among them.
    pub engine: EngineSetup,
    /// How a move is chosen. A random pick draws each move afresh from its seed.
    pub pick: Pick,
    /// Which moves may be chosen.
    pub move_filter: MoveFilter,
    /// Add each game to the text book that is seen to end: in mate, stalemate or bare material.
    pub learn: bool,
}

impl BookPlayer {
    /// A player of the best-scoring moves, which does not learn.
    pub fn new(book: impl Into<PathBuf>, engine: EngineSetup) -> BookPlayer {
        BookPlayer {
            book: book.into(),
            engine,
            pick: Pick::Best,
            move_filter: MoveFilter::default(),
            learn: false,
        }
    }

    /// Speaks UCI until `quit` or the end of the input.
    pub fn serve(
        &self,
        input: impl Read + Send + 'static,
        mut output: impl Write,
        options: &Options,
    ) -> Result<()> {
        if self.learn {
            expect_text(&self.book).and_then(|()| OutputFile::create(&self.book))?;
        }
        let context = &options.context()?;
        let start = Scoresheet::from(Position::START);
        self.moves(&start, self.engine.castling, options)?;
        let mut relay = Relay {
            player: self,
            context,
            options,
            engine: Engine::start(context, &self.engine, None)?,
            output: &mut output,
            castling: self.engine.castling,
            rng: fastrand::Rng::with_seed(if let Pick::Random { seed } = self.pick {
                seed
            } else {
                0
            }),
            game: Some(start),
            owed: 0,
            go: Go::Answered,
            ended: None,
            learned: None,
        };
        let commands = read_gui_lines(input);
        loop {
            relay.hear_engine()?;
            if matches!(relay.go, Go::FromBook { is_pondering: false, .. }) {
                continue;
            }
            match commands.try_recv() {
                Ok(line) if !relay.obey(line.as_ref().map_err(Error::clone)?)? => {
                    return relay.end(true);
                }
                Err(TryRecvError::Disconnected) => return relay.end(false),
                _ => {}
            }
        }
    }

    /// A book that is to learn may not exist yet.
    fn moves(
        &self,
        game: &Scoresheet,
        castling: Castling,
        options: &Options,
    ) -> Result<Vec<BookMove>> {
        if self.learn && !self.book.exists() {
            return Ok(Vec::new());
        }
        probe(&self.book, &game.into(), castling, options)
    }
}

/// The last `go`.
enum Go {
    Answered,
    /// The move is given once the engine owes no answer, and any pondering is over.
    FromBook {
        mv: RawMove,
        is_pondering: bool,
        is_played: bool,
    },
    /// `is_played` is false for as long as its move would be only advice.
    ByEngine {
        is_played: bool,
    },
}

struct Relay<'a> {
    player: &'a BookPlayer,
    context: &'a Context,
    options: &'a Options,
    engine: Engine,
    output: &'a mut dyn Write,
    castling: Castling,
    rng: fastrand::Rng,
    /// `None` after a `position` that we cannot read. The engine then answers alone.
    game: Option<Scoresheet>,
    /// The engine's `readyok` and `bestmove` lines that are still to come.
    owed: usize,
    go: Go,
    /// A game that has ended, unless the next command shows that it was only being looked at.
    ended: Option<Scoresheet>,
    /// The last game that was learned, since a GUI may show its end twice.
    learned: Option<Scoresheet>,
}

impl Relay<'_> {
    fn say(&mut self, line: &str) -> Result<()> {
        writeln!(self.output, "{line}").and_then(|()| self.output.flush()).map_err(stream_error)
    }

    /// Passes on one line of the engine's, and gives a book move that is due.
    fn hear_engine(&mut self) -> Result<()> {
        self.context.check()?;
        if let (&Go::FromBook { mv, is_pondering: false, is_played }, 0) = (&self.go, self.owed) {
            let uci = self
                .game
                .as_ref()
                .map(|game| game.end().uci(mv, self.castling))
                .unwrap_or_default();
            self.say(&format!("info string book move\nbestmove {uci}"))?;
            return self.note_move(&uci, is_played);
        }
        let Some(line) = self.engine.receive(POLL)? else { return Ok(()) };
        self.say(&line)?;
        let words: Vec<&str> = line.split_whitespace().collect();
        if let ["readyok" | "bestmove", ..] | ["Nodes", "searched:", ..] = words[..] {
            self.owed = self.owed.saturating_sub(1);
        }
        match (&words[..], &self.go) {
            (["bestmove", uci, ..], &Go::ByEngine { is_played }) => self.note_move(uci, is_played),
            _ => Ok(()),
        }
    }

    fn note_move(&mut self, uci: &str, is_played: bool) -> Result<()> {
        self.go = Go::Answered;
        if let Some(mut game) = self.game.clone().filter(|_| is_played)
            && game.push_line(uci).is_ok()
            && result_of(&game.end()).is_some()
        {
            self.ended = Some(game);
        }
        self.learn()
    }

    /// False for `quit`.
    fn obey(&mut self, line: &str) -> Result<bool> {
        let words: Vec<&str> = line.split_whitespace().collect();
        match (&words[..], &mut self.go) {
            (["quit", ..], _) => return Ok(false),
            (["uci", ..], _) => return self.greet().map(|()| true),
            (["go", limits @ ..], _) => return self.start(line, limits).map(|()| true),
            ([word @ ("stop" | "ponderhit"), ..], Go::FromBook { is_pondering, is_played, .. }) => {
                *is_pondering = false;
                *is_played = *word == "ponderhit";
                return Ok(true);
            }
            (["ponderhit", ..], Go::ByEngine { is_played }) => *is_played = true,
            (["isready", ..], _) => self.owed += 1,
            (["position", rest @ ..], _) => self.set_position(rest)?,
            (["ucinewgame", ..], _) => {
                self.learn()?;
                self.learned = None;
            }
            (["setoption", "name", name, "value", value], _)
                if name.eq_ignore_ascii_case("UCI_Chess960") =>
            {
                self.castling = Castling::chess960_if(value.eq_ignore_ascii_case("true"));
            }
            _ => {}
        }
        self.engine.send(line);
        Ok(true)
    }

    fn greet(&mut self) -> Result<()> {
        for line in self.engine.greeting.clone() {
            let suffix = if line.starts_with("id name") { " with a uniqpos book" } else { "" };
            self.say(&format!("{line}{suffix}"))?;
        }
        self.say("uciok")
    }

    fn set_position(&mut self, words: &[&str]) -> Result<()> {
        self.learn()?;
        // A move that is still to come is for the position before.
        self.go = Go::Answered;
        self.game = match read_position(words, self.castling) {
            Ok((game, _)) => Some(game),
            Err(error) => {
                return self
                    .say(&format!("info string no book here: {error}"))
                    .map(|()| self.game = None);
            }
        };
        self.ended =
            self.game.clone().filter(|game| game.plies() > 0 && result_of(&game.end()).is_some());
        Ok(())
    }

    fn start(&mut self, line: &str, limits: &[&str]) -> Result<()> {
        let is_pondering = limits.contains(&"ponder");
        let is_analysis = limits.iter().any(|word| ["infinite", "mate", "perft"].contains(word));
        if is_pondering || is_analysis {
            self.ended = None;
        }
        let is_played = !is_pondering && !is_analysis;
        self.go = match if is_analysis { None } else { self.choose(limits)? } {
            Some(mv) => Go::FromBook { mv, is_pondering, is_played },
            None => {
                self.owed += 1;
                self.engine.send(line);
                Go::ByEngine { is_played }
            }
        };
        Ok(())
    }

    /// A book that cannot be read costs its move, and not the game.
    fn choose(&mut self, limits: &[&str]) -> Result<Option<RawMove>> {
        let Some(game) = &self.game else { return Ok(None) };
        let position = game.end();
        let mut moves = match self.player.moves(game, self.castling, self.options) {
            Ok(moves) => moves,
            Err(error) => return self.complain(error).map(|()| None),
        };
        let named = limits.iter().skip_while(|&&word| word != "searchmoves").skip(1);
        let named: Vec<_> = named.take_while(|word| !GO_KEYWORDS.contains(word)).collect();
        moves.retain(|it| {
            named.is_empty()
                || named.iter().any(|word| position.parse_move(word).is_ok_and(|mv| mv == it.mv))
        });
        let pick = match self.player.pick {
            Pick::Random { .. } => Pick::Random { seed: self.rng.u64(..) },
            other => other,
        };
        pick.choose(&moves, position.turn, &self.player.move_filter)
            .map(|mv| position.to_raw(mv))
            .transpose()
    }

    fn complain(&mut self, error: Error) -> Result<()> {
        if error.kind() == ErrorKind::Stopped {
            return Err(error);
        }
        self.context.warn(error.clone());
        self.say(&format!("info string error: {error}"))
    }

    fn learn(&mut self) -> Result<()> {
        let is_new = |game: &Scoresheet| self.player.learn && self.learned.as_ref() != Some(game);
        let Some(game) = self.ended.take().filter(is_new) else { return Ok(()) };
        let added = add_game(&self.player.book, &game, self.options);
        self.learned = Some(game);
        added.or_else(|error| self.complain(error))
    }

    /// Waits for what the engine owes. A search is stopped on `quit`, or if it would never end.
    fn end(&mut self, is_quit: bool) -> Result<()> {
        if is_quit || matches!(self.go, Go::ByEngine { is_played: false }) {
            self.go = Go::Answered;
            self.engine.send("stop");
        }
        let start = Instant::now();
        let patience =
            if is_quit { Duration::from_secs(1) } else { self.engine.patience(Duration::ZERO) };
        while self.owed > 0 && start.elapsed() < patience {
            self.hear_engine()?;
        }
        self.learn()
    }
}

/// The result, if the position alone shows it.
fn result_of(position: &Position) -> Option<&'static str> {
    let minors = |half: Half| half.of(Role::Knight) | half.of(Role::Bishop);
    let men = position.occupied().count_ones();
    let is_bare = men == 2 || men == 3 && minors(position.us) | minors(position.them) != 0;
    match position.turn {
        Color::White if position.is_checkmate() => Some("0-1"),
        Color::Black if position.is_checkmate() => Some("1-0"),
        _ => (is_bare || position.is_stalemate()).then_some("1/2-1/2"),
    }
}

fn add_game(book: &Path, game: &Scoresheet, options: &Options) -> Result<()> {
    let mut tags = game.pgn_tags();
    tags.extend(result_of(&game.end()).map(|result| ("Result".into(), result.into())));
    let (folder, _) = scratch_near(book, &options.budget()?)?;
    let file = folder.path().join("game.pgn");
    OutputFile::replace(
        &file,
        write_game(&tags, &game.numbered_san(0, &game.moves())?).as_bytes(),
    )?;
    let mut maker = BookMaker::of_games([file]);
    maker.game_filter.castling = Castling::chess960_if(!game.position(0).castles_as_standard());
    maker.add_to(book, options).map(drop)
}
