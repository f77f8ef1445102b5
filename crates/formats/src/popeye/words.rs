//! The words of a Popeye file.

use std::collections::VecDeque;

use base::error::{Error, Result};
use base::message::{Message, excerpt};
use chess::Square;

use super::language::{Keywords, Language};
use crate::{Line, Lines};

/// A line's words, each with where it starts. Commas and semicolons part them too, but `h#2,5`
/// has a decimal comma.
fn split_words(text: &str) -> VecDeque<(usize, String)> {
    let bytes = text.as_bytes();
    let is_decimal =
        |at: usize| at > 0 && bytes[at - 1].is_ascii_digit() && bytes.get(at + 1) == Some(&b'5');
    let mut words = VecDeque::<(usize, String)>::new();
    let mut is_in_word = false;
    for (at, c) in text.char_indices() {
        let is_gap = c.is_whitespace() || c == ';' || c == ',' && !is_decimal(at);
        match words.back_mut() {
            _ if is_gap => {}
            Some((_, word)) if is_in_word => word.push(c),
            _ => words.push_back((at, c.into())),
        }
        is_in_word = !is_gap;
    }
    words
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
    pub language: Language,
    /// That line, and what is left of its words.
    text: String,
    rest: VecDeque<(usize, String)>,
    /// Set if the file cannot be read on. It then seems to end.
    pub failure: Option<Error>,
}

impl Words {
    pub fn new(file: &std::path::Path, lines: Lines) -> Words {
        Words {
            lines,
            file: file.into(),
            line: 0,
            language: Language::default(),
            text: String::new(),
            rest: VecDeque::new(),
            failure: None,
        }
    }

    pub fn peek(&mut self) -> Option<&str> {
        while self.rest.is_empty() && self.failure.is_none() {
            match self.lines.next_line() {
                Ok(Some(line)) => {
                    self.line = line.number;
                    self.text = line.text.into();
                    self.rest = split_words(line.text);
                }
                Ok(None) => break,
                Err(error) => self.failure = Some(error),
            }
        }
        self.rest.front().map(|(_, word)| word.as_str())
    }

    pub fn take(&mut self) -> Option<String> {
        self.take_if(|word| Some(word.to_owned()))
    }

    /// What the next word means, if it is one of some keywords.
    pub fn peek_keyword<T: Copy>(&mut self, keywords: &Keywords<T>) -> Option<T> {
        let language = self.language;
        language.keyword(self.peek()?, keywords)
    }

    pub fn take_keyword<T: Copy>(&mut self, keywords: &Keywords<T>) -> Option<T> {
        self.peek_keyword(keywords).inspect(|_| drop(self.rest.pop_front()))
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
        let start = std::mem::take(&mut self.rest).front().map_or(self.text.len(), |&(at, _)| at);
        excerpt(&self.text[start..])
    }

    pub fn locate(&self, message: impl Into<Message>) -> Message {
        Line { path: &self.file, number: self.line, text: "" }.locate(message)
    }

    pub fn error(&self, cause: impl Into<Message>) -> Error {
        Error::input(self.locate(cause)).about(&self.file)
    }
}
