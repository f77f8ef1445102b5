//! The weighted sum of perft(depth) over whatever positions it is fed.

use base::error::Result;
use base::runtime::{Context, WorkerUse, product};
use chess::{Position, Weighted};
use tiles::MoverRange;
use tiles::kernel::TwoPlies;

use super::Tally;
use super::breakdown::MoveCounts;
use super::class::class_of;
use super::spec::Measure;

pub struct Counter<'a> {
    context: &'a Context,
    measure: Measure,
    depth: u32,
    two_plies: TwoPlies<Tally>,
    tally: Tally,
    /// For a part: only movers of this range are counted, where so many plies are left.
    pub only: Option<(MoverRange, u32)>,
}

impl<'a> Counter<'a> {
    pub fn new(context: &'a Context, measure: Measure, depth: u32) -> Counter<'a> {
        let memory = context.budget.for_worker(WorkerUse::KernelRows);
        let two_plies = TwoPlies::new(context.cpu, memory, Tally::empty(measure));
        Counter { context, measure, depth, two_plies, tally: Tally::empty(measure), only: None }
    }

    /// The kernel, if the positions that are fed go straight to it.
    pub fn kernel(&mut self) -> Option<&mut TwoPlies<Tally>> {
        (self.measure != Measure::Breakdown && self.depth == 2).then_some(&mut self.two_plies)
    }

    pub fn add(&mut self, one: Weighted) -> Result<()> {
        self.descend(&one.position, one.weight, self.depth)
    }

    fn descend(&mut self, position: &Position, weight: u128, depth: u32) -> Result<()> {
        if self.only.is_some_and(|(range, left)| depth == left && !range.has(&position.us)) {
            return Ok(());
        }
        let cpu = self.context.cpu;
        match (self.measure, depth) {
            (_, 0) => self.tally.add_nodes(weight, || class_of(&position.us)),
            (Measure::Breakdown, 1) => cpu.scalar(
                #[inline(always)]
                || self.tally.add_moves(&MoveCounts::quickly(position), weight),
            ),
            (_, 1) => {
                let moves = cpu.scalar(
                    #[inline(always)]
                    || position.count_moves(),
                );
                self.tally.add_nodes(product(weight, moves.into())?, || class_of(&position.us))
            }
            (Measure::Nodes | Measure::Classes | Measure::Divide, 2) => {
                self.two_plies.add(Weighted { position: *position, weight })
            }
            _ => {
                self.context.check()?;
                for mv in position.raw_moves() {
                    self.descend(&position.apply(mv), weight, depth - 1)?;
                }
                Ok(())
            }
        }
    }

    pub fn finish(mut self) -> Result<Tally> {
        self.tally.absorb(&self.two_plies.finish()?)?;
        Ok(self.tally)
    }
}

/// Visits every line of exactly `depth` moves, by making them all.
pub fn each_descendant(
    position: &Position,
    depth: u32,
    visit: &mut impl FnMut(&Position) -> Result<()>,
) -> Result<()> {
    if depth == 0 {
        return visit(position);
    }
    let mut moves = position.raw_moves().into_iter();
    moves.try_for_each(|mv| each_descendant(&position.apply(mv), depth - 1, visit))
}

/// The independent route: the general generator, with no vectors and no shortcuts. It adds to the
/// categories of a tally.
pub fn count_plainly(
    context: &Context,
    measure: Measure,
    one: &Weighted,
    depth: u32,
    tally: &mut Tally,
) -> Result<()> {
    let class = || class_of(&one.position.us);
    let Some(inner) = depth.checked_sub(1) else { return tally.add_nodes(one.weight, class) };
    each_descendant(&one.position, inner, &mut |position| {
        context.check()?;
        if measure == Measure::Breakdown {
            return tally.add_moves(&MoveCounts::plainly(position), one.weight);
        }
        let moves = context.cpu.scalar(
            #[inline(always)]
            || position.count_moves(),
        );
        tally.add_nodes(product(one.weight, moves.into())?, class)
    })
}
