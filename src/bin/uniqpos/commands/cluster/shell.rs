//! Users' text as words of a shell script.

use std::path::Path;

use uniqpos::Result;

use crate::session::bad_usage;

/// A word that any POSIX shell reads back exactly. No argument or path has a NUL, which none can.
pub fn quote(word: &str) -> String {
    // After a dash, `=` starts no assignment, and a flag reads better bare.
    if let Some((flag, value)) = word.split_once('=').filter(|_| word.starts_with('-')) {
        return format!("{}={}", quote(flag), quote(value));
    }
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

/// Commands stand one to a line, in scripts and in lists of units, and no text may end its line.
pub fn expect_one_line(text: &str) -> Result<()> {
    if text.contains(char::is_control) {
        let cause = format!("{text:?} cannot stand in a script: leave out its control characters");
        return Err(bad_usage(cause));
    }
    Ok(())
}

/// An absolute path, as one line of text.
pub fn spell(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).ok();
    let text =
        absolute.as_deref().and_then(Path::to_str).filter(|it| !it.contains(char::is_control));
    text.map(str::to_owned).ok_or_else(|| {
        bad_usage(format!(
            "{path:?} cannot stand in a script: use a path in UTF-8, without control characters"
        ))
    })
}

/// The absolute path of a file that a word names, or else the word.
pub fn anchored(word: &str) -> String {
    spell(Path::new(word)).ok().filter(|_| Path::new(word).is_file()).unwrap_or_else(|| word.into())
}

/// A command that names the same files from any working folder.
pub fn anchored_command(command: &str) -> String {
    let is_split = !Path::new(command).is_file() && !command.contains(char::is_control);
    match shlex::split(command).filter(|_| is_split) {
        Some(words) => Vec::from_iter(words.iter().map(|word| quote(&anchored(word)))).join(" "),
        None => anchored(command),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_words_come_back_unchanged() {
        for word in ["", "plain", "a b", "--a=b c", "--a=", "it's \"here\"", "$(x) `y` \\ * ~ ; !"]
        {
            assert_eq!(shlex::split(&quote(word)), Some(vec![word.to_owned()]));
        }
    }
}
