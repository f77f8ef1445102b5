//! Certificates: a result as subtotals that depend only on what was counted. Anyone can then check
//! a piece of it, and two counts that disagree can say where. The reports that publish a
//! result are here too.

pub mod certify;
mod class_check;
mod count;
mod formation_check;
pub mod parts;
mod ply;
pub mod recounts;
pub mod report;
pub mod summary;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use base::error::{Error, ErrorKind, Result};
use base::message::Remedy;
use base::options::Options;
use formats::input;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

pub use class_check::{Check, Checked};
pub use count::{Certificate, KIND};
pub use formation_check::{FormationCheck, FormationsChecked, Mismatch};
pub use plies::enumerate::formation::Formation;
pub use ply::PlyCertificate;

const VERSION: u32 = 1;
/// The bytes of the memory cap that reading needs for each byte of a certificate.
const MEMORY_PER_BYTE: u64 = 8;

/// A certificate of either kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnyCertificate {
    /// Of a perft count.
    Count(Certificate),
    /// Of the distinct positions of a ply.
    Ply(PlyCertificate),
}

/// The keys that tell how the rest is read.
#[derive(Deserialize)]
struct Heading {
    version: u32,
    formations: Option<IgnoredAny>,
}

impl AnyCertificate {
    /// Reads a certificate, whichever program wrote it. Counts may be strings or numbers, and the
    /// file may be packed.
    ///
    /// # Errors
    ///
    /// `Input`, if the file is missing, is no certificate, or is larger than an eighth of the memory
    /// cap. `Newer`, for one of a later version.
    pub fn read(file: impl AsRef<Path>, options: &Options) -> Result<AnyCertificate> {
        let file = file.as_ref();
        let memory = options.budget()?.memory();
        let most = memory / MEMORY_PER_BYTE;
        let refuse = |cause: String| {
            Error::input(format!("{} is no certificate: {cause}", file.display())).about(file)
        };
        let mut text = String::new();
        let mut reader = input::open_text(file, memory)?.reader.take(most + 1);
        reader.read_to_string(&mut text).map_err(|cause| Error::reading_input(file, cause))?;
        let heading = match serde_json::from_str::<Heading>(&text) {
            Err(cause) if cause.is_eof() && text.len() as u64 > most => {
                let cause = format!("{} is over an eighth of the memory cap", file.display());
                return Err(Error::input(cause).with(Remedy::MoreMemory));
            }
            heading => heading.map_err(|cause| refuse(cause.to_string()))?,
        };
        if heading.version > VERSION {
            let cause = format!("{} is from a newer uniqpos; upgrade to read it", file.display());
            return Err(Error::new(ErrorKind::Newer, cause).about(file));
        }
        match heading.formations {
            Some(_) => PlyCertificate::parse(&text).map(AnyCertificate::Ply),
            None => Certificate::parse(&text).map(AnyCertificate::Count),
        }
        .map_err(refuse)
    }
}

/// A JSON number, or a string of digits.
fn whole_number<T: FromStr>(value: &RawValue) -> Result<T, String> {
    let bits = 8 * size_of::<T>();
    let digits = value.get().trim_matches('"');
    digits.parse().map_err(|_| format!("a count is not a whole number below 2^{bits}"))
}
