//! Another engine's search: what it reports while it runs, and its move.

use std::time::{Duration, Instant};

use base::error::{Error, ErrorKind, Result};
use base::message::excerpt;
use base::runtime::Context;
use chess::{Move, Position, RawMove};

use super::client::Engine;
use crate::scoresheet::Scoresheet;

/// An engine that is this late with its move is told to stop.
const OVERTIME: Duration = Duration::from_millis(500);
/// Scores in centipawns are held below this, and mates are just above it.
const MATE_VALUE: i32 = 30_000;
const MAX_MATE_MOVES: i32 = 999;
/// Beyond this many centipawns a game is decided, and more of them are no gain.
const DECIDED: i32 = 1000;

/// An engine's judgement, for the side to move. It displays as `+0.35`, `#3` or `#-2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Score {
    /// In hundredths of a pawn.
    Centipawns(i32),
    /// It mates in this many moves. If the number is negative it is mated, and at 0 it is mated now.
    Mate(i32),
}

impl Score {
    /// A number that orders scores. A mate is worth over 30,000.
    pub fn centipawns(self) -> i32 {
        match self {
            Score::Centipawns(value) => value,
            Score::Mate(moves @ 1..) => MATE_VALUE + MAX_MATE_MOVES + 1 - moves,
            Score::Mate(moves) => -MATE_VALUE - MAX_MATE_MOVES - 1 - moves,
        }
    }

    /// The judgement for the side that has just moved, as it was before that move.
    #[doc(hidden)]
    pub fn before_move(self) -> Score {
        match self {
            Score::Mate(moves @ ..=0) => Score::Mate(1 - moves),
            other => -other,
        }
    }

    /// The centipawns that a move loses, if it leaves the other side with the score `after`.
    #[doc(hidden)]
    pub fn loss_to(self, after: Score) -> u32 {
        let value = |score: Score| score.centipawns().clamp(-DECIDED, DECIDED);
        u32::try_from(value(self) - value(after.before_move())).unwrap_or(0)
    }
}

/// The same judgement, for the other side.
impl std::ops::Neg for Score {
    type Output = Score;

    fn neg(self) -> Score {
        match self {
            Score::Centipawns(value) => Score::Centipawns(-value),
            Score::Mate(moves) => Score::Mate(-moves),
        }
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Score::Centipawns(value) => f.pad(&format!("{:+.2}", f64::from(value) / 100.0)),
            Score::Mate(moves) => f.pad(&format!("#{moves}")),
        }
    }
}

/// What an engine makes of a position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evaluation {
    /// The plies that it has searched.
    pub depth: u32,
    /// Its judgement.
    pub score: Score,
    /// The best line. It is empty if there is no legal move.
    pub line: Vec<Move>,
}

impl Evaluation {
    /// For a position that has no move, and so needs no engine.
    #[doc(hidden)]
    pub fn of_ended(position: &Position) -> Option<Evaluation> {
        let score = if position.is_check() { Score::Mate(0) } else { Score::Centipawns(0) };
        (position.count_moves() == 0).then(|| Evaluation { depth: 0, score, line: Vec::new() })
    }
}

/// What an engine is asked for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub time: Duration,
    /// The number of best lines.
    pub lines: usize,
    /// Further words for `go`.
    pub limits: &'a str,
}

/// A search that an engine is making.
pub struct EngineSearch {
    position: Position,
    started: Instant,
    time: Duration,
    is_stopping: bool,
    /// The lines that make an iteration whole.
    wanted: usize,
    /// The exact lines of the iteration that is coming in, best first.
    incoming: Vec<Evaluation>,
    /// The last iteration that was whole.
    whole: Vec<Evaluation>,
    /// Its latest score, even if that is only a bound or has no line.
    last_score: Option<(u32, Score)>,
    pub nodes: u64,
    best: Option<Move>,
}

impl EngineSearch {
    /// Starts a search of a position that has a move.
    pub fn start(
        context: &Context,
        engine: &mut Engine,
        game: &Scoresheet,
        ply: usize,
        Request { time, lines, limits }: Request,
    ) -> Result<EngineSearch> {
        let position = game.position(ply);
        let wanted = engine.show_lines(lines).min(position.count_moves() as usize);
        engine.set_position(context, game, ply)?;
        engine.send(format!("go movetime {} {limits}", time.as_millis().max(1)).trim_end());
        Ok(EngineSearch {
            position,
            started: Instant::now(),
            time,
            is_stopping: false,
            wanted,
            incoming: Vec::new(),
            whole: Vec::new(),
            last_score: None,
            nodes: 0,
            best: None,
        })
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    /// Its move, once it has ended.
    pub fn best(&self) -> Option<Move> {
        self.best
    }

    /// The best lines of one iteration. Once it has ended, the first is that of its move. There
    /// are none if the engine gives no score.
    pub fn lines(&self) -> &[Evaluation] {
        if self.whole.is_empty() { &self.incoming } else { &self.whole }
    }

    pub fn stop(&mut self, engine: &mut Engine) {
        if !std::mem::replace(&mut self.is_stopping, true) {
            self.time = self.time.min(self.started.elapsed());
            engine.send("stop");
        }
    }

    /// Takes in one line, if it comes within `wait`.
    pub fn listen(&mut self, engine: &mut Engine, wait: Duration) -> Result<()> {
        if let Some(line) = engine.receive(wait)? {
            let words: Vec<&str> = line.split_whitespace().collect();
            match words[..] {
                ["info", "string", ..] => {}
                ["info", ref rest @ ..] => self.take_info(rest)?,
                ["bestmove", ref rest @ ..] => return self.take_move(rest.first().unwrap_or(&"")),
                _ => {}
            }
        }
        if self.started.elapsed() > engine.patience(self.time) {
            return Err(engine.hang(self.started.elapsed()));
        }
        if self.started.elapsed() > self.time + OVERTIME {
            self.stop(engine);
        }
        Ok(())
    }

    /// Waits for the move.
    pub fn finish(mut self, context: &Context, engine: &mut Engine) -> Result<EngineSearch> {
        while self.best.is_none() {
            context.check()?;
            self.listen(engine, Duration::from_millis(50))?;
        }
        Ok(self)
    }

    fn nonsense(&self, what: String) -> Error {
        let cause = format!("the engine talks nonsense: {what} in {}; try another", self.position);
        Error::new(ErrorKind::Engine, cause)
    }

    fn read_move(&self, text: &str) -> Result<RawMove> {
        let found = self.position.find_raw_move(text.as_bytes());
        found.map_err(|bad| self.nonsense(format!("\"{}\" is {}", excerpt(text), bad.describe())))
    }

    fn take_info(&mut self, words: &[&str]) -> Result<()> {
        let after =
            |key: &str| words.iter().position(|&word| word == key).map(|at| &words[at + 1..]);
        let number = |key: &str| after(key)?.first()?.parse::<i64>().ok();
        self.nodes = self.nodes.max(number("nodes").map_or(0, |nodes| nodes.max(0) as u64));
        let within = |value: i64, most: i32| value.clamp((-most).into(), most.into()) as i32;
        let score = match (number("cp"), number("mate")) {
            (Some(value), _) => Score::Centipawns(within(value, MATE_VALUE)),
            (_, Some(moves)) => Score::Mate(within(moves, MAX_MATE_MOVES)),
            _ => return Ok(()),
        };
        let depth = number("depth").map_or(0, |depth| within(depth, i32::MAX).max(0) as u32);
        let rank = number("multipv").unwrap_or(1);
        if rank == 1 {
            self.last_score = Some((depth, score));
        }
        let is_exact = after("lowerbound").or(after("upperbound")).is_none();
        let (Some(moves @ [first, ..]), true) = (after("pv"), is_exact) else { return Ok(()) };
        self.read_move(first)?;
        // A line from a hash table may go wrong further down, and other words may follow it.
        let mut position = self.position;
        let mut line = Vec::new();
        for word in moves {
            let Ok(mv) = position.find_raw_move(word.as_bytes()) else { break };
            line.push(position.to_move(mv));
            position = position.apply(mv);
        }
        self.take_line(rank, Evaluation { depth, score, line });
        Ok(())
    }

    /// When an engine is stopped, it may show lines of two iterations together.
    fn take_line(&mut self, rank: i64, found: Evaluation) {
        if rank == 1 {
            self.incoming.clear();
        }
        let fits =
            |above: &Evaluation| above.depth == found.depth && above.line[0] != found.line[0];
        if rank != self.incoming.len() as i64 + 1 || !self.incoming.iter().all(fits) {
            return;
        }
        self.incoming.push(found);
        if self.incoming.len() == self.wanted {
            self.whole.clone_from(&self.incoming);
        }
    }

    fn take_move(&mut self, text: &str) -> Result<()> {
        let best = self.position.to_move(self.read_move(text)?);
        self.best = Some(best);
        let agrees = |lines: &Vec<Evaluation>| lines.first().is_some_and(|it| it.line[0] == best);
        if !agrees(&self.whole) {
            self.whole.clear();
            if !agrees(&self.incoming) {
                let bare = |(depth, score)| Evaluation { depth, score, line: vec![best] };
                self.incoming = Vec::from_iter(self.last_score.map(bare));
            }
        }
        Ok(())
    }
}
