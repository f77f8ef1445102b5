//! Writes one game as PGN.

use base::fs::output::OldFile;

use super::value_of;

/// The tags that every game has, in their order, with the values that stand for "unknown".
const ROSTER: [(&str, &str); 7] = [
    ("Event", "?"),
    ("Site", "?"),
    ("Date", "????.??.??"),
    ("Round", "?"),
    ("White", "?"),
    ("Black", "?"),
    ("Result", "*"),
];
pub(super) const LINE_WIDTH: usize = 79;
/// The tag that names the command which wrote a game.
pub const SOFTWARE_TAG: &str = "Software";

/// Whether a command of ours wrote every game of a file, and none has a note, so that nobody's work is in it.
pub fn is_all_by(software: &str, old: &OldFile) -> bool {
    let count = |text: &str| memchr::memmem::find_iter(&old.head, text).count();
    let ours = count(&format!("[{SOFTWARE_TAG} \"{software}\"]"));
    // The head of a long file may end between a game's first tag and ours.
    let cut = usize::from(old.len > old.head.len() as u64);
    let has_notes =
        |line: &[u8]| !line.starts_with(b"[") && line.iter().any(|it| b"{(;$!?".contains(it));
    let ends_with_game = [&b"*"[..], b"1-0", b"0-1", b"1/2"]
        .iter()
        .any(|result| old.tail.trim_ascii_end().ends_with(result));
    ours > 0
        && ours + cut >= count("[Event ").max(count("[Result "))
        && ends_with_game
        && !old.lines().any(has_notes)
}

/// `words` are the movetext, without the result. A line is broken only between them.
pub fn write_game(tags: &[(String, String)], words: &[String]) -> String {
    let mut text = String::new();
    let mut write_tag = |name: &str, value: &str| {
        let value = value.replace(char::is_control, " ").replace('\\', "\\\\").replace('"', "\\\"");
        text += &format!("[{name} \"{value}\"]\n");
    };
    for (name, unknown) in ROSTER {
        write_tag(name, value_of(tags, name).unwrap_or(unknown));
    }
    for (name, value) in tags {
        if !ROSTER.iter().any(|(known, _)| known.eq_ignore_ascii_case(name)) {
            write_tag(name, value);
        }
    }
    let is_standard = |result: &&str| ["1-0", "0-1", "1/2-1/2"].contains(result);
    let result = value_of(tags, "Result").filter(is_standard).unwrap_or("*");
    let mut width = LINE_WIDTH;
    for word in words.iter().map(String::as_str).chain([result]) {
        if width + word.len() < LINE_WIDTH {
            text.push(' ');
            width += 1;
        } else {
            text.push('\n');
            width = 0;
        }
        text += word;
        width += word.len();
    }
    text + "\n"
}
