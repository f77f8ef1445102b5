//! Another engine's perft, in the forms that engines print it.

use std::time::Duration;

use base::error::{Error, Result};
use base::message::excerpt;
use base::runtime::Context;
use chess::Square;

use super::client::Engine;
use crate::scoresheet::Scoresheet;

const DEPTH: &str = "{depth}";
const MAX_MOVES: usize = 1024;
/// Without a timeout, an engine is expected to count at least this many nodes a second.
const SLOWEST_RATE: f64 = 1e6;

/// What an engine is told, to make it count. It parses from a text with `{depth}` in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PerftCommand(String);

/// Stockfish's `go perft {depth}`.
impl Default for PerftCommand {
    fn default() -> PerftCommand {
        PerftCommand(format!("go perft {DEPTH}"))
    }
}

impl std::fmt::Display for PerftCommand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&self.0)
    }
}

impl std::str::FromStr for PerftCommand {
    type Err = Error;

    fn from_str(text: &str) -> Result<PerftCommand> {
        if !text.contains(DEPTH) || text.contains(char::is_control) {
            return Err(Error::input(
                "expected one line with {depth} in it, such as \"perft {depth}\"",
            ));
        }
        Ok(PerftCommand(text.into()))
    }
}

#[derive(Default)]
pub struct Reply {
    pub nodes: u128,
    pub divide: Vec<(String, u128)>,
    has_total: bool,
}

impl PerftCommand {
    /// Has the engine count from the end of a game. That should take about `nodes`.
    #[doc(hidden)]
    pub fn ask(
        &self,
        context: &Context,
        engine: &mut Engine,
        game: &Scoresheet,
        depth: u32,
        nodes: u128,
    ) -> Result<Reply> {
        engine.set_position(context, game, game.plies())?;
        // Some engines print a total for each depth. Theirs is no `go`, so they are ready only
        // after the last.
        let mut is_ready = self.0.starts_with("go ");
        let command = self.0.replace(DEPTH, &depth.to_string());
        if is_ready {
            engine.send(&command);
        } else {
            engine.send_before_isready(&command);
        }
        let expected = match engine.setup.timeout {
            Some(_) => Duration::ZERO,
            None => Duration::from_secs_f64((nodes as f64 / SLOWEST_RATE).min(1e9)),
        };
        let mut reply = Reply::default();
        engine.wait_for(context, expected, |line| {
            is_ready |= line == "readyok";
            reply.take(&line.to_ascii_lowercase());
            Ok(is_ready && reply.has_total)
        })?;
        Ok(reply)
    }
}

impl Reply {
    /// Reads a move's count, as in `e2e4: 600` or `move 7 : e2e4 : 600`, or the total, as in
    /// `Nodes searched: 8902`, `info depth 3 nodes 8902`, `perft(3) = 8902` or `8902`.
    fn take(&mut self, line: &str) {
        let gaps = [' ', '\t', ':', '=', '(', ')', '|', '[', ']'];
        let words = line.split(gaps).map(|word| word.trim_end_matches([',', '.', ';']));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        let number = |at: usize| words.get(at)?.replace([',', '_', '\''], "").parse::<u128>().ok();
        let numbers = |from: usize| (from..words.len()).filter_map(number);
        let moves = (0..).zip(&words).filter_map(|(at, word)| Some((at, uci_move(word)?)));
        if let Some((at, mv)) = moves.take(1).find(|_| !words.contains(&"pv")) {
            let counted = numbers(at).next().filter(|_| self.divide.len() < MAX_MOVES);
            self.divide.extend(counted.map(|count| (mv, count)));
            return;
        }
        let total = match words[..] {
            ["info", "string", ..] | [_, "per", ..] => None,
            [_] | ["nodes" | "total", ..] => numbers(0).next(),
            // The count is the next word, unless that is a time or some other word comes first.
            _ if words.contains(&"nodes") => {
                let at = words.iter().position(|&word| word == "nodes").unwrap_or_default();
                let is_time = matches!(words.get(at + 2), Some(&("ms" | "s" | "sec" | "seconds")));
                let next = number(at + 1).filter(|_| !is_time);
                next.or_else(|| {
                    number(at - 1).filter(|_| !matches!(words[..at], [.., "depth" | "perft", _]))
                })
                .or_else(|| numbers(at).next())
            }
            ["perft", ..] => numbers(1).nth(1),
            _ => None,
        };
        self.nodes = total.unwrap_or(self.nodes);
        self.has_total |= total.is_some();
    }
}

/// A move by its squares, without any `-` or `x` between them.
fn uci_move(word: &str) -> Option<String> {
    let mv = word.replace(['-', 'x'], "");
    let is_square = |at: usize| mv.as_bytes().get(at..at + 2).and_then(Square::parse).is_some();
    (is_square(0) && is_square(2) && mv.len() <= 5).then(|| excerpt(&mv))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_read_in_the_usual_forms() {
        let total = |line: &str| {
            let mut reply = Reply::default();
            reply.take(line);
            reply.has_total.then_some(reply.nodes)
        };
        for line in [
            "nodes searched: 8902",
            "8902",
            "perft(3) = 8,902",
            "info depth 3 nodes 8902 time 1",
            "done : 8902 nodes in 3 ms",
            "depth 3 nodes searched 8902",
        ] {
            assert_eq!(total(line), Some(8902), "{line}");
        }
        for line in ["e2e4: 600", "nodes per second: 9", "info string 3 nodes", "time 5", "readyok"]
        {
            assert_eq!(total(line), None, "{line}");
        }
    }
}
