//! Files as UTF-8 bytes, and as clean lines.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};

const MAX_LINE_BYTES: usize = 1 << 16;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// Opens a file, or the standard input for `-`, undoing zstd and UTF-16. A zstd file whose window
/// is over `memory` fails when it is read.
pub fn open(path: &Path, memory: u64) -> Result<Box<dyn Read + Send>> {
    let failed = |cause| Error::reading_input(path, cause);
    let mut reader: Box<dyn Read + Send> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(failed)?),
    };
    let mut head = peek(&mut reader).map_err(failed)?;
    // Parallel compressors start with a skippable frame.
    if head == ZSTD_MAGIC || matches!(head[..], [0x50..=0x5f, 0x2a, 0x4d, 0x18]) {
        let mut decoder = zstd::Decoder::new(reader).map_err(failed)?;
        decoder.window_log_max(memory.ilog2().clamp(23, 30)).map_err(failed)?;
        reader = Box::new(decoder);
        head = peek(&mut reader).map_err(failed)?;
    }
    let encoding = match head[..] {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0] => encoding_rs::UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255] => encoding_rs::UTF_16BE,
        [0x1f, 0x8b, ..]
        | [b'P', b'K', 3, 4]
        | [b'B', b'Z', b'h', b'1'..=b'9']
        | [0xfd, b'7', b'z', b'X'] => {
            let path = path.display();
            return Err(Error::input(format!(
                "{path} is packed with something other than zstd; unpack it first"
            )));
        }
        _ => return Ok(reader),
    };
    Ok(Box::new(
        encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(reader),
    ))
}

/// The first four bytes, which stay in the reader.
fn peek(reader: &mut Box<dyn Read + Send>) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(4).read_to_end(&mut head)?;
    let rest = std::mem::replace(reader, Box::new(io::empty()));
    *reader = Box::new(io::Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

pub struct Lines {
    path: PathBuf,
    reader: BufReader<Box<dyn Read + Send>>,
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
    pub fn locate(&self, message: impl Display) -> String {
        format!("{}:{}: {message}", self.path.display(), self.number)
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Input, self.locate(cause)).about(self.path)
    }
}

impl Lines {
    pub fn open(path: &Path) -> Result<Lines> {
        Ok(Lines::new(path, open(path, 1)?))
    }

    /// Reads no further than each line's end, as a conversation needs.
    pub fn of_stdin() -> Lines {
        Lines::new(Path::new("the standard input"), Box::new(io::stdin()))
    }

    pub fn new(path: &Path, reader: Box<dyn Read + Send>) -> Lines {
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
            match std::str::from_utf8(&self.bytes) {
                Ok(text) => self.text.extend(text.chars().filter(visible)),
                Err(_) => self.text.extend(
                    encoding_rs::WINDOWS_1252.decode(&self.bytes).0.chars().filter(visible),
                ),
            }
            // A spreadsheet saves an empty row as its separators.
            if !self.text.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"')) {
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
