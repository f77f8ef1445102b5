//! The certificate of a ply.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::Read;
use std::path::Path;

use base::MAX_PLY;
use base::error::{Error, Result};
use base::fs::output::{OldFile, OutputFile, OutputKind};
use base::options::Options;
use base::sort::cold_sort;
use chess::Position;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{AnyCertificate, Formation, VERSION, whole_number};
use plies::enumerate::formations::{ByFormation, PlyCounts};
use plies::verify::published::{Comparison, Published};

const KIND: OutputKind = OutputKind::new("a ply's certificate", &["json", "zst"])
    .replacing(|old| positions_of(old).is_some_and(|positions| positions < LONG_COUNT))
    .extending(|old| positions_of(old).is_some());
/// A ply of this many positions took long, so no other ply's certificate replaces its own.
const LONG_COUNT: u64 = 10u64.pow(10);
/// The higher levels of zstd need more memory than the least cap has.
const PACKING_LEVEL: i32 = 6;

fn positions_of(old: &OldFile) -> Option<u64> {
    let mut unpacked = [0; 256];
    let read = zstd::Decoder::new(&old.head[..]).and_then(|mut it| it.read(&mut unpacked));
    let is_whole = read.is_ok() || old.tail.trim_ascii_end().ends_with(b"}}");
    let start = read.map_or(&old.head[..], |len| &unpacked[..len]);
    let fields = start.strip_prefix(br#"{"version":1,"root":"#).filter(|_| is_whole)?;
    String::from_utf8_lossy(fields).split_once(r#""unique":"#)?.1.split_once(',')?.0.parse().ok()
}

/// The distinct positions of a ply, with four figures for each [`Formation`]. It depends on the root
/// and the ply alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlyCertificate {
    root: Position,
    ply: u32,
    totals: PlyCounts,
    formations: ByFormation,
}

#[derive(Serialize, Deserialize)]
struct CertificateFile<Count, Formations> {
    version: u32,
    root: String,
    ply: u32,
    unique: Count,
    once: Count,
    diagrams: Count,
    diagrams_once: Count,
    formations: Formations,
}

impl PlyCertificate {
    pub(crate) fn new(root: Position, ply: u32, formations: ByFormation) -> Result<PlyCertificate> {
        Ok(PlyCertificate { root, ply, totals: formations.total()?, formations })
    }

    /// The position at ply 0.
    pub fn root(&self) -> Position {
        self.root
    }

    /// Which ply.
    pub fn ply(&self) -> u32 {
        self.ply
    }

    /// The totals that it claims.
    pub fn totals(&self) -> PlyCounts {
        self.totals
    }

    /// The figures of each formation that has any position.
    pub fn formations(&self) -> &BTreeMap<Formation, PlyCounts> {
        &self.formations.0
    }

    /// The figures of one formation, which are all 0 if it is not listed.
    pub fn counts_of(&self, formation: Formation) -> PlyCounts {
        self.formations().get(&formation).copied().unwrap_or_default()
    }

    /// Whether the formations sum to the totals, and each has figures that can go together.
    pub fn adds_up(&self) -> bool {
        self.formations.total().is_ok_and(|sum| sum == self.totals)
            && self.formations().values().all(PlyCounts::is_possible)
    }

    /// The four totals, beside the published ones.
    pub fn comparisons(&self) -> [Comparison; 4] {
        self.totals.comparisons(&Published::at(&self.root, self.ply))
    }

    /// Whether the totals are the published ones, if any are published.
    pub fn agrees_with_published(&self) -> Option<bool> {
        self.comparisons().iter().filter_map(Comparison::agrees).min()
    }

    /// What commands print of it with `--json`.
    #[doc(hidden)]
    pub fn totals_json(&self) -> Value {
        let PlyCounts { unique, once, diagrams, diagrams_once } = self.totals;
        json!({
            "root": self.root.to_string(),
            "ply": self.ply,
            "unique": unique,
            "once": once,
            "diagrams": diagrams,
            "diagrams_once": diagrams_once,
            "agrees_with_published": self.agrees_with_published(),
        })
    }

    /// The formations in which two certificates differ, in alphabetical order.
    ///
    /// # Errors
    ///
    /// `Input`, if their roots or plies differ.
    pub fn differences(&self, other: &PlyCertificate) -> Result<Vec<Formation>> {
        if (self.root, self.ply) != (other.root, other.ply) {
            return Err(Error::input(format!(
                "the certificates are of different plies, ply {} of {} and ply {} of {}",
                self.ply, self.root, other.ply, other.root
            )));
        }
        let all: BTreeSet<_> = self.formations().keys().chain(other.formations().keys()).collect();
        let differs =
            |&formation: &Formation| self.counts_of(formation) != other.counts_of(formation);
        let mut differing: Vec<Formation> = all.into_iter().copied().filter(differs).collect();
        cold_sort(&mut differing, Formation::to_string);
        Ok(differing)
    }

    /// Fails if [`PlyCertificate::write`] could not write there. It is for before a long count.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file.
    pub fn check_path(file: impl AsRef<Path>, options: &Options) -> Result<()> {
        OutputFile::create(file.as_ref(), &KIND, options.replace).map(drop)
    }

    /// Writes the JSON file, which is packed if its name ends in `.zst`.
    ///
    /// # Errors
    ///
    /// As [`PlyCertificate::check_path`]. `Space` or `Io`, if writing fails.
    pub fn write(&self, file: impl AsRef<Path>, options: &Options) -> Result<()> {
        let file = file.as_ref();
        let PlyCounts { unique, once, diagrams, diagrams_once } = self.totals;
        let named = self.formations().iter().map(|(it, counts)| (it.to_string(), counts));
        let content = CertificateFile {
            version: VERSION,
            root: self.root.to_string(),
            ply: self.ply,
            unique,
            once,
            diagrams,
            diagrams_once,
            formations: BTreeMap::from_iter(named),
        };
        let mut bytes = serde_json::to_vec(&content).expect("JSON can hold a certificate");
        bytes.push(b'\n');
        if file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zst")) {
            let packed = zstd::bulk::compress(&bytes, PACKING_LEVEL);
            bytes = packed.map_err(|cause| Error::io("pack", file, cause))?;
        }
        OutputFile::create(file, &KIND, options.replace)?.finish_with(&bytes)
    }

    /// Reads one, as [`AnyCertificate::read`] does.
    ///
    /// # Errors
    ///
    /// As [`AnyCertificate::read`]. `Input`, for the certificate of a count.
    pub fn read(file: impl AsRef<Path>, options: &Options) -> Result<PlyCertificate> {
        match AnyCertificate::read(&file, options)? {
            AnyCertificate::Ply(certificate) => Ok(certificate),
            AnyCertificate::Count(_) => {
                let name = file.as_ref().display();
                Err(Error::input(format!("{name} is the certificate of a count, and not of a ply")))
            }
        }
    }

    #[doc(hidden)]
    pub fn parse(text: &str) -> Result<PlyCertificate, String> {
        let content: CertificateFile<&RawValue, Listed> =
            serde_json::from_str(text).map_err(|cause| cause.to_string())?;
        if content.version != VERSION || content.ply > MAX_PLY {
            return Err("its version or its ply is out of range".into());
        }
        let totals = [content.unique, content.once, content.diagrams, content.diagrams_once];
        Ok(PlyCertificate {
            root: content.root.parse().map_err(|cause: Error| cause.to_string())?,
            ply: content.ply,
            totals: four_figures(totals)?,
            formations: content.formations.0,
        })
    }
}

fn four_figures(
    [unique, once, diagrams, diagrams_once]: [&RawValue; 4],
) -> Result<PlyCounts, String> {
    Ok(PlyCounts {
        unique: whole_number(unique)?,
        once: whole_number(once)?,
        diagrams: whole_number(diagrams)?,
        diagrams_once: whole_number(diagrams_once)?,
    })
}

/// The formations of a file. A plain map would let a repeated key hide another in silence.
struct Listed(ByFormation);

impl<'de> Deserialize<'de> for Listed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Listed, D::Error> {
        deserializer.deserialize_map(Listed(ByFormation::default()))
    }
}

impl<'de> Visitor<'de> for Listed {
    type Value = Listed;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with four counts for each formation")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Listed, A::Error> {
        let Listed(ByFormation(mut listed)) = self;
        while let Some((formation, figures)) = entries.next_entry::<Formation, _>()? {
            let counts = four_figures(figures).map_err(de::Error::custom)?;
            if listed.insert(formation, counts).is_some() {
                return Err(de::Error::custom(format!("it lists \"{formation}\" twice")));
            }
        }
        listed.retain(|_, counts| *counts != PlyCounts::default());
        Ok(Listed(ByFormation(listed)))
    }
}
