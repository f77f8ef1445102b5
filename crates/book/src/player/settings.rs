//! The UCI options that bear on the book.

use std::path::PathBuf;

use chess::Castling;
use formats::uci::client::CHESS960;

use crate::Pick;

/// The options that are ours, whether the engine has the like or not.
const OWN: [&str; 4] = ["OwnBook", "BookFile", "BookPick", "BookDepth"];
const PICKS: [&str; 4] = ["safe", "best", "popular", "random"];
const MAX_DEPTH: usize = 9999;

pub struct Settings {
    pub book: PathBuf,
    pub pick: Pick,
    /// The plies of a game that may come from the book.
    pub depth: usize,
    pub castling: Castling,
    pub is_wanted: bool,
    pub is_analysing: bool,
}

impl Settings {
    pub fn new(book: PathBuf, pick: Pick, castling: Castling) -> Settings {
        Settings { book, pick, depth: MAX_DEPTH, castling, is_wanted: true, is_analysing: false }
    }

    pub fn has_book(&self) -> bool {
        !self.book.as_os_str().is_empty()
    }

    /// The answer to `uci`, given the engine's own.
    pub fn greeting(&self, engine: &[String]) -> String {
        let is_for = |line: &str, name: &str| {
            line.to_lowercase().contains(&format!(" name {} type ", name.to_lowercase()))
        };
        let mut text = String::new();
        for line in engine.iter().filter(|line| !OWN.iter().any(|name| is_for(line, name))) {
            text += &match line {
                _ if line.starts_with("id name") => format!("{line} with a uniqpos book\n"),
                _ if is_for(line, CHESS960) => {
                    let is_on = self.castling == Castling::Chess960;
                    format!("option name {CHESS960} type check default {is_on}\n")
                }
                _ => format!("{line}\n"),
            };
        }
        let pick = match self.pick {
            Pick::Safe => PICKS[0],
            Pick::Best => PICKS[1],
            Pick::Popular => PICKS[2],
            Pick::Random { .. } => PICKS[3],
        };
        let book = self.book.display().to_string().replace(char::is_control, " ");
        let picks = PICKS.join(" var ");
        text + &format!(
            "option name OwnBook type check default true\n\
             option name BookFile type string default {book}\n\
             option name BookPick type combo default {pick} var {picks}\n\
             option name BookDepth type spin default {MAX_DEPTH} min 0 max {MAX_DEPTH}\nuciok"
        )
    }

    /// Takes in a `setoption`, and tells whether the engine needs it too. The error is for the GUI.
    pub fn set(&mut self, name: &str, value: &str) -> Result<bool, String> {
        let is_on = value.eq_ignore_ascii_case("true");
        let bad = || format!("{name} cannot be \"{value}\"");
        match name.to_lowercase().as_str() {
            "ownbook" => self.is_wanted = is_on,
            "uci_analysemode" => self.is_analysing = is_on,
            "uci_chess960" => self.castling = Castling::chess960_if(is_on),
            // That is how UCI spells the empty string.
            "bookfile" if value == "<empty>" => self.book.clear(),
            "bookfile" => self.book = value.into(),
            "bookdepth" => self.depth = value.parse().map_err(|_| bad())?,
            "bookpick" => {
                let picks = [Pick::Safe, Pick::Best, Pick::Popular, Pick::Random { seed: 0 }];
                let known = PICKS.iter().position(|it| it.eq_ignore_ascii_case(value));
                self.pick = picks[known.ok_or_else(bad)?];
            }
            _ => {}
        }
        // Without our book, the GUI wants none of the engine's either.
        Ok(!OWN.iter().any(|own| own.eq_ignore_ascii_case(name))
            || !self.is_wanted && name.eq_ignore_ascii_case(OWN[0]))
    }
}
