//! The one error type. Every message names the cause and, where there is one, the fix.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use crate::message::{Message, Remedy};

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
    /// Another engine died, hung or talked nonsense.
    Engine,
    /// The work was asked to stop.
    Stopped,
}

/// Why an operation failed.
///
/// Each function names its own kinds of [`ErrorKind`]. Any that takes [`Options`](crate::options::Options)
/// may also fail with `Input` for those, with `Stopped` once their flag is set, and with `Io`.
#[derive(Clone, Debug)]
pub struct Error(Box<ErrorParts>);

type Cause = dyn std::error::Error + Send + Sync;

#[derive(Debug)]
struct SharedCause(AssertUnwindSafe<Box<Cause>>);

#[derive(Clone, Debug)]
struct ErrorParts {
    kind: ErrorKind,
    message: Message,
    file: Option<PathBuf>,
    source: Option<Arc<SharedCause>>,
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

    /// What the error displays, as a cause and a remedy.
    pub fn message(&self) -> &Message {
        &self.0.message
    }

    /// An error of the caller's own, for a callback to end the work with.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<Message>) -> Error {
        Error(Box::new(ErrorParts { kind, message: message.into(), file: None, source: None }))
    }

    #[doc(hidden)]
    pub fn about(mut self, file: &Path) -> Error {
        self.0.file = Some(file.to_owned());
        self
    }

    #[doc(hidden)]
    pub fn with(mut self, remedy: Remedy) -> Error {
        self.0.message = self.0.message.with(remedy);
        self
    }

    #[doc(hidden)]
    pub fn caused_by(mut self, source: impl Into<Box<Cause>>) -> Error {
        self.0.source = Some(Arc::new(SharedCause(AssertUnwindSafe(source.into()))));
        self
    }

    #[doc(hidden)]
    pub fn input(message: impl Into<Message>) -> Error {
        Error::new(ErrorKind::Input, message)
    }

    #[doc(hidden)]
    pub fn stopped() -> Error {
        Error::new(ErrorKind::Stopped, "stopped")
    }

    #[doc(hidden)]
    pub fn overflow() -> Error {
        let message = "a count passes 2^128, the largest that uniqpos holds; ask for a lower ply or depth (finished plies are intact)";
        Error::new(ErrorKind::Overflow, message)
    }

    #[doc(hidden)]
    pub fn damaged(file: &Path, cause: impl fmt::Display) -> Error {
        let message = format!("{} is damaged: {cause}", file.display());
        Error::new(ErrorKind::Damaged, message).with(Remedy::Repair).about(file)
    }

    #[doc(hidden)]
    pub fn io(action: &str, file: &Path, cause: io::Error) -> Error {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let (kind, fix) = match cause.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => (ErrorKind::Space, "make room"),
            _ => (ErrorKind::Io, "mend that"),
        };
        let message = format!("cannot {action} {}: {cause}; {fix} and try again", file.display());
        Error::new(kind, message).about(file).caused_by(cause)
    }

    /// For a file that the user named.
    #[doc(hidden)]
    pub fn reading_input(file: &Path, cause: io::Error) -> Error {
        use io::ErrorKind::{IsADirectory, NotFound, PermissionDenied};
        let fix = match cause.kind() {
            NotFound | IsADirectory | PermissionDenied => "check the path",
            io::ErrorKind::Unsupported => "unpack it first",
            io::ErrorKind::OutOfMemory => {
                let message = format!(
                    "cannot read {}: it was packed with a window of over a quarter of the memory cap (8G is enough for any)",
                    file.display()
                );
                return Error::input(message).with(Remedy::MoreMemory).about(file);
            }
            _ if cause.raw_os_error().is_some() => return Error::io("read", file, cause),
            _ => "check that the file is whole",
        };
        let message = format!("cannot read {}: {cause}; {fix}", file.display());
        Error::input(message).about(file).caused_by(cause)
    }

    /// For a file that the store should hold: its absence is damage, not an I/O failure.
    #[doc(hidden)]
    pub fn reading_store(file: &Path, cause: io::Error) -> Error {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound, UnexpectedEof};
        let fault = match cause.kind() {
            NotFound | NotADirectory => "it is missing",
            IsADirectory => "it is a folder",
            UnexpectedEof => "it is cut short",
            _ => return Error::io("read", file, cause),
        };
        Error::damaged(file, fault).caused_by(cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.message.fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.0.source.as_ref()?.0)
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Message {
        error.0.message
    }
}
