//! A whole night's work: build, verify, count and recheck.

use std::ops::Range;
use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::output::{OutputFile, OutputKind};
use base::fs::sealed::Decimal;
use base::options::Options;
use plies::cost;
use plies::enumerate::dry_run::PlyForecast;
use plies::query::stats::PlyStats;
use plies::verify::check::{PlyCheck, Verification};
use plies::verify::published::Published;
use plies::verify::recheck::Recheck;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::store::Store;
use super::{Build, Count, Counted, Forecast, Verify};

const USUAL_RECHECK: f64 = 0.002;
/// A recheck takes a whole unit, by a far slower route. A smaller count does not notice that, and a
/// larger one has the night for it.
const NOT_RECHECKED: Range<u128> = 10u128.pow(9)..10u128.pow(14);
/// About the time of a count that is past [`NOT_RECHECKED`].
const LEAST_RECHECKED_SECONDS: f64 = 30.0;
pub(super) const RESULT: OutputKind = OutputKind::new("a night's result", &["json"])
    .replacing(|old| old.head.starts_with(b"{\"build\""));

/// Builds, verifies, counts and rechecks, and leaves the result in the store. It goes on from what
/// an earlier run has done. The store may have been damaged since, so its checksums are always read.
///
/// ```
/// use uniqpos::{Build, Options, Overnight};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let night = Overnight::new(Build::to_ply(2), 2).run(dir, &Options::default())?;
/// assert_eq!(night.counted.nodes, 197_281);
/// assert!(night.file.exists());
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overnight {
    /// The plies to build. The count is from the last.
    pub build: Build,
    /// The plies to count from there.
    pub depth: u32,
    /// The share of the count's units to recheck; 0 for none. Without it, that is 0.2%, or none
    /// for a count of 10^9 to 10^14 nodes.
    pub recheck: Option<f64>,
    /// A file to write the count's certificate to.
    pub certificate: Option<PathBuf>,
}

/// What an [`Overnight`] run has done. Every check in it has agreed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Night {
    /// The root, as [`Store::root_name`](super::Store::root_name) gives it.
    pub root_name: String,
    /// Each ply that the count rests on.
    pub plies: Vec<PlyStats>,
    /// What checking the store found, and which files were repaired.
    pub verification: Verification,
    /// Whether the digests were derived too. That is done once, and again after a repair.
    pub is_deep: bool,
    /// The count.
    pub counted: Counted,
    /// The recheck, if this run made one.
    pub recheck: Option<Recheck>,
    /// The units that an earlier run has rechecked.
    pub rechecked_earlier: u32,
    /// The file that holds the result.
    pub file: PathBuf,
}

pub(super) fn disagreement(cause: &str) -> Error {
    Error::new(ErrorKind::Disagreement, format!("{cause}; do not publish the result"))
}

pub(super) fn verify_and_repair(
    build: &Build,
    dir: &Path,
    deep: bool,
    options: &Options,
) -> Result<Verification> {
    options.context()?.note(if deep { "verifying deeply" } else { "verifying" });
    let found =
        Verify { origin: build.origin.clone(), ply: None, deep, repair: true }.run(dir, options)?;
    found.damage.first().map_or(Ok(()), |damage| Err(damage.clone()))?;
    if found.plies.iter().any(PlyCheck::disagrees) {
        return Err(disagreement("a ply DISAGREES with the digest that the ply before gives"));
    }
    Ok(found)
}

/// The plies of a finished build, which must have their published counts.
pub(super) fn checked_plies(build: &Build, store: &Store) -> Result<Vec<PlyStats>> {
    let plies = (0..=build.ply).map(|ply| store.stats(ply)).collect::<Result<Vec<_>>>()?;
    if plies.iter().any(|ply| ply.agrees_with_published() == Some(false)) {
        return Err(disagreement("a ply DISAGREES with its published counts"));
    }
    Ok(plies)
}

impl Overnight {
    /// perft(the build's ply + `depth`), with the usual recheck and no certificate.
    pub fn new(build: Build, depth: u32) -> Overnight {
        Overnight { build, depth, recheck: None, certificate: None }
    }

    /// Does what is missing in the store in `dir`. Each step is announced as a note.
    ///
    /// # Errors
    ///
    /// `Disagreement`, if a check or a published count disagrees. Otherwise as its steps.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Night> {
        let dir = dir.as_ref();
        let context = options.context()?;
        let file = dir.join(format!("result-{}+{}.json", self.build.ply, self.depth));
        if let Some(path) = &self.certificate {
            certificates::KIND.check(path, options.replace)?;
        }
        let mut repaired = Vec::new();
        let mut verify = |deep: bool| {
            let found = verify_and_repair(&self.build, dir, deep, options)?;
            repaired.extend_from_slice(&found.repaired);
            Ok(Verification { repaired: repaired.clone(), ..found })
        };

        context.note("building");
        let build = || {
            let store = self.build.run(dir, options)?;
            Ok((store.root_name(), checked_plies(&self.build, &store)?))
        };
        let (root_name, plies) = build().or_else(|error: Error| match error.kind() {
            ErrorKind::Damaged => verify(false).and_then(|_| build()),
            _ => Err(error),
        })?;
        RESULT.check(&file, options.replace)?;
        // The build has refused any other root, so an earlier result is of this count.
        let earlier = std::fs::read(&file).unwrap_or_default();
        let earlier: Option<Value> = serde_json::from_slice(&earlier).ok();
        let earlier = earlier.filter(|it| it["perft"].is_object());
        let unchanged = earlier.as_ref().map(|_| verify(false)).transpose()?;
        let unchanged = unchanged.filter(|found| found.repaired.is_empty());
        let is_deep = unchanged.is_none();
        let verification = unchanged.map_or_else(|| verify(true), Ok)?;

        context.note("counting");
        let counted = self.count_and_certify(dir, options)?;
        let units = earlier.as_ref().and_then(|it| it["perft"]["recheck"]["units"].as_u64());
        let rechecked_earlier = units.filter(|_| counted.cached).unwrap_or(0) as u32;
        let usual = if NOT_RECHECKED.contains(&counted.nodes) { 0.0 } else { USUAL_RECHECK };
        let share = self.recheck.unwrap_or(usual);
        let mut recheck = None;
        if share * f64::from(counted.units) > f64::from(rechecked_earlier) {
            context.note("rechecking");
            if !recheck.insert(self.count().recheck(dir, share, None, options)?).agrees() {
                return Err(disagreement("the recheck DISAGREES with the count"));
            }
        }

        let night = Night {
            root_name,
            plies,
            verification,
            is_deep,
            counted,
            recheck,
            rechecked_earlier,
            file,
        };
        if earlier.is_none() || !night.counted.cached || night.recheck.is_some() {
            let text = serde_json::to_string(&night).expect("JSON can hold a night") + "\n";
            OutputFile::create(&night.file, &RESULT, options.replace)?
                .finish_with(text.as_bytes())?;
        }
        Ok(night)
    }

    /// Estimates the whole night's time and disk, and writes nothing.
    ///
    /// # Errors
    ///
    /// As [`Count::forecast`].
    pub fn forecast(&self, dir: impl AsRef<Path>, options: &Options) -> Result<Forecast> {
        let dir = dir.as_ref();
        let count = Count { origin: self.build.origin.clone(), ..self.count() }
            .forecast(dir, options)?
            .count;
        let mut forecast = self.build.forecast(dir, options)?;
        let positions =
            |plies: &[PlyForecast]| plies.iter().map(|ply| ply.unique as f64).sum::<f64>();
        let parents = &forecast.plies[..forecast.plies.len() - 1];
        let verifying = positions(&forecast.plies) * cost::VERIFY_SECONDS
            + positions(parents) * cost::DERIVE_SECONDS;
        let counting = count.as_ref().map_or(0.0, |count| count.seconds);
        let usual = if counting < LEAST_RECHECKED_SECONDS { 0.0 } else { USUAL_RECHECK };
        let rechecking = self.recheck.unwrap_or(usual) * cost::RECHECK_SLOWNESS * counting;
        forecast.checking_seconds = verifying / options.budget()?.busy_cores() as f64 + rechecking;
        Ok(Forecast { count, ..forecast })
    }

    fn count(&self) -> Count {
        Count { certificate: self.certificate.is_some(), ..Count::new(self.build.ply, self.depth) }
    }

    fn count_and_certify(&self, dir: &Path, options: &Options) -> Result<Counted> {
        let counted = self.count().run(dir, options)?;
        if agrees_with_published(&counted) == Some(false) {
            return Err(disagreement("the count DISAGREES with the published one"));
        }
        if let Some((certificate, path)) =
            counted.certificate.as_ref().zip(self.certificate.as_ref())
        {
            certificate.overwrite(path)?;
        }
        Ok(counted)
    }
}

fn agrees_with_published(counted: &Counted) -> Option<bool> {
    let published = Published::at(&counted.root?, counted.total_depth).paths?;
    Some(published == counted.nodes)
}

pub(super) fn build_json(root_name: &str, plies: &[PlyStats]) -> Value {
    let plies = plies.iter().map(|stats| {
        let mut object = json!(stats);
        object["agrees_with_published"] = stats.agrees_with_published().into();
        object
    });
    json!({"root": root_name, "plies": Vec::from_iter(plies)})
}

/// As `{"build", "verify", "perft"}`, each with the keys of that command.
impl Serialize for Night {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let counted = &self.counted;
        let mut perft = json!({
            "root": counted.root.map(|root| root.to_string()),
            "depth": counted.total_depth,
            "nodes": Decimal(counted.nodes),
            "from_ply": counted.from_ply,
            "units": counted.units,
            "cached": counted.cached,
            "agrees_with_published": agrees_with_published(counted),
        });
        if let Some(recheck) = &self.recheck {
            perft["recheck"] = json!(recheck);
        }
        let build = build_json(&self.root_name, &self.plies);
        json!({"build": build, "verify": self.verification, "perft": perft}).serialize(serializer)
    }
}
