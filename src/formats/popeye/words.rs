//! The words of a Popeye file, whose keywords may be in any case and cut short.

use std::collections::VecDeque;

use crate::chess::Square;
use crate::error::{Error, Result};
use crate::formats::{Line, Lines};
use crate::message::{Message, excerpt};

/// The keyword that a word is, or else the only one that it is the start of.
pub fn keyword<T: Copy>(word: &str, keywords: &[(&str, T)]) -> Option<T> {
    let word = word.to_lowercase();
    let mut starts = keywords.iter().filter(|(name, _)| name.starts_with(&word));
    let exact = keywords.iter().find(|(name, _)| *name == word);
    exact.or_else(|| starts.next().filter(|_| starts.next().is_none())).map(|&(_, meaning)| meaning)
}

/// Squares that are written together, as in `a7b7`.
pub fn square_list(word: &str) -> Option<Vec<Square>> {
    let names = word.to_ascii_lowercase();
    names
        .as_bytes()
        .chunks(2)
        .map(Square::parse)
        .collect::<Option<Vec<_>>>()
        .filter(|it| !it.is_empty())
}

pub struct Words {
    lines: Lines,
    pub file: std::path::PathBuf,
    pub line: u64,
    /// What is left of that line.
    rest: VecDeque<String>,
    /// Set if the file cannot be read on. It then seems to end.
    pub failure: Option<Error>,
}

impl Words {
    pub fn new(file: &std::path::Path, lines: Lines) -> Words {
        Words { lines, file: file.into(), line: 0, rest: VecDeque::new(), failure: None }
    }

    pub fn peek(&mut self) -> Option<&str> {
        while self.rest.is_empty() && self.failure.is_none() {
            match self.lines.next_line() {
                Ok(Some(line)) => {
                    self.line = line.number;
                    self.rest = line.text.split_whitespace().map(String::from).collect();
                }
                Ok(None) => break,
                Err(error) => self.failure = Some(error),
            }
        }
        self.rest.front().map(String::as_str)
    }

    pub fn take(&mut self) -> Option<String> {
        self.peek()?;
        self.rest.pop_front()
    }

    /// Takes the next word only if `read` makes something of it.
    pub fn take_if<T>(&mut self, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = read(self.peek()?)?;
        self.rest.pop_front();
        Some(value)
    }

    pub fn expect<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.take_if(read).ok_or_else(|| {
            let found =
                self.peek().map_or("the end".into(), |word| format!("\"{}\"", excerpt(word)));
            self.error(format!("expected {what}, but found {found}"))
        })
    }

    pub fn square(&mut self) -> Result<Square> {
        self.expect("a square", |word| word.to_lowercase().parse().ok())
    }

    /// One or more squares, written together or apart.
    pub fn squares(&mut self) -> Result<Vec<Square>> {
        let mut squares = self.expect("a square", square_list)?;
        while let Some(more) = self.take_if(square_list).filter(|_| squares.len() < 64) {
            squares.extend(more);
        }
        Ok(squares)
    }

    /// The rest of the line.
    pub fn text(&mut self) -> String {
        excerpt(&Vec::from(std::mem::take(&mut self.rest)).join(" "))
    }

    pub fn locate(&self, message: impl Into<Message>) -> Message {
        Line { path: &self.file, number: self.line, text: "" }.locate(message)
    }

    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::input(self.locate(cause)).about(&self.file)
    }
}
