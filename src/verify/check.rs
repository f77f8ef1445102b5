//! The full check of a store. It goes on past damage, so as to name all of it.

use crate::chess::Weighted;
use crate::job::UnitId;
use crate::store::tile::AsPositions;
use std::path::{Path, PathBuf};

use crate::chess::Legal;
use crate::enumerate::ply_files::{PLAN, PlyPlan, ShardCount};
use crate::error::{Error, ErrorKind, Result};
use crate::perft::ledger::Ledger;
use crate::runtime::Context;
use crate::store::layout::{Group, Layout};
use crate::store::manifest::{MAX_PLY, PlyManifest, Root, StoreManifest, Totals};
use crate::store::shard::{Shard, shard_path};
use crate::store::{FinishedPly, MANIFEST, StoreFolder, ply_folder, sealed};

/// What checking a store found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verification {
    /// Each ply that was checked.
    pub plies: Vec<PlyCheck>,
    /// An error for each file that is damaged, which names it.
    pub damage: Vec<Error>,
    /// The files that were damaged, and have been made again.
    pub repaired: Vec<PathBuf>,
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

impl PlyCheck {
    /// Whether both digests are there, and differ.
    pub fn disagrees(&self) -> bool {
        self.digest.zip(self.derived).is_some_and(|(digest, derived)| digest != derived)
    }
}

impl Verification {
    /// Whether nothing is damaged, and no ply disagrees with the one before.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty() && !self.plies.iter().any(PlyCheck::disagrees)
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
    let manifest = |root| StoreManifest { root, nonce: fastrand::u64(..), plies: 0 };
    Ok(roots
        .into_iter()
        .next()
        .map(|root| StoreFolder { dir: dir.into(), manifest: manifest(root) }))
}

pub fn verify(
    context: &Context,
    dir: &Path,
    only: Option<u32>,
    deep: bool,
) -> Result<Verification> {
    let mut findings = Verification::default();
    let Some(store) = open_for_checking(dir, &mut findings)? else { return Ok(findings) };
    let mut parent: Option<FinishedPly> = None;
    let first = only.map_or(0, |ply| ply.saturating_sub(deep.into()));
    for number in first..=only.unwrap_or(MAX_PLY) {
        let before = findings.damage.len();
        let found = findings.note(if only.is_some() {
            store.finished_ply(number).map(Some)
        } else {
            store.ply(number)
        })?;
        let digest = check_ply(
            context,
            &store,
            number,
            found.as_ref().and_then(Option::as_ref),
            &mut findings,
        )?;
        if matches!(found, Some(None)) {
            break;
        }
        let damaged = findings.damage.len() > before;
        let derived = match (&parent, number) {
            _ if !deep => None,
            (_, 0) => Some(store.root().digest),
            (Some(parent), _) => Some(derive_digest(context, parent)?),
            (None, _) => None,
        };
        if only.is_none_or(|only| only == number) {
            findings.plies.push(PlyCheck {
                ply: number,
                digest: digest.filter(|_| !damaged),
                derived,
                damaged,
            });
        }
        parent = found.flatten().filter(|ply| ply.manifest.stored && !damaged);
    }
    if only.is_none() {
        Ledger::all(&store).iter().try_for_each(|ledger| check_ledger(ledger, &mut findings))?;
    }
    Ok(findings)
}

/// Checks a ply's files; of an unfinished one, those that are there. Returns a stored ply's digest.
fn check_ply(
    context: &Context,
    store: &StoreFolder,
    number: u32,
    ply: Option<&FinishedPly>,
    findings: &mut Verification,
) -> Result<Option<u64>> {
    let folder = store.ply_folder(number);
    let stored = ply.filter(|ply| ply.manifest.stored);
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
        return Ok(None);
    };
    let ply_id = store.root().ply_id(number, layout);

    let unique = stored.map_or(0, FinishedPly::unique) as f64;
    context.progress.begin(format!("ply {number}"), unique, "positions");
    context.progress.phase("verify", 0.0);
    let shards: Vec<u32> = (0..layout.shards).collect();
    let start = || (Verification::default(), Totals::default(), 0u64);
    let by_worker = context.fold(&shards, start, |(findings, totals, digest), &index| {
        let path = shard_path(&folder, index);
        let shard = match stored {
            Some(ply) => ply.shard(index),
            None if path.exists() => Shard::open(&path, ply_id, index),
            None => return findings.note(ShardCount::read(&folder, ply_id, index)).map(drop),
        };
        if let Some((more, part)) =
            findings.note(shard.and_then(|shard| check_shard(context, &shard, layout)))?
        {
            totals.absorb(&more)?;
            *digest = digest.wrapping_add(part);
        }
        context.progress.advance(1.0 / f64::from(layout.shards));
        Ok(())
    })?;

    let mut damage = Vec::new();
    let mut totals = Totals::default();
    let mut digest = 0u64;
    for (found, more, part) in by_worker {
        damage.extend(found.damage);
        totals.absorb(&more)?;
        digest = digest.wrapping_add(part);
    }
    if damage.is_empty() && stored.is_some_and(|ply| ply.manifest.totals != totals) {
        damage
            .push(Error::damaged(&folder.join(MANIFEST), "its totals are not those of its shards"));
    }
    damage.sort_by(|one, other| one.file().cmp(&other.file()));
    findings.damage.extend(damage);
    Ok(stored.map(|_| digest))
}

/// Distinct records within each segment, and slices that do not overlap, make every record unique
/// within the shard; the right shard makes it so in the ply.
fn check_shard(context: &Context, shard: &Shard, layout: &Layout) -> Result<(Totals, u64)> {
    let damaged = |cause| Error::damaged(shard.path(), cause);
    shard.check_distinct(context.worker_memory())?;
    let mut totals = Totals::default();
    let mut digest = 0u64;
    let slices = shard.slices();
    for (place, (slice, records)) in slices.iter().enumerate() {
        if slices[..place].iter().any(|(earlier, _)| earlier.overlaps(slice)) {
            return Err(damaged("two of its segments overlap"));
        }
        let mut check_batch = |batch: &[Weighted]| {
            context.check()?;
            context.cpu.scalar(
                #[inline(always)]
                || {
                    for one in batch {
                        let (group, member) = Group::of(&one.position);
                        let in_slice = slice.has_group(&group) && slice.has_member(&member);
                        if !in_slice || layout.shard_of(&group, &member) != shard.number {
                            return Err(damaged("it holds a position of another shard"));
                        }
                        totals.absorb(&Totals::of(one.weight))?;
                        digest = digest.wrapping_add(one.digest());
                    }
                    Ok(())
                },
            )
        };
        let mut visitor = AsPositions::new(&mut check_batch);
        shard.scan(records.clone(), context.worker_memory(), &mut visitor)?;
    }
    if totals != shard.totals {
        return Err(damaged("its totals are not those of its records"));
    }
    Ok((totals, digest))
}

/// The next ply's digest, from every move of every position and with no deduplication.
fn derive_digest(context: &Context, parent: &FinishedPly) -> Result<u64> {
    let add_children = |digest: &mut u64, batch: &[Weighted]| {
        let mut moves = Vec::with_capacity(64);
        context.cpu.scalar(
            #[inline(always)]
            || {
                for one in batch {
                    Legal::new(&one.position).each(|mv| moves.push(mv));
                    for mv in moves.drain(..) {
                        let child =
                            Weighted { position: one.position.apply(mv), weight: one.weight };
                        *digest = digest.wrapping_add(child.digest());
                    }
                }
            },
        );
        Ok(())
    };
    let parts = parent.fold(context, "derive the next digest", || 0, add_children)?;
    Ok(parts.into_iter().fold(0, u64::wrapping_add))
}

fn check_ledger(ledger: &Ledger, findings: &mut Verification) -> Result<()> {
    let result = findings.note(ledger.result())?.flatten();
    let Some(Some(plan)) = findings.note(ledger.plan())? else { return Ok(()) };
    let result = result.filter(|result| result.round == plan.round);
    let before = findings.damage.len();
    for unit in
        UnitId::all(plan.units()).filter(|&unit| result.is_some() || ledger.has_subtotal(unit))
    {
        findings.note(ledger.subtotal(&plan, unit))?;
    }
    if let Some(result) = result.filter(|_| findings.damage.len() == before)
        && ledger.sum(&plan)? != result.tally
    {
        findings
            .damage
            .push(Error::damaged(&ledger.result_path(), "it is not the sum of its units"));
    }
    Ok(())
}
