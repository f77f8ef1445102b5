//! Text as clean lines.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::message::Message;

use super::input;
use super::unpack::Reader;

const MAX_LINE_BYTES: usize = 1 << 16;

/// What stands around a text that was copied from Markdown.
pub const FENCE: &str = "```";

pub struct Lines {
    path: PathBuf,
    reader: BufReader<Reader>,
    number: u64,
    after_return: bool,
    bytes: Vec<u8>,
    text: String,
}

/// A line that is not blank, without the spaces and invisible characters around it.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub path: &'a Path,
    pub number: u64,
    pub text: &'a str,
}

impl Line<'_> {
    pub fn is_comment(&self) -> bool {
        let text = self.text.trim_start_matches('"');
        text.starts_with('#') || text.starts_with("//")
    }

    /// Puts the file and line before a message.
    pub fn locate(&self, message: impl Into<Message>) -> Message {
        message.into().after(format_args!("{}:{}", self.path.display(), self.number))
    }

    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::input(self.locate(cause)).about(self.path)
    }
}

impl Lines {
    pub fn open(path: &Path, memory: u64) -> Result<Lines> {
        Ok(Lines::new(path, input::open_text(path, memory)?.reader))
    }

    /// It reads no further than each line's end, as a conversation needs.
    pub fn new(path: &Path, reader: Reader) -> Lines {
        let reader = BufReader::new(reader);
        Lines {
            path: path.into(),
            reader,
            number: 0,
            after_return: false,
            bytes: Vec::new(),
            text: String::new(),
        }
    }

    /// Reads up to LF, CRLF or CR. False at the end of the file.
    fn read(&mut self) -> Result<bool> {
        self.bytes.clear();
        self.number += 1;
        loop {
            let buffer =
                self.reader.fill_buf().map_err(|cause| Error::reading_input(&self.path, cause))?;
            let Some(&first) = buffer.first() else { return Ok(!self.bytes.is_empty()) };
            if std::mem::take(&mut self.after_return) && first == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let len = end.unwrap_or(buffer.len());
            self.bytes.extend_from_slice(&buffer[..len]);
            self.after_return = buffer.get(len) == Some(&b'\r');
            self.reader.consume(len + usize::from(end.is_some()));
            if self.bytes.len() > MAX_LINE_BYTES {
                let line = Line { path: &self.path, number: self.number, text: "" };
                return Err(line.error("the line is longer than 64 KiB; is this the right file?"));
            }
            if end.is_some() {
                return Ok(true);
            }
        }
    }

    pub fn next_line(&mut self) -> Result<Option<Line<'_>>> {
        while self.read()? {
            self.text.clear();
            let visible = |c: &char| {
                !matches!(c, '\0' | '\x1a' | '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2060}')
            };
            self.text.extend(String::from_utf8_lossy(&self.bytes).chars().filter(visible));
            // A spreadsheet saves an empty row as its separators, and people draw rules.
            let is_rule = self.text.chars().all(|c| c.is_whitespace() || ",;|\"-=:+".contains(c));
            if !is_rule && !self.text.starts_with(FENCE) {
                return Ok(Some(Line {
                    path: &self.path,
                    number: self.number,
                    text: self.text.trim(),
                }));
            }
        }
        Ok(None)
    }
}
