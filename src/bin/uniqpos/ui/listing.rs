//! A result with a list that may be too long to hold.

use serde::Serialize;
use uniqpos::{Castling, Move, Result};

use crate::session::Session;
use crate::ui::output::to_json;

/// The bytes that are gathered for one write.
const CHUNK: usize = 1 << 14;

/// For people it is plain text. As JSON it is one object: some keys, the list, and more keys.
pub struct Listing<'a> {
    session: &'a Session,
    pending: String,
    is_empty: bool,
}

impl<'a> Listing<'a> {
    /// Nothing is printed before the first item, so an early error leaves the output empty.
    pub fn begin(
        session: &'a Session,
        head: &impl Serialize,
        key: &str,
        text: &str,
    ) -> Result<Listing<'a>> {
        let mut pending = text.to_owned();
        if session.common.json {
            let head = keys_of(head)?;
            let comma = if head.is_empty() { "" } else { "," };
            pending = format!("{{{head}{comma}\"{key}\":[");
        }
        Ok(Listing { session, pending, is_empty: true })
    }

    pub fn push(&mut self, item: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.session.common.json {
            if !self.is_empty {
                self.pending.push(',');
            }
            self.pending += &to_json(item)?;
        } else {
            self.pending += &text();
        }
        self.is_empty = false;
        if self.pending.len() > CHUNK {
            self.write()?;
        }
        Ok(())
    }

    /// Adds a line of moves: as `spell` gives it for people, and UCI in JSON.
    pub fn push_line(
        &mut self,
        line: &[Move],
        castling: Castling,
        spell: impl FnOnce() -> Result<String>,
    ) -> Result<()> {
        let uci: Vec<String> = line.iter().map(|mv| mv.uci(castling)).collect();
        let san = if self.session.common.json { String::new() } else { spell()? };
        self.push(&uci, || san + "\n")?;
        self.session.check_reader()
    }

    /// Ends the list, and begins another.
    pub fn next_list(&mut self, key: &str, text: &str) {
        self.pending +=
            &if self.session.common.json { format!("],\"{key}\":[") } else { text.into() };
        self.is_empty = true;
    }

    /// Lets people see the items so far.
    pub fn show(&mut self) -> Result<()> {
        if self.session.common.json { Ok(()) } else { self.write() }
    }

    fn write(&mut self) -> Result<()> {
        self.session.print_text(&std::mem::take(&mut self.pending))
    }

    pub fn end(mut self, tail: &impl Serialize, text: &str) -> Result<()> {
        if self.session.common.json {
            let tail = keys_of(tail)?;
            let comma = if tail.is_empty() { "" } else { "," };
            self.pending += &format!("]{comma}{tail}}}\n");
        } else {
            self.pending += text;
        }
        self.write()
    }
}

/// An object's JSON without its braces.
fn keys_of(object: &impl Serialize) -> Result<String> {
    let json = to_json(object)?;
    Ok(json[1..json.len() - 1].into())
}
