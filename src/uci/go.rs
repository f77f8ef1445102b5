//! The `go` command: its limits, and a search for mate that always ends in a move.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use base::error::{Error, ErrorKind, Result};
use base::message::excerpt;
use base::runtime::Context;
use chess::{Castling, Color, Position, RawMove};
use formats::uci::GO_KEYWORDS;
use solve::direct::{Solution, Until, principal_variation};
use solve::last_move::mates_at_once;
use solve::long::ForcedSearch;
use solve::{Aim, MAX_MATE_LENGTH};

/// Mates this short take no time to speak of, so they are looked for even after `stop`.
const ALWAYS_SEARCHED: u8 = 2;
/// The moves that a clock is shared among, unless `movestogo` says.
const MOVES_TO_GO: u64 = 40;
const POLL: Duration = Duration::from_millis(2);

/// What the GUI has said since a `go`.
#[derive(Default)]
pub struct Signals {
    pub stop: Arc<AtomicBool>,
    pub is_hit: AtomicBool,
}

pub struct Limits {
    moves: u8,
    nodes: u64,
    time: Option<Duration>,
    /// Whether the best move waits for `stop`, even if the search has ended.
    is_infinite: bool,
    /// Whether it waits for `ponderhit`, with which its time starts.
    is_pondering: bool,
    /// The legal moves, or those that `searchmoves` names.
    first_moves: Vec<RawMove>,
}

impl Limits {
    /// What cannot be read goes to `complain`, and the rest still holds.
    pub fn parse(words: &[&str], root: &Position, mut complain: impl FnMut(String)) -> Limits {
        let after = |keyword: &str| {
            words.iter().position(|&word| word == keyword).map(|at| &words[at + 1..])
        };
        let mut first_moves = Vec::new();
        let named = after("searchmoves").unwrap_or_default().iter();
        for word in named.take_while(|word| !GO_KEYWORDS.contains(word)) {
            match root.find_raw_move(word.as_bytes()) {
                Ok(mv) => first_moves.push(mv),
                Err(bad) => complain(format!("\"{}\" is {}", excerpt(word), bad.describe())),
            }
        }
        if first_moves.is_empty() {
            first_moves = root.raw_moves();
        }
        // A clock that has run out is negative, and a limit that is no number allows the least.
        let mut value = |keyword: &str| {
            let text = after(keyword)?.first().unwrap_or(&"");
            Some(text.parse::<i64>().map_or_else(
                |_| {
                    complain(format!("{keyword} \"{}\" is not a number", excerpt(text)));
                    0
                },
                |number| number.max(0) as u64,
            ))
        };
        let by_depth = value("depth").map(|plies| plies.div_ceil(2));
        let moves = by_depth.into_iter().chain(value("mate")).min().unwrap_or(u64::MAX);
        let [clock, increment] =
            if root.turn == Color::White { ["wtime", "winc"] } else { ["btime", "binc"] };
        let to_go = value("movestogo").unwrap_or(MOVES_TO_GO).max(2);
        let increment = value(increment).unwrap_or(0);
        let by_clock = value(clock).map(|left| (left / to_go + increment / 2).min(left / 2));
        Limits {
            moves: moves.clamp(1, MAX_MATE_LENGTH.into()) as u8,
            nodes: value("nodes").unwrap_or(u64::MAX),
            time: by_clock.into_iter().chain(value("movetime")).min().map(Duration::from_millis),
            is_infinite: after("infinite").is_some(),
            is_pondering: after("ponder").is_some(),
            first_moves,
        }
    }

    /// Waits for `stop` or `ponderhit`, if the protocol says so.
    pub fn hold_answer(&self, signals: &Signals) {
        let must_wait = || self.is_infinite || self.is_pondering && !signals.is_hit.load(Relaxed);
        while must_wait() && !signals.stop.load(Relaxed) {
            std::thread::sleep(POLL);
        }
    }

    /// Runs a search, and stops it if it was pondering and has had its time since `ponderhit`.
    pub fn keep_time<T>(&self, signals: &Signals, search: impl FnOnce() -> T) -> T {
        let Some(time) = self.time.filter(|_| self.is_pondering) else { return search() };
        let (finished, wait) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let goes_on = |time| wait.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
                while goes_on(POLL) {
                    if signals.is_hit.load(Relaxed) {
                        break;
                    }
                }
                if goes_on(time) {
                    signals.stop.store(true, Relaxed);
                }
            });
            let _finished = finished;
            search()
        })
    }

    /// A move to play when no mate is known: one that allows no mate in one, if there is any.
    pub fn any_move(&self, root: &Position, castling: Castling) -> String {
        let risk = |&&mv: &&RawMove| (mates_at_once(&root.apply(mv)), !root.is_capture(mv));
        self.first_moves.iter().min_by_key(risk).map_or("0000".into(), |&mv| root.uci(mv, castling))
    }
}

pub struct GoAnswer {
    /// Whole `info` lines.
    pub info: String,
    pub key: Option<String>,
}

/// `context` can be stopped, and `unstoppable` serves for the first moves.
pub fn search(
    context: &Context,
    unstoppable: &Context,
    root: &Position,
    castling: Castling,
    limits: &Limits,
) -> Result<GoAnswer> {
    let start = Instant::now();
    let mut solution = Solution::default();
    let mut nodes = 0;
    for (context, moves) in
        [(unstoppable, limits.moves.min(ALWAYS_SEARCHED)), (context, limits.moves)]
    {
        if !solution.keys.is_empty() || solution.searched == moves || context.check().is_err() {
            break;
        }
        let time = limits
            .time
            .filter(|_| !limits.is_infinite && !limits.is_pondering && moves > ALWAYS_SEARCHED);
        let first_moves = limits.first_moves.clone();
        let search = ForcedSearch {
            root: *root,
            first_moves,
            aim: Aim::Mate,
            moves,
            until: Until::AnyKey,
            time,
        };
        let mut solver = search.solver(context)?;
        solver.max_nodes = limits.nodes.saturating_sub(nodes);
        let searched = context.within(time, || {
            search.run(&mut solver, &mut solution)?;
            if let Some(&(key, length)) = solution.keys.first() {
                principal_variation(&solver, root, key, length, &mut solution.line)?;
            }
            Ok(())
        });
        nodes += solver.nodes();
        searched.or_else(|error: Error| match error.kind() {
            ErrorKind::Stopped => Ok(None),
            _ => Err(error),
        })?;
    }

    let effort = format!("nodes {nodes} time {}", start.elapsed().as_millis());
    let Some(&(key, length)) = solution.keys.first().or(solution.unshortened.as_ref()) else {
        // Match runners want a score before every move.
        let depth = (2 * u32::from(solution.searched)).saturating_sub(1);
        let info = format!(
            "info depth {depth} score cp 0 {effort}\ninfo string no mate within {}\n",
            solution.searched
        );
        return Ok(GoAnswer { info, key: None });
    };
    let pv: Vec<String> =
        root.to_line(&solution.line).into_iter().map(|mv| mv.uci(castling)).collect();
    let depth = 2 * u32::from(length) - 1;
    let info = format!("info depth {depth} score mate {length} {effort} pv {}\n", pv.join(" "));
    Ok(GoAnswer { info, key: Some(root.uci(key, castling)) })
}
