//! The full check of a store. It goes on past damage, so as to name all of it.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use base::MAX_PLY;
use base::error::{Error, ErrorKind, Result};
use base::fs::sealed;
use base::job::UnitId;
use base::runtime::Context;
use base::sort::cold_sort;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use store::manifest::{PlyManifest, Root, StoreManifest};
use store::scan::{self, Scanned};
use store::shard::{Shard, shard_path};
use store::{FinishedPly, MANIFEST, StoreFolder, dispute, ply_folder};

use super::digest::DigestScan;
use super::shard::{Checked, check_shard};
use crate::enumerate::ply_files::{FORMATIONS, PLAN, PlyFormations, PlyPlan, ShardCount};
use crate::perft::files::CountFiles;

/// What checking a store found.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// Each ply that was checked.
    pub plies: Vec<PlyCheck>,
    /// An error for each file that is damaged, which names it.
    pub damage: Vec<Error>,
    /// The files that were damaged, and have been made again.
    pub repaired: Vec<PathBuf>,
    /// An error for each ply or count that a check has disagreed with, now or earlier.
    pub in_doubt: Vec<Error>,
}

/// What checking one ply found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PlyCheck {
    /// Which ply.
    pub ply: u32,
    /// The sum of weight x hash over its positions; absent if it is damaged or not stored.
    pub digest: Option<u64>,
    /// The digest as the ply before gives it, if that was asked for and can be done.
    pub derived: Option<u64>,
    /// Whether any of its files is damaged.
    pub damaged: bool,
}

/// As `{"ply", "digest", "derived_digest"}`, with the digests in hexadecimal.
impl Serialize for PlyCheck {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let hex = |digest: u64| format!("{digest:016x}");
        let mut object = serializer.serialize_struct("PlyCheck", 3)?;
        object.serialize_field("ply", &self.ply)?;
        object.serialize_field("digest", &self.digest.map(hex))?;
        object.serialize_field("derived_digest", &self.derived.map(hex))?;
        object.end()
    }
}

/// As `{"ok", "plies", "damaged", "repaired", "in_doubt"}`, with the names of the files.
impl Serialize for Verification {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let damaged = self.damage.iter().filter_map(Error::file).map(Path::to_string_lossy);
        let repaired = self.repaired.iter().map(|file| file.to_string_lossy());
        let mut object = serializer.serialize_struct("Verification", 5)?;
        object.serialize_field("ok", &self.is_sound())?;
        object.serialize_field("plies", &self.plies)?;
        object.serialize_field("damaged", &Vec::from_iter(damaged))?;
        object.serialize_field("repaired", &Vec::from_iter(repaired))?;
        let in_doubt = self.in_doubt.iter().map(|error| error.message().text());
        object.serialize_field("in_doubt", &Vec::from_iter(in_doubt))?;
        object.end()
    }
}

impl PlyCheck {
    /// Whether both digests are there, and differ.
    pub fn disagrees(&self) -> bool {
        self.digest.zip(self.derived).is_some_and(|(digest, derived)| digest != derived)
    }
}

impl Verification {
    /// Whether nothing is damaged, and nothing is in doubt.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty()
            && self.in_doubt.is_empty()
            && !self.plies.iter().any(PlyCheck::disagrees)
    }

    /// Keeps damage for the report, and passes any other failure on.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == ErrorKind::Damaged => {
                self.damage.push(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// Opens a store. If its manifest is at fault, that is noted, and the plies say what the root is.
pub fn open_for_checking(dir: &Path, findings: &mut Verification) -> Result<Option<StoreFolder>> {
    let opened = findings.note(StoreFolder::open(dir))?;
    let manifests = (0..4).filter_map(|ply| {
        sealed::read::<PlyManifest>(&ply_folder(dir, ply).join(MANIFEST)).ok()?
    });
    let roots: Vec<Root> = manifests.map(|manifest| manifest.root).collect();
    if let Some(store) = &opened {
        let planned = PlyPlan::read(store, 0).is_ok_and(|plan| plan.is_some());
        if planned || roots.is_empty() || roots.iter().any(|root| root.same_as(store.root())) {
            return Ok(opened);
        }
        findings.damage.push(Error::damaged(&dir.join(MANIFEST), "it belongs to another store"));
    }
    let manifest = |root| StoreManifest { root, nonce: fastrand::u64(..), plies: 0, lender: None };
    Ok(roots
        .into_iter()
        .next()
        .map(|root| StoreFolder { dir: dir.into(), manifest: manifest(root) }))
}

/// Which plies are checked, and how.
#[derive(Clone, Copy)]
pub struct Scope {
    pub only: Option<u32>,
    pub deep: bool,
}

impl Scope {
    /// A deep check of one ply needs the ply before as well.
    pub fn plies(self) -> RangeInclusive<u32> {
        let first = self.only.map_or(0, |ply| ply.saturating_sub(self.deep.into()));
        first..=self.only.unwrap_or(MAX_PLY)
    }

    pub fn scan_of(self, store: &StoreFolder, ply: u32) -> DigestScan {
        let has_next = self.plies().contains(&(ply + 1)) && !matches!(store.ply(ply + 1), Ok(None));
        DigestScan { ply, with_children: self.deep && has_next }
    }
}

pub fn verify(context: &Context, dir: &Path, scope: Scope) -> Result<Verification> {
    let mut findings = Verification::default();
    let Some(store) = open_for_checking(dir, &mut findings)? else { return Ok(findings) };
    let mut scans = Vec::new();
    let mut derived = Some(store.root().digest).filter(|_| scope.plies().contains(&0));
    for number in scope.plies() {
        let before = findings.damage.len();
        let found = findings.note(match scope.only {
            Some(_) if !dispute::is_marked(&store.ply_folder(number)) => {
                store.finished_ply(number).map(Some)
            }
            _ => store.ply(number),
        })?;
        let ply = found.as_ref().and_then(Option::as_ref);
        ply.filter(|_| scope.deep).map(FinishedPly::expect_weights).transpose()?;
        let digest = check_ply(context, &store, number, ply, &mut findings)?;
        if matches!(found, Some(None)) {
            break;
        }
        let damaged = findings.damage.len() > before;
        let sound = ply.filter(|ply| ply.manifest.stored && !damaged);
        let deep_scan = |ply| scan::run_resumably(context, &scope.scan_of(&store, number), ply);
        let scanned = sound.filter(|_| scope.deep).map(deep_scan).transpose()?;
        if scope.only.is_none_or(|only| only == number) {
            let digest = sound.map(|_| digest);
            let derived = derived.filter(|_| scope.deep);
            findings.plies.push(PlyCheck { ply: number, digest, derived, damaged });
        }
        derived = scanned.as_ref().map(DigestScan::of_children);
        scans.extend(scanned);
    }
    scans.into_iter().try_for_each(Scanned::close)?;
    if scope.only.is_none() {
        CountFiles::all(&store).iter().try_for_each(|files| check_ledger(files, &mut findings))?;
    }
    if let Some(wrong) = findings.plies.iter().find(|ply| ply.disagrees()) {
        store.dispute(wrong.ply, "its digest is not the one that the ply before gives");
    }
    findings.in_doubt = match scope.only {
        Some(ply) => Vec::from_iter(dispute::expect_none(&store.ply_folder(ply)).err()),
        None => store.disputes(),
    };
    Ok(findings)
}

/// Checks a ply's files; of an unfinished one, those that are there. It returns their digest.
fn check_ply(
    context: &Context,
    store: &StoreFolder,
    number: u32,
    ply: Option<&FinishedPly>,
    findings: &mut Verification,
) -> Result<u64> {
    let folder = store.ply_folder(number);
    let stored = ply.filter(|ply| ply.manifest.stored);
    findings.note(sealed::read::<PlyFormations>(&folder.join(FORMATIONS)))?;
    let plan = findings.note(PlyPlan::read(store, number))?;
    if let (Some(ply), Some(plan)) = (stored, &plan)
        && plan.as_ref().is_none_or(|plan| plan.ply_id != ply.manifest.id())
    {
        findings
            .damage
            .push(Error::damaged(&folder.join(PLAN), "it is missing or is another build's"));
    }
    let plan = plan.flatten().map(|plan| plan.plan.layout);
    let Some(layout) = stored.map(|ply| &ply.manifest.layout).or(plan.as_ref()) else {
        return Ok(0);
    };
    let ply_id = store.root().ply_id(number, layout);

    let unique = stored.map_or(0, FinishedPly::unique) as f64;
    context.progress.begin(format!("ply {number}"), unique, "positions");
    context.progress.phase("verify", 0.0);
    let shards: Vec<u32> = (0..layout.shards).collect();
    let start = || (Verification::default(), Checked::default());
    let by_worker = context.fold(&shards, start, |(findings, checked), &index| {
        let path = shard_path(&folder, index);
        let shard = match stored {
            Some(ply) => ply.shard(index),
            None if path.exists() => Shard::open(&path, ply_id, index),
            None => {
                return findings
                    .note(ShardCount::ledger(&folder).read(&ply_id, UnitId(index)))
                    .map(drop);
            }
        };
        if let Some(more) =
            findings.note(shard.and_then(|shard| check_shard(context, &shard, layout)))?
        {
            checked.absorb(&more)?;
        }
        context.progress.advance(1.0 / f64::from(layout.shards));
        Ok(())
    })?;

    let mut damage = Vec::new();
    let mut checked = Checked::default();

    for (found, more) in by_worker {
        damage.extend(found.damage);
        checked.absorb(&more)?;
    }
    if damage.is_empty() && stored.is_some_and(|ply| ply.manifest.totals != checked.totals) {
        damage
            .push(Error::damaged(&folder.join(MANIFEST), "its totals are not those of its shards"));
    }
    cold_sort(&mut damage, |error| error.file().map(Path::to_owned));
    findings.damage.extend(damage);
    Ok(checked.digest)
}

fn check_ledger(files: &CountFiles, findings: &mut Verification) -> Result<()> {
    let result = findings.note(files.result())?.flatten();
    let Some(Some(plan)) = findings.note(files.plan())? else { return Ok(()) };
    let result = result.filter(|result| result.round == plan.round);
    let before = findings.damage.len();
    for unit in
        UnitId::all(plan.units()).filter(|&unit| result.is_some() || files.subtotals().has(unit))
    {
        findings.note(files.subtotal(&plan, unit))?;
    }
    if let Some(result) = result.filter(|_| findings.damage.len() == before)
        && files.sum(&plan)? != result.tally
    {
        findings
            .damage
            .push(Error::damaged(&files.result_path(), "it is not the sum of its units"));
    }
    Ok(())
}
