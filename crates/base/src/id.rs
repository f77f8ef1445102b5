//! Ids, which tie files to the ply or the job that they belong to. Each is the XXH3 hash of a text
//! that is spelled out here, and that must never change for anything that is stored.

use xxhash_rust::xxh3::xxh3_64;

/// Builds the text `[item,item,...]`. Texts in it have no quotes, backslashes or control codes.
#[derive(Default)]
pub struct IdBuilder {
    items: Vec<String>,
}

impl IdBuilder {
    /// An item as it stands.
    pub fn item(&mut self, item: impl Into<String>) -> &mut Self {
        self.items.push(item.into());
        self
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.item(number.to_string())
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.item(format!("\"{text}\""))
    }

    pub fn nothing(&mut self) -> &mut Self {
        self.item("null")
    }

    pub fn finish(&self) -> u64 {
        xxh3_64(list(&self.items).as_bytes())
    }
}

/// The id of one text, in quotes.
pub fn id_of_text(text: &str) -> u64 {
    xxh3_64(format!("\"{text}\"").as_bytes())
}

/// The text `[item,item,...]`.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(","))
}
