//! Parts: shares of a ply or of a count, for machines that have no disk in common.

use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::job::Task;
use base::options::Options;
use certificates::parts::{self, PartFile, PartName, Whole};
use certificates::{AnyCertificate, Certificate, PlyCertificate, certify};
use chess::Position;
use plies::enumerate::formations::{ByFormation, PlyCounts};
use plies::enumerate::part::Part;
use plies::enumerate::{Goal, check_ply, dry_run};
use plies::perft::spec::CountSpec;
use plies::perft::working::Working;
use plies::perft::{Breakdown, Tally};
use store::manifest::Root;
use store::{StoreFolder, dispute};

use super::{Build, Count, Forecast};

/// What one part holds, or what all the parts of something add up to.
#[derive(Clone, Debug)]
pub enum PartTotals {
    /// Of the distinct positions of a ply.
    Ply(PlyCounts),
    /// Of a perft: its nodes, and its breakdown if that was asked for.
    Count(u128, Option<Box<Breakdown>>),
}

/// A part that has been counted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CountedPart {
    /// What it holds.
    pub totals: PartTotals,
    /// Whether the result was there from an earlier run.
    pub cached: bool,
}

/// The sum of all the parts of a ply or of a count.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SumOfParts {
    /// The root, unless there are several.
    pub root: Option<Position>,
    /// The ply, or the depth of the count.
    pub depth: u32,
    /// What the parts add up to.
    pub totals: PartTotals,
    /// A ply always has one. A count has one if it has one root and no breakdown.
    pub certificate: Option<AnyCertificate>,
    /// The number of parts.
    pub parts: u32,
    /// The parts that came more than once, with the same result.
    pub duplicates: Vec<u32>,
}

fn totals_of_count(tally: &Tally, has_breakdown: bool) -> PartTotals {
    PartTotals::Count(tally.nodes(), has_breakdown.then(|| Box::new(tally.into())))
}

impl CountedPart {
    fn new(file: &PartFile, cached: bool) -> Result<CountedPart> {
        let totals = match file.name.whole {
            Whole::Ply(_) => PartTotals::Ply(file.formations.total()?),
            Whole::Perft { breakdown, .. } => totals_of_count(&file.tally, breakdown),
        };
        Ok(CountedPart { totals, cached })
    }
}

impl Build {
    /// Counts one part of the last ply into the file `out`, unless that has it already. The store
    /// in `dir` keeps the plies up to two before it. The parts do not depend on the memory, the
    /// threads or any other choice.
    ///
    /// ```
    /// use uniqpos::cluster::{Task, sum_parts};
    /// use uniqpos::{Build, Options, PartTotals};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let dir = folder.path();
    /// let options = Options::default();
    /// let mut build = Build::to_ply(4);
    /// build.count_only = true;
    /// let mut files = Vec::new();
    /// for part in Task::all(3) {
    ///     files.push(dir.join(format!("part-{}.json", part.index())));
    ///     build.run_part(dir, part, &files[files.len() - 1], &options)?; // on any machine
    /// }
    /// let sum = sum_parts(&files, &options)?;
    /// assert!(matches!(sum.totals, PartTotals::Ply(counts) if counts.unique == 72_078));
    /// # Ok::<(), uniqpos::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `Input`, without `count_only` or one root, or if `out` is any other file. Otherwise as
    /// [`Build::run`].
    pub fn run_part(
        &self,
        dir: impl AsRef<Path>,
        part: Task,
        out: impl AsRef<Path>,
        options: &Options,
    ) -> Result<CountedPart> {
        let dir = dir.as_ref();
        let (root, bounds) = self.part(dir, part, options)?;
        let name = PartName { root, whole: Whole::Ply(self.ply), part };
        if let Some(earlier) = name.earlier(out.as_ref(), options.replace)? {
            return CountedPart::new(&earlier, true);
        }
        self.write(dir, options, |context, writer, goal| {
            let working = Working::for_ply(self.ply, part, &writer.spill);
            let formations = certify::count_part(context, writer, &working, goal, &bounds)?;
            let file = PartFile { name, range: bounds.range, formations, tally: Tally::default() };
            file.write(out.as_ref())?;
            working.remove(&writer.disk)?;
            CountedPart::new(&file, false)
        })
    }

    /// As [`Build::forecast`], for one part.
    ///
    /// # Errors
    ///
    /// As [`Build::forecast`]. `Input`, without `count_only` or one root.
    pub fn forecast_part(
        &self,
        dir: impl AsRef<Path>,
        part: Task,
        options: &Options,
    ) -> Result<Forecast> {
        let dir = dir.as_ref();
        let (root, bounds) = self.part(dir, part, options)?;
        let goal = Goal { part: Some(&bounds), by_formation: true, ..self.goal(None)? };
        let plies = dry_run::forecast(&options.context()?, options.place(dir), &root, &goal)?;
        Ok(Forecast { root_name: root.describe(), plies, count: None, checking_seconds: 0.0 })
    }

    fn part(&self, dir: &Path, part: Task, options: &Options) -> Result<(Root, Part)> {
        if !self.count_only {
            return Err(Error::input("a part of a ply is only counted, and not stored"));
        }
        check_ply(self.ply)?;
        let root = self.single_root(dir, options)?;
        let bounds = Part::new(&[certify::single_root(&root)?], self.ply, part)?;
        Ok((root, bounds))
    }
}

impl Count {
    /// Counts one part into the file `out`, unless that has it already. The parts do not depend on
    /// the memory or the threads, nor on `from_ply` if the depth is at least 2.
    ///
    /// # Errors
    ///
    /// `Input`, with `divide`, or if `out` is any other file. Otherwise as [`Count::run`].
    pub fn run_part(
        &self,
        dir: impl AsRef<Path>,
        part: Task,
        out: impl AsRef<Path>,
        options: &Options,
    ) -> Result<CountedPart> {
        let dir = dir.as_ref();
        let spec = self.spec_of_part(part)?;
        let root = self.origin.open(&options.context()?)?.root_in(dir)?;
        let name = PartName { root, whole: Whole::of_count(spec), part };
        let earlier = name.earlier(out.as_ref(), options.replace)?;
        let is_in_doubt = dispute::is_marked(&dir.join(spec.name()));
        if let Some(earlier) = earlier.filter(|_| !self.fresh && !is_in_doubt) {
            return CountedPart::new(&earlier, true);
        }
        let (result, cached) = self.result_of(spec, dir, options)?;
        let bounds =
            Part::of_store(&options.context()?, &StoreFolder::open(dir)?, spec.bulk_ply(), part)?;
        let file = PartFile {
            name,
            range: bounds.range,
            formations: ByFormation::default(),
            tally: result.tally,
        };
        file.write(out.as_ref())?;
        CountedPart::new(&file, cached)
    }

    /// As [`Count::forecast`], for one part.
    ///
    /// # Errors
    ///
    /// As [`Count::forecast`]. `Input`, with `divide`.
    pub fn forecast_part(
        &self,
        dir: impl AsRef<Path>,
        part: Task,
        options: &Options,
    ) -> Result<Forecast> {
        self.forecast_of(self.spec_of_part(part)?, dir.as_ref(), options)
    }

    fn spec_of_part(&self, part: Task) -> Result<CountSpec> {
        if self.divide {
            return Err(Error::input("a count by first move has no parts"));
        }
        Ok(CountSpec { part: Some(part), ..self.spec()? })
    }
}

/// Adds up the files that [`Build::run_part`] or [`Count::run_part`] have left. It needs no store.
/// A folder stands for the parts in it.
///
/// # Errors
///
/// `Disagreement`, if a part is missing or two copies of one differ. `Damaged`, for a file that is
/// no part of the same whole.
pub fn sum_parts(paths: &[PathBuf], options: &Options) -> Result<SumOfParts> {
    let parts::Joined { name, certificate, tally, duplicates } =
        parts::join(&options.context()?, paths)?;
    let root = name.root.position();
    let (depth, totals, certificate) = match name.whole {
        Whole::Ply(ply) => {
            let totals = certificate.as_ref().map(PlyCertificate::totals).unwrap_or_default();
            (ply, PartTotals::Ply(totals), certificate.map(AnyCertificate::Ply))
        }
        Whole::Perft { depth, breakdown, .. } => {
            let certified = root.filter(|_| !tally.nodes_by_key.is_empty());
            let certificate =
                certified.map(|root| AnyCertificate::Count(Certificate::new(root, depth, &tally)));
            (depth, totals_of_count(&tally, breakdown), certificate)
        }
    };
    Ok(SumOfParts { root, depth, totals, certificate, parts: name.part.of(), duplicates })
}
