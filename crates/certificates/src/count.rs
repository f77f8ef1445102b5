//! The certificate of a perft count.

use std::path::Path;

use base::MAX_PLY;
use base::error::{Error, Result};
use base::fs::output::{OldFile, OutputFile, OutputKind, Replace};
use base::fs::sealed::Decimal;
use base::options::Options;
use chess::Position;
use plies::perft::class::{CLASSES, class_of};
use plies::perft::{self, Measure, Tally};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{AnyCertificate, VERSION, whole_number};

const MAX_BYTES: u64 = 4 << 20;
pub const KIND: OutputKind = OutputKind::new("a certificate", &["json"])
    .replacing(|old| nodes_of(old).is_some_and(|nodes| nodes < LONG_COUNT))
    .extending(|old| nodes_of(old).is_some());
/// A count of this many nodes took long, so no other count's certificate replaces its own.
const LONG_COUNT: u128 = 10u128.pow(15);

fn nodes_of(old: &OldFile) -> Option<u128> {
    Certificate::parse(&String::from_utf8_lossy(&old.head)).ok().map(|it| it.nodes)
}

/// A perft count, with a subtotal for each class of the positions two plies before its end.
///
/// ```
/// # mod uniqpos { pub use {chess::*, base::error::Error, base::options::Options, uniqpos_certificates::*}; }
/// use uniqpos::{Certificate, Options, Position};
///
/// let certificate = Certificate::count(&Position::START, 4, &Options::default())?;
/// assert_eq!(certificate.classes().iter().sum::<u128>(), 197_281);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Certificate {
    pub(super) root: Position,
    pub(super) depth: u32,
    pub(super) nodes: u128,
    pub(super) classes: Vec<u128>,
}

#[derive(Serialize, Deserialize)]
struct CertificateFile<Count> {
    version: u32,
    root: String,
    depth: u32,
    nodes: Count,
    classes: Vec<Count>,
}

impl Certificate {
    /// The number of classes.
    pub const CLASSES: usize = CLASSES;

    /// Counts from nothing, as `perft` does.
    ///
    /// # Errors
    ///
    /// As `perft`.
    pub fn count(root: &Position, depth: u32, options: &Options) -> Result<Certificate> {
        let count = |context: &_| perft::perft(context, root, depth, Measure::Classes);
        Ok(Certificate::new(*root, depth, &options.run(count)?))
    }

    #[doc(hidden)]
    pub fn new(root: Position, depth: u32, tally: &Tally) -> Certificate {
        let mut classes = tally.nodes_by_key.clone();
        classes.resize(CLASSES, 0);
        Certificate { root, depth, nodes: tally.nodes(), classes }
    }

    /// The class that a position belongs to.
    pub fn class_of(position: &Position) -> usize {
        class_of(&position.us)
    }

    /// The position that the count starts from.
    pub fn root(&self) -> Position {
        self.root
    }

    /// The plies from the root.
    pub fn depth(&self) -> u32 {
        self.depth
    }

    /// The total that it claims.
    pub fn nodes(&self) -> u128 {
        self.nodes
    }

    /// The subtotals, by class.
    pub fn classes(&self) -> &[u128] {
        &self.classes
    }

    /// Whether the subtotals sum to the total.
    pub fn adds_up(&self) -> bool {
        self.classes.iter().try_fold(0u128, |sum, &more| sum.checked_add(more)) == Some(self.nodes)
    }

    /// The classes in which two certificates differ. They must be of the same count.
    ///
    /// # Errors
    ///
    /// `Input`, if their roots or depths differ.
    pub fn differences(&self, other: &Certificate) -> Result<Vec<usize>> {
        if (self.root, self.depth) != (other.root, other.depth) {
            return Err(Error::input(format!(
                "the certificates are of different counts, perft({}) of {} and perft({}) of {}",
                self.depth, self.root, other.depth, other.root
            )));
        }
        Ok((0..CLASSES).filter(|&class| self.classes[class] != other.classes[class]).collect())
    }

    /// Fails if [`Certificate::write`] could not write there. It is for before a long count.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file.
    pub fn check_path(file: impl AsRef<Path>) -> Result<()> {
        OutputFile::create(file.as_ref(), &KIND, Replace::SameKind).map(drop)
    }

    /// Writes the JSON file. It may take the place of the same certificate, or of one of under 10^15
    /// nodes, and of nothing else.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file. `Space` or
    /// `Io`, if writing fails.
    pub fn write(&self, file: impl AsRef<Path>) -> Result<()> {
        self.write_to(OutputFile::create(file.as_ref(), &KIND, Replace::SameKind)?)
    }

    /// Writes the JSON file, in place of whatever has its name.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing. `Space` or `Io`, if writing fails.
    pub fn overwrite(&self, file: impl AsRef<Path>) -> Result<()> {
        self.write_to(OutputFile::create(file.as_ref(), &KIND, Replace::Anything)?)
    }

    #[doc(hidden)]
    pub fn write_to(&self, file: OutputFile) -> Result<()> {
        let content = CertificateFile {
            version: VERSION,
            root: self.root.to_string(),
            depth: self.depth,
            nodes: Decimal(self.nodes),
            classes: self.classes.iter().copied().map(Decimal).collect(),
        };
        let text = serde_json::to_string(&content).expect("JSON can hold a certificate");
        file.finish_with((text + "\n").as_bytes())
    }

    /// Reads a certificate, whichever program wrote it. Counts may be strings or numbers.
    ///
    /// # Errors
    ///
    /// `Input`, if the file is missing or no certificate. `Newer`, for one of a later version.
    pub fn read(file: impl AsRef<Path>, options: &Options) -> Result<Certificate> {
        match AnyCertificate::read(&file, options)? {
            AnyCertificate::Count(certificate) => Ok(certificate),
            AnyCertificate::Ply(_) => {
                let name = file.as_ref().display();
                Err(Error::input(format!("{name} is the certificate of a ply, and not of a count")))
            }
        }
    }

    #[doc(hidden)]
    pub fn parse(text: &str) -> Result<Certificate, String> {
        if text.len() as u64 > MAX_BYTES {
            return Err("it is over 4 MiB".into());
        }
        let content: CertificateFile<&RawValue> =
            serde_json::from_str(text).map_err(|cause| cause.to_string())?;
        if content.version != VERSION || content.depth > MAX_PLY {
            return Err("its version or its depth is out of range".into());
        }
        if content.classes.len() != CLASSES {
            return Err(format!("it has {} classes, and not {CLASSES}", content.classes.len()));
        }
        Ok(Certificate {
            root: content.root.parse().map_err(|cause: Error| cause.to_string())?,
            depth: content.depth,
            nodes: whole_number(content.nodes)?,
            classes: content.classes.into_iter().map(whole_number).collect::<Result<_, _>>()?,
        })
    }
}
