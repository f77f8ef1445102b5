//! Popeye's three languages, whose keywords may be in any case and cut short.

use base::message::excerpt;
use chess::Role;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    German,
    French,
}

/// Meanings, each with its word in every language.
pub type Keywords<T> = [([&'static str; 3], T)];

/// The meaning of the name that a word is, or else of the only one that it is the start of.
pub fn abbreviated<'a, T>(
    word: &str,
    names: impl Iterator<Item = (&'a str, T)> + Clone,
) -> Option<T> {
    let word = word.to_lowercase().replace('ß', "ss");
    let exact = names.clone().find(|(name, _)| *name == word);
    let mut starts = names.filter(|(name, _)| name.starts_with(&word));
    exact.or_else(|| starts.next().filter(|_| starts.next().is_none())).map(|(_, meaning)| meaning)
}

impl Language {
    pub const ALL: [Language; 3] = [Language::English, Language::German, Language::French];

    pub fn keyword<T: Copy>(self, word: &str, keywords: &Keywords<T>) -> Option<T> {
        abbreviated(word, keywords.iter().map(|(names, meaning)| (names[self as usize], *meaning)))
    }

    /// The role that a piece's letters stand for.
    pub fn role(self, letters: &str) -> Result<Role, String> {
        let orthodox = ["psbrqk", "bsltdk", "pcftdr"][self as usize];
        let lower = letters.to_lowercase();
        let name = match (orthodox.find(&lower), lower.as_str()) {
            (Some(index), _) if lower.len() == 1 => return Ok(Role::ALL[index]),
            (_, "n") if self == Language::French => " (nightrider; a knight is C)",
            (_, "n") => " (nightrider; a knight is S)",
            (_, "g") => " (grasshopper)",
            _ => "",
        };
        Err(format!("the fairy piece {}{name} is not orthodox chess", excerpt(letters)))
    }
}
