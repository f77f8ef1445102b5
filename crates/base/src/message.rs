//! What errors and notes say: a cause, and perhaps a remedy that each program words in its own way.

use std::fmt;

/// What the user can do about an error or a warning.
///
/// It displays in the library's terms. A program that has flags or menus for these settings can
/// match on it, and name those instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// Raise the memory cap.
    MoreMemory,
    /// Lower the memory cap.
    LessMemory,
    /// Use fewer threads.
    FewerThreads,
    /// Make room on the disk.
    MoreDisk,
    /// Make room on the disk, or only count the ply.
    StoreLess,
    /// Work in another folder.
    OtherFolder,
    /// Build a store, or open another.
    BuildStore,
    /// Build and store this ply.
    BuildPly(u32),
    /// Give the file of roots that the store was built from.
    SameRoots,
    /// Verify the store, with repairs.
    Repair,
    /// Upgrade, unless the file is damaged after all.
    UpgradeOrRepair,
    /// Verify the store deeply.
    VerifyDeeply,
    /// Run this count again.
    #[allow(missing_docs)]
    Count { from_ply: u32, depth: u32, breakdown: bool, certificate: bool, standalone: bool },
    /// Repeat the work that gave a result which is in doubt.
    MakeAgain,
    /// Count again from scratch.
    CountAfresh,
    /// Plan the count as a standalone one.
    Standalone,
    /// Run a cluster's phases in their order.
    PhasesInOrder,
    /// Read castling rights as in Chess960.
    Chess960,
    /// Export to several files.
    SplitExport,
    /// Say how many moves to search.
    MateLength,
    /// Ask for fewer plies of the solution tree.
    SmallerTree,
    /// Wait longer for the engine.
    LongerTimeout,
    /// Let bad games be skipped.
    NotStrict,
    /// Let a book be made of what can be read, however much that leaves out.
    Lenient,
    /// Write moves with the English letters of the pieces.
    EnglishLetters,
    /// Name another output, or let it replace what is there.
    Force,
    /// Build the plies with their weights, in another folder.
    WithWeights,
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Remedy::MoreMemory => "raise the memory cap",
            Remedy::LessMemory => "lower the memory cap",
            Remedy::FewerThreads => "use fewer threads",
            Remedy::MoreDisk => "make room, or raise the disk limit",
            Remedy::StoreLess => "make room, raise the disk limit, or store fewer plies",
            Remedy::OtherFolder => "use another folder",
            Remedy::BuildStore => "build one, or name another folder",
            Remedy::BuildPly(ply) => return write!(f, "build ply {ply}"),
            Remedy::SameRoots => "give the same file of roots",
            Remedy::Repair => "repair the store",
            Remedy::UpgradeOrRepair => {
                "upgrade uniqpos, or if the file is damaged, move it away and repair the store"
            }
            Remedy::VerifyDeeply => "verify the store deeply",
            Remedy::Count { .. } => "run the count again",
            Remedy::MakeAgain => "do not publish it; the same work again makes it anew",
            Remedy::CountAfresh => "count again from scratch",
            Remedy::Standalone => "plan the count as a standalone one",
            Remedy::PhasesInOrder => "run the phases in their order",
            Remedy::Chess960 => "for Chess960, read it with Chess960 castling",
            Remedy::SplitExport => "split the export, or raise the memory cap",
            Remedy::MateLength => "add one, or say how many moves to search",
            Remedy::SmallerTree => "ask for fewer plies of it",
            Remedy::LongerTimeout => "if it is only slow, wait longer",
            Remedy::NotStrict => "unless reading is strict, this is only a warning",
            Remedy::Lenient => "mend the input, or read leniently to use what there is",
            Remedy::EnglishLetters => "save the games with the English letters KQRBN",
            Remedy::Force => "name another file, or force it",
            Remedy::WithWeights => "build it with weights in another folder",
        })
    }
}

/// A cause, and perhaps a remedy. It displays as both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    text: String,
    remedy: Option<Remedy>,
}

impl Message {
    /// The message without its remedy.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// What the user can do, if the text does not say so itself.
    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy
    }

    #[doc(hidden)]
    pub fn with(self, remedy: impl Into<Option<Remedy>>) -> Message {
        Message { remedy: remedy.into(), ..self }
    }

    #[doc(hidden)]
    pub fn after(&self, prefix: impl fmt::Display) -> Message {
        Message { text: format!("{prefix}: {}", self.text), remedy: self.remedy }
    }
}

impl From<String> for Message {
    fn from(text: String) -> Message {
        Message { text, remedy: None }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Message {
        text.to_owned().into()
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.remedy {
            Some(remedy) => write!(f, "{}; {remedy}", self.text),
            None => f.write_str(&self.text),
        }
    }
}

/// A user's text, made short and harmless enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 120;
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut short: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() {
        short.push('…');
    }
    short
}
