//! The census of a ply: its diagrams by kind, and the games that end in mate at it.

use std::path::{Path, PathBuf};

use base::error::{Error, ErrorKind, Result};
use base::fs::sealed::{self, Sealed, decimal};
use base::job::ledger::{Receipt, UnitLedger};
use base::job::{Effort, Job, JobState, Phase, Place, PlannedJob, Subject, UnitId};
use base::runtime::{Context, add};
use serde::{Deserialize, Serialize};
use store::manifest::Root;
use store::{FinishedPly, StoreFolder, Writer, dispute};
use tiles::{Mover, Rows, TileVisitor, Weight};

use crate::enumerate::merge::Merge;
use crate::enumerate::overlay::{Layer, Likeness, Overlay};
use crate::enumerate::plan::ShufflePlan;
use crate::enumerate::shuffle::{Shuffle, ShuffleUnits, Sink, spill_of};
use crate::enumerate::{PlanHints, Source};

const PLAN: &str = "plan.json";
const RESULT: &str = "result.json";
/// What a position of an earlier ply adds to its diagram. One of this ply adds 1, or 2 if several
/// games reach it, and turn and rights give a diagram at most 7,200 positions.
const EARLIER: u64 = 1 << 15;
/// Plies below this are quicker to count than to schedule.
const FIRST_SHARED_PLY: u32 = 4;

/// The columns of a census that the ply's own totals do not give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CensusCounts {
    /// Distinct piece placements.
    pub diagrams: u64,
    /// Those that exactly one game of this length reaches.
    pub diagrams_once: u64,
    /// Those that no shorter game reaches.
    pub diagrams_new: u64,
    /// Those that are both: the shortest proof games that have one solution.
    pub diagrams_new_once: u64,
    /// The games that end in mate at this ply.
    #[serde(with = "decimal")]
    pub mating_games: u128,
}

impl CensusCounts {
    /// No count of diagrams can pass the ply's positions.
    fn absorb(&mut self, other: &CensusCounts) -> Result<()> {
        for (sum, more) in [
            (&mut self.diagrams, other.diagrams),
            (&mut self.diagrams_once, other.diagrams_once),
            (&mut self.diagrams_new, other.diagrams_new),
            (&mut self.diagrams_new_once, other.diagrams_new_once),
        ] {
            *sum = sum.checked_add(more).ok_or_else(Error::overflow)?;
        }
        add(&mut self.mating_games, other.mating_games)
    }

    /// The finished census of a ply, if there is one. A damaged one is simply taken again.
    #[doc(hidden)]
    pub fn read(store: &StoreFolder, ply: u32) -> Result<Option<CensusCounts>> {
        match sealed::read::<CensusFile>(&folder(store, ply).join(RESULT)) {
            _ if dispute::is_marked(&folder(store, ply)) => Ok(None),
            Ok(found) => Ok(found.and_then(|file| file.counts_of(store.root(), ply, None))),
            Err(error) if error.kind() == ErrorKind::Damaged => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl TileVisitor for CensusCounts {
    fn tile(&mut self, _: &[Mover]) -> Result<()> {
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        for &sum in rows.weights {
            let sum = sum.into() as u64;
            self.diagrams += u64::from(!sum.is_multiple_of(EARLIER));
            self.diagrams_once += u64::from(sum % EARLIER == 1);
            self.diagrams_new += u64::from((1..EARLIER).contains(&sum));
            self.diagrams_new_once += u64::from(sum == 1);
        }
        Ok(())
    }
}

/// The result, or one unit's part of it.
#[derive(Serialize, Deserialize)]
struct CensusFile {
    root: Root,
    ply: u32,
    /// The unit's name.
    unit: Option<String>,
    counts: CensusCounts,
}

impl Sealed for CensusFile {
    const KIND: &'static str = "census";
}

impl CensusFile {
    fn counts_of(&self, root: &Root, ply: u32, unit: Option<&str>) -> Option<CensusCounts> {
        let is_meant = self.root.same_as(root) && self.ply == ply && self.unit.as_deref() == unit;
        is_meant.then_some(self.counts)
    }
}

impl Receipt for CensusFile {
    /// The ply, and the id of its spill.
    type Job = (FinishedPly, u64);
    const DIGITS: usize = 5;

    fn is_for(&self, (ply, spill_id): &(FinishedPly, u64), unit: UnitId) -> bool {
        let name = ledger(&ply.folder, *spill_id).name(unit);
        self.counts_of(&ply.manifest.root, ply.number(), Some(&name)).is_some()
    }
}

#[derive(Serialize, Deserialize)]
struct CensusPlan {
    plan: ShufflePlan,
}

impl Sealed for CensusPlan {
    const KIND: &'static str = "census plan";
    /// Version 2 adds layouts by blocks.
    const VERSION: u32 = 2;

    fn fault(&self) -> Option<&'static str> {
        (!self.plan.is_valid()).then_some("its numbers are out of range")
    }
}

fn folder(store: &StoreFolder, ply: u32) -> PathBuf {
    store.dir.join(format!("census-{ply:02}"))
}

/// A unit depends on how the plies are cut, and so has the id of its spill in its name.
fn ledger(folder: &Path, spill_id: u64) -> UnitLedger<CensusFile> {
    UnitLedger::new(folder, format!("unit-{spill_id:016x}-"))
}

/// All plies up to this one must be stored.
#[derive(Clone, Copy)]
pub struct CensusJob {
    pub ply: u32,
    pub hints: PlanHints,
}

impl CensusJob {
    fn plies(&self, store: &StoreFolder) -> Result<Vec<FinishedPly>> {
        (0..=self.ply).map(|ply| store.finished_ply(ply)).collect()
    }

    fn units(
        &self,
        store: &StoreFolder,
        spill: &Path,
        plan: &ShufflePlan,
    ) -> Result<ShuffleUnits<'static>> {
        let name = format!("census-{:02}", self.ply);
        let spill = spill_of(spill, &name, &self.plies(store)?, plan);
        let ledger = ledger(&folder(store, self.ply), spill.job);
        Ok(ShuffleUnits::new(plan.clone(), spill, move |unit| ledger.has(unit)))
    }

    fn overlay(&self, store: &StoreFolder) -> Result<Overlay> {
        let last = store.source_ply(self.ply)?;
        last.expect_weights()?;
        let likeness = Likeness::diagrams_of(&last);
        let mut layers = Vec::new();
        for ply in 0..self.ply {
            layers.push(Layer { ply: store.source_ply(ply)?, recode: Box::new(|_| EARLIER) });
        }
        layers.push(Layer { ply: last, recode: Box::new(|weight| weight.min(2) as u64) });
        Ok(Overlay { layers, likeness })
    }
}

impl Job<Writer> for CensusJob {
    fn title(&self) -> String {
        format!("census of ply {}", self.ply)
    }

    fn subject(&self) -> Subject {
        Subject::Examines(self.ply)
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::Partition, Phase::Deduplicate]
    }

    fn is_worth_sharing(&self) -> bool {
        self.ply >= FIRST_SHARED_PLY
    }

    fn state(&self, place: Place) -> Result<JobState> {
        let Some(store) = StoreFolder::find(place.dir)? else { return Ok(JobState::Unplanned) };
        if CensusCounts::read(&store, self.ply)?.is_some() {
            return Ok(JobState::Finished);
        }
        let Ok(Some(CensusPlan { plan })) = sealed::read(&folder(&store, self.ply).join(PLAN))
        else {
            return Ok(JobState::Unplanned);
        };
        Ok(JobState::Planned(self.units(&store, &store.spill_folder(place.tmp), &plan)?.state()))
    }

    fn plan<'a>(
        &'a self,
        context: &'a Context,
        writer: &'a Writer,
    ) -> Result<Box<dyn PlannedJob + 'a>> {
        let Writer { store, disk, .. } = writer;
        let source = Source::Overlay(self.overlay(store)?);
        let folder = folder(store, self.ply);
        if dispute::is_marked(&folder) {
            let is_unit = |name: &str| name.starts_with("unit-") && name.ends_with(".json");
            disk.remove_where(&folder, |name| [PLAN, RESULT].contains(&name) || is_unit(name))?;
            dispute::clear(disk, &folder)?;
        }
        let CensusPlan { plan } = match sealed::read_or_discard(disk, &folder.join(PLAN))? {
            Some(planned) => planned,
            None => {
                let plan = ShufflePlan::make(context, writer, &source, self.hints)?;
                disk.make_folder(&folder)?;
                sealed::publish(disk, &folder.join(PLAN), &CensusPlan { plan })?
            }
        };
        context.progress.begin(self.title(), source.len() as f64, "positions");
        let units = self.units(store, &writer.spill, &plan)?;
        let sink = CensusSink {
            writer,
            ply: store.source_ply(self.ply)?,
            folder,
            spill_id: units.spill.job,
            shards: plan.layout.shards,
        };
        Ok(Box::new(Shuffle::new(context, writer, source, units, sink)))
    }
}

struct CensusSink<'a> {
    writer: &'a Writer,
    ply: FinishedPly,
    folder: PathBuf,
    spill_id: u64,
    shards: u32,
}

impl CensusSink<'_> {
    fn file(&self, unit: Option<String>, counts: CensusCounts) -> CensusFile {
        CensusFile { root: self.ply.manifest.root.clone(), ply: self.ply.number(), unit, counts }
    }

    fn read_unit(&self, unit: UnitId) -> Result<CensusCounts> {
        let ledger = ledger(&self.folder, self.spill_id);
        let job = (self.ply.clone(), self.spill_id);
        if let Some(file) = ledger.read_or_discard(&self.writer.disk, &job, unit)? {
            return Ok(file.counts);
        }
        let path = ledger.path(unit);
        let cause =
            format!("{} was damaged; run the same command again to remake it", path.display());
        Err(Error::new(ErrorKind::Damaged, cause).about(&path))
    }
}

impl Sink for CensusSink<'_> {
    /// A diagram has lost the rights that may parry a check, so mates are looked for in the ply.
    fn consume(&self, unit: UnitId, merge: &Merge) -> Result<()> {
        let mut counts = CensusCounts::default();
        merge.run(&mut counts)?;
        let context = merge.context;
        self.ply.scan(self.ply.run(unit.0, self.shards), merge.memory, &mut |batch| {
            context.check()?;
            context.cpu.scalar(
                #[inline(always)]
                || {
                    for one in batch {
                        if one.position.checkers() != 0 && one.position.count_moves() == 0 {
                            add(&mut counts.mating_games, one.weight)?;
                        }
                    }
                    Ok(())
                },
            )
        })?;
        let ledger = ledger(&self.folder, self.spill_id);
        ledger.write(&self.writer.disk, unit, &self.file(Some(ledger.name(unit)), counts))
    }

    fn finish(&self, _: Effort) -> Result<()> {
        let mut counts = CensusCounts::default();
        for unit in UnitId::all(self.shards) {
            counts.absorb(&self.read_unit(unit)?)?;
        }
        let disk = &self.writer.disk;
        sealed::replace(disk, &self.folder.join(RESULT), &self.file(None, counts))?;
        ledger(&self.folder, self.spill_id).clear(disk)?;
        disk.remove(&self.folder.join(PLAN))
    }
}
