//! Turns a book's positions into Polyglot entries, for the moves that a probe of it may choose.

use base::error::{Error, Result};
use base::message::Remedy;
use base::runtime::{Context, WorkerUse};
use chess::Position;

use super::index::{BookIndex, IndexedMove};
use super::merge::Feeder;
use super::{Arrival, Conversion, Entry, Results, Standing, polyglot};

pub fn feed(
    context: &Context,
    conversion: &Conversion,
    index: &BookIndex,
    feeder: &mut Feeder,
) -> Result<()> {
    if index.arrivals() / 8 > context.budget.for_worker(WorkerUse::Seen) as u64 {
        return Err(Error::input("the book has too many moves").with(Remedy::MoreMemory));
    }
    let graph = conversion.graph(context, index)?;
    let ply_of = |number| graph.as_ref().map_or(Ok(0), |graph| graph.ply(number));
    let done = vec![0; index.arrivals().div_ceil(64) as usize];
    let mut moves = MoveFeeder { conversion, index, feeder, done };
    moves.add(&Position::START, 0)?;
    for number in 0..index.len {
        context.check()?;
        let position = index.get(number)?.position;
        if position != Position::START {
            moves.add(&position, ply_of(number)?)?;
        }
    }
    if moves.done.iter().map(|word| u64::from(word.count_ones())).sum::<u64>() == index.arrivals() {
        return Ok(());
    }
    // A filter may have kept a reply, and not the move before it. Its position is then found one
    // move from the book.
    for number in [None].into_iter().chain((0..index.len).map(Some)) {
        context.check()?;
        let position =
            number.map_or(Ok(Position::START), |it| index.get(it).map(|it| it.position))?;
        for next in position.raw_moves().into_iter().map(|mv| position.apply(mv)) {
            if next != Position::START && index.find(&next)?.is_none() {
                moves.add(&next, number.map_or(Ok(0), ply_of)? + 1)?;
            }
        }
    }
    Ok(())
}

struct MoveFeeder<'a, 'f> {
    conversion: &'a Conversion,
    index: &'a BookIndex,
    feeder: &'a mut Feeder<'f>,
    /// A bit for each arrival that has been fed.
    done: Vec<u64>,
}

impl MoveFeeder<'_, '_> {
    /// False if it was done before.
    fn claim(&mut self, arrival: u64) -> bool {
        let word = &mut self.done[arrival as usize / 64];
        let bit = 1 << (arrival % 64);
        std::mem::replace(word, *word | bit) & bit == 0
    }

    /// Adds a position's moves. If the book does not name them, a second time doubles all their
    /// weights, and so changes nothing.
    fn add(&mut self, position: &Position, ply: u32) -> Result<()> {
        let Conversion { move_filter, max_ply, .. } = self.conversion;
        if max_ply.is_some_and(|most| ply >= most) {
            return Ok(());
        }
        for IndexedMove { mv, standing, to, arrival } in self.index.moves(position)? {
            if standing == Standing::Transposes || arrival.is_some_and(|it| !self.claim(it)) {
                continue;
            }
            for passed in polyglot::double_steps(position) {
                let mut results = to.results;
                if passed != 0 {
                    let arrival = Arrival::of(position, mv, &to.position).after_double_step(passed);
                    results = self.index.known(to.number)?.results_after(arrival);
                }
                if move_filter.admit(&results, position.turn)
                    && polyglot::worth(&results, position.turn) > 0
                {
                    let entry = Entry::polyglot_move(position, passed, mv, results);
                    self.feeder.put(&entry)?;
                    let results = Results::UNFINISHED;
                    self.feeder.put(&Entry { mv: 0, counts_position: true, results, ..entry })?;
                }
            }
        }
        Ok(())
    }
}
