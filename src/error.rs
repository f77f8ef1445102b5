//! The one error type. Every message names the cause and, where there is one, the fix.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, broadly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A bad position, move, file or option.
    Input,
    /// The disk is full, or a disk limit cannot be held.
    Space,
    /// Another process is writing to the store.
    Locked,
    /// A count passed 2^128.
    Overflow,
    /// Any other failure of the operating system.
    Io,
    /// A file of the store is damaged, missing or foreign.
    Damaged,
    /// A file comes from a newer version.
    Newer,
    /// Two routes to one result disagreed.
    Disagreement,
    /// The work was asked to stop.
    Stopped,
}

/// Why an operation failed.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
}

impl Error {
    /// What went wrong, broadly.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault, if there is one.
    pub fn file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error(Box::new(Details { kind, message: message.into(), file: None }))
    }

    pub(crate) fn about(mut self, file: &Path) -> Error {
        self.0.file = Some(file.to_owned());
        self
    }

    pub(crate) fn input(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Input, message)
    }

    pub(crate) fn stopped() -> Error {
        Error::new(ErrorKind::Stopped, "stopped")
    }

    pub(crate) fn overflow() -> Error {
        let message = "a count passes 2^128, the largest that uniqpos holds; ask for a lower ply or depth (finished plies are intact)";
        Error::new(ErrorKind::Overflow, message)
    }

    pub(crate) fn damaged(file: &Path, cause: impl fmt::Display) -> Error {
        let message =
            format!("{} is damaged: {cause}; run `uniqpos verify --repair`", file.display());
        Error::new(ErrorKind::Damaged, message).about(file)
    }

    pub(crate) fn io(action: &str, file: &Path, cause: io::Error) -> Error {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let (kind, fix) = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => (ErrorKind::Space, "make room"),
            _ => (ErrorKind::Io, "mend that"),
        };
        let message = format!(
            "cannot {action} {}: {cause}; {fix} and run the same command again",
            file.display()
        );
        Error::new(kind, message).about(file)
    }

    /// For a file that the user named.
    pub(crate) fn reading_input(file: &Path, cause: io::Error) -> Error {
        use io::ErrorKind::{IsADirectory, NotFound, PermissionDenied};
        let fix = match cause.kind() {
            NotFound | IsADirectory | PermissionDenied => "check the path",
            _ if cause.raw_os_error().is_some() => return Error::io("read", file, cause),
            _ => "check that the file is whole, and that --mem is four times its zstd window",
        };
        Error::input(format!("cannot read {}: {cause}; {fix}", file.display())).about(file)
    }

    /// For a file that the store should hold: its absence is damage, not an I/O failure.
    pub(crate) fn reading_store(file: &Path, cause: io::Error) -> Error {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, UnexpectedEof};
        match cause.kind() {
            NotFound | NotADirectory => Error::damaged(file, "it is missing"),
            IsADirectory => Error::damaged(file, "it is a folder"),
            UnexpectedEof => Error::damaged(file, "it is cut short"),
            _ => Error::io("read", file, cause),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

/// A user's text, made short and harmless enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut short: String = chars.by_ref().take(120).collect();
    short.extend(chars.next().map(|_| '…'));
    short
}
