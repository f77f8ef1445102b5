//! `uniqpos uci`: enough of the protocol for perft tools and for `go mate`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::Instant;

use super::perft::divide_text;
use super::session::Session;
use super::{Outcome, output};
use crate::chess::{Castling, Position, fen};
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::perft::{check_depth, divide};
use crate::runtime::{Context, MIN_MEMORY, MIB, MAX_THREADS, add};
use crate::solve::direct::{Solution, Until, solve};
use crate::solve::tree::Tree;
use crate::solve::{MAX_MATE_LENGTH, Solver};
use crate::formats::Lines;

struct Uci<'a> {
    session: &'a Session,
    memory: u64,
    threads: usize,
    castling: Castling,
    /// `None` after a bad `position`, so that no count is given for the wrong board.
    position: Option<Position>,
    search: Option<(Arc<AtomicBool>, JoinHandle<()>)>,
}

fn send(text: &str) -> Result<()> {
    output::print(text.as_bytes())
}

pub fn run(session: &Session) -> Result<Outcome> {
    let (memory, threads) = (session.context.memory, session.context.threads);
    let mut uci = Uci {
        session,
        memory,
        threads,
        castling: session.castling(),
        position: Some(session.position()?),
        search: None,
    };
    let mut lines = Lines::of_stdin();
    while let Some(line) = lines.next_line()? {
        let words: Vec<&str> = line.text.split_whitespace().collect();
        match uci.obey(&words) {
            Ok(true) => {}
            Ok(false) => break,
            Err(error) if error.kind() == ErrorKind::Stopped => return Err(error),
            Err(error) => send(&format!("info string error: {error}\n"))?,
        }
    }
    uci.finish(false);
    Ok(Outcome::Done)
}

impl Uci<'_> {
    /// False to quit.
    fn obey(&mut self, words: &[&str]) -> Result<bool> {
        match words {
            ["uci", ..] => send(&format!(
                "id name uniqpos {}\nid author the uniqpos developers\n\
                 option name Threads type spin default {} min 1 max {MAX_THREADS}\n\
                 option name Hash type spin default {} min 1 max 16777216\n\
                 option name UCI_Chess960 type check default false\nuciok\n",
                env!("CARGO_PKG_VERSION"),
                self.threads,
                self.memory / MIB
            ))?,
            ["isready", ..] => send("readyok\n")?,
            ["ucinewgame", ..] => self.position = Some(Position::START),
            ["setoption", "name", name, "value", value] => self.set(name, value)?,
            ["position", rest @ ..] => {
                self.position = None;
                self.position = Some(self.read_position(rest)?);
            }
            ["go", "perft", depth, ..] | ["perft", depth] => self.perft(number(depth)?)?,
            ["go", rest @ ..] => self.go(rest)?,
            ["stop" | "quit", ..] => self.finish(true),
            ["debug", ..] => {}
            _ => {
                return Err(Error::input(format!(
                    "unknown command \"{}\"",
                    excerpt(&words.join(" "))
                )));
            }
        }
        Ok(words.first() != Some(&"quit"))
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        match name.to_lowercase().as_str() {
            "threads" => self.threads = (number(value)? as usize).clamp(1, MAX_THREADS),
            "hash" => self.memory = (u64::from(number(value)?) * MIB).max(MIN_MEMORY),
            "uci_chess960" => {
                self.castling = Castling::chess960_if(value.eq_ignore_ascii_case("true"))
            }
            _ => return Err(Error::input(format!("unknown option \"{}\"", excerpt(name)))),
        }
        Ok(())
    }

    fn read_position(&self, words: &[&str]) -> Result<Position> {
        let (start, moves) =
            words.split_at(words.iter().position(|&word| word == "moves").unwrap_or(words.len()));
        let start = match start {
            ["startpos"] => Position::START,
            ["fen", fields @ ..] => {
                let text = fields.join(" ");
                let parsed = fen::parse(&text, self.castling)?;
                parsed
                    .warnings
                    .iter()
                    .try_for_each(|warning| send(&format!("info string warning: {warning}\n")))?;
                parsed.position
            }
            _ => return Err(Error::input("expected `position startpos` or `position fen ...`")),
        };
        start.after(&moves.get(1..).unwrap_or_default().join(" "))
    }

    fn prepare(&mut self) -> Result<(Context, Position)> {
        self.finish(false);
        let position = self
            .position
            .ok_or_else(|| Error::input("the last position was refused; send another"))?;
        Ok((Context::new(self.memory, Some(self.threads))?, position))
    }

    /// As in Stockfish, later commands wait for the count.
    fn perft(&mut self, depth: u32) -> Result<()> {
        let (context, position) = self.prepare()?;
        check_depth(depth)?;
        let (mut lines, mut nodes) = (Vec::new(), u128::from(depth == 0));
        for (mv, count) in if depth > 0 {
            divide(&context, &position, depth, &self.session.disk)?
        } else {
            Vec::new()
        } {
            add(&mut nodes, count)?;
            lines.push((position.uci(mv, self.castling), count));
        }
        lines.sort();
        send(&(divide_text(&lines, nodes) + "\n"))
    }

    fn go(&mut self, words: &[&str]) -> Result<()> {
        let value = |name: &str| {
            words
                .iter()
                .position(|&word| word == name)
                .map(|at| number(words.get(at + 1).unwrap_or(&"")))
                .transpose()
        };
        let moves = value("mate")?.map(|moves| moves.clamp(1, MAX_MATE_LENGTH.into()) as u8);
        let seconds = value("movetime")?.map(|milliseconds| f64::from(milliseconds) / 1000.0);
        let prepared = match moves {
            Some(moves) => self.prepare().map(|prepared| (prepared, moves)),
            None => Err(Error::input("only `go perft N` and `go mate N` are supported")),
        };
        // Whoever sent `go` waits for a best move.
        let ((context, position), moves) =
            prepared.inspect_err(|_| drop(send("bestmove 0000\n")))?;
        let (stop, castling) = (Arc::clone(&context.stop), self.castling);
        let thread = std::thread::spawn(move || {
            let text = find_mate(&context, &position, castling, moves, seconds);
            let _ =
                send(&text.unwrap_or_else(|error| {
                    format!("info string error: {error}\nbestmove 0000\n")
                }));
        });
        self.search = Some((stop, thread));
        Ok(())
    }

    /// Waits for a running search, first stopping it if `now`.
    fn finish(&mut self, now: bool) {
        if let Some((stop, thread)) = self.search.take() {
            stop.store(now, Relaxed);
            let _ = thread.join();
        }
    }
}

fn number(text: &str) -> Result<u32> {
    text.parse().map_err(|_| Error::input(format!("\"{}\" is not a number", excerpt(text))))
}

fn find_mate(
    context: &Context,
    root: &Position,
    castling: Castling,
    moves: u8,
    seconds: Option<f64>,
) -> Result<String> {
    let (start, solver, mut solution) =
        (Instant::now(), Solver::new(context, moves, context.workers())?, Solution::default());
    let mut line = Vec::new();
    let searched = context.within(seconds, || {
        solve(&solver, root, root.raw_moves(), (moves, Until::FirstKey), &mut solution, &|_| ())?;
        line = Tree::grow(&solver, root, &solution.keys, 3)?.main_line(castling);
        Ok(())
    });
    searched
        .map(drop)
        .or_else(|error| if error.kind() == ErrorKind::Stopped { Ok(()) } else { Err(error) })?;
    let effort = format!("nodes {} time {}", solver.nodes(), start.elapsed().as_millis());
    Ok(match solution.keys.first() {
        Some(&(key, length)) => {
            let best = root.uci(key, castling);
            let line = if line.is_empty() { best.clone() } else { line.join(" ") };
            format!(
                "info depth {} score mate {length} {effort} pv {line}\nbestmove {best}\n",
                2 * length - 1
            )
        }
        None => format!(
            "info {effort}\ninfo string no mate within {}\nbestmove 0000\n",
            solution.searched
        ),
    })
}
