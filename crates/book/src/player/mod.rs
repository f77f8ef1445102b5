//! An engine that plays from a book while it can, and leaves all else to a real one.

mod learn;
mod recent;
mod settings;

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use base::error::{Error, ErrorKind, Result};
use base::fs::output::stream_error;
use base::options::Options;
use base::runtime::Context;
use chess::{Position, RawMove};
use formats::scoresheet::Scoresheet;
use formats::uci::client::Engine;
use formats::uci::{EngineSetup, GO_KEYWORDS, read_gui_lines, read_position};

use self::learn::{Ended, GameWatch, add_game};
use self::settings::Settings;
use super::filter::MoveFilter;
use super::{BookMove, Pick, is_polyglot, probe, text};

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
    /// Add each game to the text book that ends in mate, stalemate or bare material.
    pub learn: bool,
}

impl BookPlayer {
    /// A player of the safest moves, which does not learn.
    pub fn new(book: impl Into<PathBuf>, engine: EngineSetup) -> BookPlayer {
        BookPlayer {
            book: book.into(),
            engine,
            pick: Pick::default(),
            move_filter: MoveFilter::default(),
            learn: false,
        }
    }

    /// Speaks UCI until `quit` or the end of the input.
    ///
    /// # Errors
    ///
    /// `Input`, if the book cannot be read or the engine cannot be started. `Engine`, if the engine
    /// dies, hangs or talks nonsense.
    pub fn serve(
        &self,
        input: impl Read + Send + 'static,
        mut output: impl Write,
        options: &Options,
    ) -> Result<()> {
        if self.learn && is_polyglot(&self.book) {
            let book = self.book.display();
            return Err(Error::input(format!(
                "{book} is a Polyglot book, which holds no results; convert it to a text book"
            )));
        }
        if self.learn && !self.book.exists() {
            text::KIND.check(&self.book, options.replace)?;
        }
        let context = &options.context()?;
        let start = Scoresheet::from(Position::START);
        let settings =
            Settings::new(self.book.clone(), self.pick, self.engine.castling_for(&Position::START));
        self.moves(&start, &settings, options)?;
        let mut engine = Engine::start(context, &self.engine, None)?;
        engine.spell_castling(settings.castling);
        let seed = if let Pick::Random { seed } = self.pick { seed } else { fastrand::u64(..) };
        let mut relay = Relay {
            player: self,
            context,
            options,
            engine,
            output: &mut output,
            settings,
            rng: fastrand::Rng::with_seed(seed),
            game: Some(start),
            owed: 0,
            go: Go::Answered,
            watch: GameWatch::default(),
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
        settings: &Settings,
        options: &Options,
    ) -> Result<Vec<BookMove>> {
        if self.learn && !settings.book.exists() {
            return Ok(Vec::new());
        }
        probe(&settings.book, &game.into(), settings.castling, options)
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
    settings: Settings,
    rng: fastrand::Rng,
    /// `None` after a `position` that we cannot read. The engine then answers alone.
    game: Option<Scoresheet>,
    /// The engine's `readyok` and `bestmove` lines that are still to come.
    owed: usize,
    go: Go,
    watch: GameWatch,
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
                .map(|game| game.end().uci(mv, self.settings.castling))
                .unwrap_or_default();
            // Match runners want a score before every move. At depth 0 it counts toward no draw.
            self.say(&format!("info depth 0 score cp 0 nodes 0 time 0 pv {uci}"))?;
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
        {
            return self.watch.moved(game).into_iter().try_for_each(|ended| self.learn(ended));
        }
        Ok(())
    }

    /// False for `quit`.
    fn obey(&mut self, line: &str) -> Result<bool> {
        let words: Vec<&str> = line.split_whitespace().collect();
        match (&words[..], &mut self.go) {
            (["quit", ..], _) => return Ok(false),
            (["uci", ..], _) => {
                return self.say(&self.settings.greeting(&self.engine.greeting)).map(|()| true);
            }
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
                let ended = self.watch.close();
                self.learn(ended)?;
            }
            (["setoption", _, name, _, ..], _) if words[3].eq_ignore_ascii_case("value") => {
                let value = line.split_once(words[3]).map_or("", |(_, value)| value.trim());
                match self.settings.set(name, value) {
                    Ok(true) => {}
                    Ok(false) => return Ok(true),
                    Err(cause) => return self.complain(Error::input(cause)).map(|()| true),
                }
            }
            _ => {}
        }
        self.engine.send(line);
        Ok(true)
    }

    fn set_position(&mut self, words: &[&str]) -> Result<()> {
        // A move that is still to come is for the position before.
        self.go = Go::Answered;
        self.game = None;
        match read_position(words, self.settings.castling) {
            Ok((game, _)) => self.game = Some(game),
            Err(error) => self.say(&format!("info string no book here: {error}"))?,
        }
        let ended = self.watch.see(self.game.as_ref());
        self.learn(ended)
    }

    fn start(&mut self, line: &str, limits: &[&str]) -> Result<()> {
        let is_pondering = limits.contains(&"ponder");
        let is_analysis = self.settings.is_analysing
            || limits.iter().any(|word| ["infinite", "mate", "perft"].contains(word));
        if is_pondering || is_analysis {
            self.watch.only_look();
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
        let ply = 2 * (game.move_number(game.plies()) as usize - 1) + position.turn as usize;
        if !self.settings.is_wanted || !self.settings.has_book() || ply >= self.settings.depth {
            return Ok(None);
        }
        let mut moves = match self.player.moves(game, &self.settings, self.options) {
            Ok(moves) => moves,
            Err(error) => return self.complain(error).map(|()| None),
        };
        let named = limits.iter().skip_while(|&&word| word != "searchmoves").skip(1);
        let named: Vec<_> = named.take_while(|word| !GO_KEYWORDS.contains(word)).collect();
        moves.retain(|it| {
            named.is_empty()
                || named.iter().any(|word| position.parse_move(word).is_ok_and(|mv| mv == it.mv))
        });
        // Whether to repeat a position is for the engine to say: a book would go round for ever.
        let is_new = |after: Position| (0..game.plies()).all(|ply| game.position(ply) != after);
        moves.retain(|it| position.play(it.mv).is_ok_and(is_new));
        let pick = match self.settings.pick {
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

    fn learn(&mut self, ended: Option<Ended>) -> Result<()> {
        let Some(ended) = ended.filter(|_| self.player.learn && self.settings.has_book()) else {
            return Ok(());
        };
        add_game(self.context, &self.settings.book, &ended, self.options)
            .or_else(|error| self.complain(error))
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
        let ended = self.watch.close();
        self.learn(ended)
    }
}
