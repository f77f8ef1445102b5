//! What a GUI sends to an engine.

use std::io::Read;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use base::error::{Error, Result};
use base::message::Message;
use chess::{Castling, Position, fen};

use crate::Lines;
use crate::scoresheet::Scoresheet;

pub const GO_KEYWORDS: [&str; 12] = [
    "searchmoves",
    "ponder",
    "wtime",
    "btime",
    "winc",
    "binc",
    "movestogo",
    "depth",
    "nodes",
    "mate",
    "movetime",
    "infinite",
];

/// The thread may stay blocked in a read after the conversation is over, so nothing waits for it.
pub fn read_gui_lines(input: impl Read + Send + 'static) -> Receiver<Result<String>> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut lines = Lines::new(Path::new("the input"), Box::new(input));
        while let Some(line) = lines.next_line().transpose() {
            if sender.send(line.map(|line| line.text.to_owned())).is_err() {
                return;
            }
        }
    });
    receiver
}

/// Reads the words after `position`. The warnings are about its FEN.
pub fn read_position(words: &[&str], castling: Castling) -> Result<(Scoresheet, Vec<Message>)> {
    let moves_at = words.iter().position(|&word| word == "moves").unwrap_or(words.len());
    let (mut game, warnings) = match words[..moves_at] {
        ["startpos"] => (Position::START.into(), Vec::new()),
        ["fen", ref fields @ ..] => {
            let text = fields.join(" ");
            (Scoresheet::from_fen(&text, castling)?, fen::parse(&text, castling)?.warnings)
        }
        _ => return Err(Error::input("expected `position startpos` or `position fen ...`")),
    };
    game.push_line(&words.get(moves_at + 1..).unwrap_or_default().join(" "))?;
    Ok((game, warnings))
}
