//! Checks that a shard holds each of its positions once, and none of another shard.

use base::error::{Error, Result};
use base::runtime::{Context, WorkerUse};
use chess::Half;
use store::layout::Layout;
use store::shard::Shard;
use tiles::{Class, Group, LaneSet, Rows, Slice, TileVisitor, Totals, Weight, lanes_of};

/// Distinct records within each segment, and slices that do not overlap, make every record unique
/// within the shard; the right shard makes it so in the ply.
pub fn check_shard(context: &Context, shard: &Shard, layout: &Layout) -> Result<Totals> {
    shard.check_distinct(context.budget.for_worker(WorkerUse::Everything))?;
    let mut checker = PlaceChecker {
        context,
        shard,
        layout,
        slice: Slice::ALL,
        groups: Vec::new(),
        class: None,
        placed: 0,
        totals: Totals::default(),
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
    if checker.totals != shard.totals {
        return Err(Error::damaged(shard.path(), "its totals are not those of its records"));
    }
    Ok(checker.totals)
}

struct PlaceChecker<'a> {
    context: &'a Context,
    shard: &'a Shard,
    layout: &'a Layout,
    slice: Slice,
    groups: Vec<Group>,
    /// The class of the last member, and the lanes that are known to be in place with all of it.
    class: Option<Class>,
    placed: LaneSet,
    totals: Totals,
}

impl PlaceChecker<'_> {
    fn expect(&self, is_in_place: bool) -> Result<()> {
        if !is_in_place {
            return Err(Error::damaged(self.shard.path(), "it holds a position of another shard"));
        }
        Ok(())
    }

    #[inline(always)]
    fn check_shard_of(&mut self, member: &Half, lanes: LaneSet) -> Result<()> {
        let class = self.layout.class_of(member);
        if self.class.replace(class) != Some(class) {
            self.placed = 0;
        }
        let route = self.layout.route(class);
        if let Some(shard) = route.shard_of_member(member) {
            return self.expect(shard == self.shard.number);
        }
        for lane in lanes_of(lanes & !self.placed) {
            let group = &self.groups[lane];
            let of_group = route.stripe_of(group).map(|stripe| stripe.shard);
            let shard = of_group.unwrap_or_else(|| route.shard_of(group, member));
            self.expect(shard == self.shard.number)?;
            self.placed |= LaneSet::from(of_group.is_some()) << lane;
        }
        Ok(())
    }
}

impl TileVisitor for PlaceChecker<'_> {
    fn tile(&mut self, groups: &[Group]) -> Result<()> {
        self.groups = groups.to_vec();
        self.class = None;
        self.expect(groups.iter().all(|group| self.slice.has_group(group)))
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        self.context.check()?;
        self.context.cpu.scalar(
            #[inline(always)]
            || -> Result<()> {
                for row in rows.iter() {
                    self.expect(self.slice.has_member(row.member))?;
                    self.check_shard_of(row.member, row.lanes)?;
                }
                Ok(())
            },
        )?;
        self.totals.absorb(&rows.totals(self.context.cpu)?)
    }
}
