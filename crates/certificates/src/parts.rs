//! The small files that parts leave, and their sum.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::disk::names;
use base::fs::output::{OutputFile, OutputKind, Replace};
use base::fs::sealed::{self, Sealed};
use base::job::Task;
use base::runtime::{Context, SharedUse};
use base::sort::cold_sort;
use serde::{Deserialize, Serialize};
use store::manifest::Root;
use tiles::{PartKey, PartRange};

use crate::PlyCertificate;
use plies::enumerate::formations::ByFormation;
use plies::enumerate::part::MAX_PARTS;
use plies::perft::spec::CountSpec;
use plies::perft::{Measure, Tally};

const START: &[u8] = br#"{"uniqpos":"part","#;
/// An older part is never replaced in silence, as it may have taken hours.
const KIND: OutputKind = OutputKind::new("this part", &["json"]);
/// A message lists at most this many missing parts.
const MOST_LISTED: usize = 16;

/// What some parts add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whole {
    Ply(u32),
    Perft { depth: u32, cut_at_ply: u32, breakdown: bool },
}

impl Whole {
    pub fn of_count(spec: CountSpec) -> Whole {
        let breakdown = spec.measure == Measure::Breakdown;
        Whole::Perft { depth: spec.total_depth(), cut_at_ply: spec.bulk_ply(), breakdown }
    }
}

/// Which part a file holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartName {
    pub root: Root,
    pub whole: Whole,
    pub part: Task,
}

impl PartName {
    fn fits(&self, other: &PartName) -> bool {
        self.root.same_as(&other.root)
            && self.whole == other.whole
            && self.part.of() == other.part.of()
    }

    fn describe(&self) -> String {
        let whole = match self.whole {
            Whole::Ply(ply) => format!("ply {ply}"),
            Whole::Perft { depth, cut_at_ply, breakdown } => {
                let breakdown = if breakdown { "the breakdown of " } else { "" };
                format!("{breakdown}perft({depth}), cut at ply {cut_at_ply},")
            }
        };
        format!("part {} of {whole} from {}", self.part, self.root.describe())
    }

    /// What an earlier run of this part has left at `out`. It fails if `out` cannot be written.
    pub fn earlier(&self, out: &Path, replace: Replace) -> Result<Option<PartFile>> {
        let found = out.is_file().then(|| sealed::read::<PartFile>(out).ok()).flatten().flatten();
        match found {
            Some(found) if found.name.fits(self) && found.name.part == self.part => Ok(Some(found)),
            _ => OutputFile::create(out, &KIND, replace).map(|_| None),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartFile {
    pub name: PartName,
    /// The parts of one whole must meet end to end, whichever version has cut them.
    pub range: PartRange,
    /// Of a ply.
    pub formations: ByFormation,
    /// Of a perft.
    pub tally: Tally,
}

impl Sealed for PartFile {
    const KIND: &'static str = "part";

    fn fault(&self) -> Option<&'static str> {
        let has_root =
            matches!(self.name.whole, Whole::Perft { .. }) || self.name.root.position().is_some();
        let is_valid =
            has_root && self.name.part.of() <= MAX_PARTS && self.range.start <= self.range.end;
        (!is_valid).then_some("its numbers are out of range")
    }
}

impl PartFile {
    /// [`PartName::earlier`] must have allowed it.
    pub fn write(&self, out: &Path) -> Result<()> {
        OutputFile::create(out, &KIND, Replace::Anything)?.finish_with(&sealed::encode(self))
    }

    fn read(file: &Path) -> Result<PartFile> {
        match sealed::read(file) {
            Ok(found) => {
                found.ok_or_else(|| Error::input(format!("there is no file {}", file.display())))
            }
            Err(error) if error.kind() == ErrorKind::Damaged => {
                let cause = "is damaged or is no part; leave it out, or copy or count it again";
                Err(Error::new(ErrorKind::Damaged, format!("{} {cause}", file.display()))
                    .about(file))
            }
            Err(error) => Err(error),
        }
    }

    fn agrees_with(&self, other: &PartFile) -> bool {
        self.range == other.range
            && self.formations == other.formations
            && self.tally.agrees_with(&other.tally)
    }
}

/// All the parts of a whole, added up.
pub struct Joined {
    /// That of any one of them.
    pub name: PartName,
    pub certificate: Option<PlyCertificate>,
    pub tally: Tally,
    pub duplicates: Vec<u32>,
}

/// The files that are named, and the parts in the folders that are named.
fn files_in(paths: &[PathBuf]) -> Vec<PathBuf> {
    let is_part = |file: &PathBuf| {
        let mut start = [0; START.len()];
        File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok() && start == START
    };
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            let mut found: Vec<PathBuf> = names(path)
                .map(|name| path.join(name))
                .filter(|it| it.is_file() && is_part(it))
                .collect();
            cold_sort(&mut found, Clone::clone);
            files.extend(found);
        } else {
            files.push(path.clone());
        }
    }
    files
}

fn disagreement(cause: String) -> Error {
    Error::new(ErrorKind::Disagreement, cause)
}

pub fn join(context: &Context, paths: &[PathBuf]) -> Result<Joined> {
    let files = files_in(paths);
    let first = files
        .first()
        .ok_or_else(|| Error::input("there are no parts to add up; name their files"))?;
    let name = PartFile::read(first)?.name;
    let mut formations = ByFormation::default();
    let mut tally = Tally::default();
    let mut have_classes = true;
    let mut duplicates = Vec::new();
    let mut seen: BTreeMap<u32, (&Path, PartRange)> = BTreeMap::new();
    for file in &files {
        context.check()?;
        let part = PartFile::read(file)?;
        if !part.name.fits(&name) {
            let cause = format!(
                "{} is {}, but {} is {}; leave one out",
                file.display(),
                part.name.describe(),
                first.display(),
                name.describe()
            );
            return Err(Error::new(ErrorKind::Damaged, cause).about(file));
        }
        let index = part.name.part.index();
        if let Some((earlier, _)) = seen.get(&index) {
            if !PartFile::read(earlier)?.agrees_with(&part) {
                return Err(disagreement(format!(
                    "{} and {} disagree on part {index}; count it again on a third machine",
                    earlier.display(),
                    file.display()
                )));
            }
            duplicates.push(index);
            continue;
        }
        seen.insert(index, (file, part.range));
        formations.absorb(&part.formations, context.budget.shared(SharedUse::Everything))?;
        tally.absorb(&part.tally)?;
        have_classes &= !part.tally.nodes_by_key.is_empty();
    }
    expect_no_gap(&seen, name.part.of())?;
    if !have_classes {
        tally.nodes_by_key.clear();
    }
    cold_sort(&mut duplicates, |&part| part);
    duplicates.dedup();
    let certificate = match (name.whole, name.root.position()) {
        (Whole::Ply(ply), Some(root)) => Some(PlyCertificate::new(root, ply, formations)?),
        _ => None,
    };
    Ok(Joined { name, certificate, tally, duplicates })
}

fn expect_no_gap(seen: &BTreeMap<u32, (&Path, PartRange)>, parts: u32) -> Result<()> {
    let missing: Vec<u32> = (0..parts).filter(|index| !seen.contains_key(index)).collect();
    if !missing.is_empty() {
        return Err(disagreement(format!(
            "{} of {parts} parts are missing, among them {:?}; run those and sum again",
            missing.len(),
            &missing[..missing.len().min(MOST_LISTED)]
        )));
    }
    let mut end = PartKey::MIN;
    for (&index, (file, range)) in seen {
        if range.start != end || index + 1 == parts && range.end != PartKey::MAX {
            return Err(disagreement(format!(
                "{} does not meet its neighbours; count all parts with one version of uniqpos",
                file.display()
            )));
        }
        end = range.end;
    }
    Ok(())
}
