//! Checks that a shard holds each of its positions once, and none of another shard.

use base::error::{Error, Result};
use base::runtime::{Context, WorkerUse};
use chess::Half;
use store::layout::Layout;
use store::shard::Shard;
use tiles::{LaneSet, Mover, Rows, Signature, Slice, TileDigest, TileVisitor, Totals, Weight};

/// What some shards come to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checked {
    pub totals: Totals,
    pub digest: u64,
}

impl Checked {
    pub fn absorb(&mut self, other: &Checked) -> Result<()> {
        self.digest = self.digest.wrapping_add(other.digest);
        self.totals.absorb(&other.totals)
    }
}

/// Distinct records within each segment, and slices that do not overlap, make every record unique
/// within the shard; the right shard makes it so in the ply.
pub fn check_shard(context: &Context, shard: &Shard, layout: &Layout) -> Result<Checked> {
    shard.check_distinct(context.budget.for_worker(WorkerUse::Everything))?;
    let mut checker = PlaceChecker {
        context,
        shard,
        layout,
        slice: Slice::ALL,
        movers: Vec::new(),
        signature: None,
        placed: LaneSet::NONE,
        tile: TileDigest::new(context.cpu),
        checked: Checked::default(),
    };
    let slices = shard.slices();
    for (place, (slice, records)) in slices.iter().enumerate() {
        if slices[..place].iter().any(|(earlier, _)| earlier.overlaps(slice)) {
            return Err(Error::damaged(shard.path(), "two of its segments overlap"));
        }
        checker.slice = *slice;
        shard.scan(
            records.clone(),
            context.budget.for_worker(WorkerUse::Everything),
            &mut checker,
        )?;
    }
    if checker.checked.totals != shard.totals {
        return Err(Error::damaged(shard.path(), "its totals are not those of its records"));
    }
    Ok(checker.checked)
}

struct PlaceChecker<'a> {
    context: &'a Context,
    shard: &'a Shard,
    layout: &'a Layout,
    slice: Slice,
    movers: Vec<Mover>,
    /// The signature of the last opponent, and the lanes that are known to be in place with all of it.
    signature: Option<Signature>,
    placed: LaneSet,
    tile: TileDigest,
    checked: Checked,
}

impl PlaceChecker<'_> {
    fn expect(&self, is_in_place: bool) -> Result<()> {
        if !is_in_place {
            return Err(Error::damaged(self.shard.path(), "it holds a position of another shard"));
        }
        Ok(())
    }

    #[inline(always)]
    fn check_shard_of(&mut self, opponent: &Half, lanes: LaneSet) -> Result<()> {
        let signature = self.layout.signature_of(opponent);
        if self.signature.replace(signature) != Some(signature) {
            self.placed = LaneSet::NONE;
        }
        if !(lanes & !self.placed).any() {
            return Ok(());
        }
        let route = self.layout.route(signature);
        if let Some(shard) = route.shard_of_opponent(opponent) {
            return self.expect(shard == self.shard.number);
        }
        for lane in (lanes & !self.placed).iter() {
            let mover = &self.movers[lane];
            let of_mover = route.stripe_of(mover).map(|stripe| stripe.shard);
            let shard = of_mover.unwrap_or_else(|| route.shard_of(mover, opponent));
            self.expect(shard == self.shard.number)?;
            self.placed |= LaneSet::of(lane).when(of_mover.is_some());
        }
        Ok(())
    }
}

impl TileVisitor for PlaceChecker<'_> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.movers = movers.to_vec();
        self.signature = None;
        self.tile.set_tile(movers);
        self.expect(movers.iter().all(|mover| self.slice.has_mover(mover)))
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.context.check()?;
        self.context.cpu.scalar(
            #[inline(always)]
            || -> Result<()> {
                for row in rows.iter() {
                    self.expect(self.slice.has_opponent(row.opponent))?;
                    self.check_shard_of(row.opponent, row.lanes)?;
                }
                Ok(())
            },
        )?;
        let totals = rows.totals(self.context.cpu)?;
        self.checked.absorb(&Checked { totals, digest: self.tile.of_rows(rows) })
    }
}
