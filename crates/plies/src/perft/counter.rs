//! The weighted sum of perft(depth) over whatever positions it is fed.

use base::error::Result;
use base::runtime::{Context, WorkerUse, product};
use chess::{Position, Weighted};
use tiles::PartRange;
use tiles::kernel::{BulkCounter, Category, Question, Sums};

use super::Tally;
use super::class::class_of;
use super::spec::Measure;

pub struct Counter<'a> {
    context: &'a Context,
    measure: Measure,
    depth: u32,
    bulk: BulkCounter<Tally>,
    tally: Tally,
    /// For a part: only positions of this range are counted, where so many plies are left.
    pub only: Option<(PartRange, u32)>,
}

impl<'a> Counter<'a> {
    pub fn new(context: &'a Context, measure: Measure, depth: u32) -> Counter<'a> {
        let memory = context.budget.for_worker(WorkerUse::KernelRows);
        let question =
            if measure == Measure::Breakdown { Question::Breakdown } else { Question::TwoPlies };
        let bulk = BulkCounter::new(context.cpu, question, memory, Tally::empty(measure));
        Counter { context, measure, depth, bulk, tally: Tally::empty(measure), only: None }
    }

    /// The kernel, if the positions that are fed go straight to it.
    pub fn kernel(&mut self) -> Option<&mut BulkCounter<Tally>> {
        (self.depth == self.measure.bulk_plies()).then_some(&mut self.bulk)
    }

    pub fn add(&mut self, one: Weighted) -> Result<()> {
        self.descend(&one.position, one.weight, self.depth)
    }

    fn descend(&mut self, position: &Position, weight: u128, depth: u32) -> Result<()> {
        if self.only.is_some_and(|(range, left)| depth == left && !range.has(position)) {
            return Ok(());
        }
        match depth {
            0 => self.tally.add_nodes(weight, || class_of(&position.us)),
            _ if depth == self.measure.bulk_plies() => {
                self.bulk.add(Weighted { position: *position, weight })
            }
            1 => {
                let moves = self.context.cpu.scalar(
                    #[inline(always)]
                    || position.count_moves(),
                );
                self.tally.add_nodes(product(weight, moves.into())?, || class_of(&position.us))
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
        self.tally.absorb(&self.bulk.finish()?)?;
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

/// The independent route: the general generator, with no vectors and no shortcuts. It adds to a tally.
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
            let mut categories = Vec::new();
            for mv in position.raw_moves() {
                Category::each_of(position, mv, |category| categories.push(category));
            }
            return categories
                .into_iter()
                .try_for_each(|it| tally.add(&position.us, it, one.weight));
        }
        let moves = context.cpu.scalar(
            #[inline(always)]
            || position.count_moves(),
        );
        tally.add_nodes(product(one.weight, moves.into())?, class)
    })
}
