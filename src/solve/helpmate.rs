//! Helpmates: the plies are built as ever, with a test for mate at the end.

use crate::options::Options;
use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::search::mates_at_once;
use crate::chess::{Castling, Move, Position, RawMove};
use crate::enumerate::Goal;
use crate::error::Result;
use crate::runtime::{Context, add, add_product};
use crate::store::manifest::Root;
use crate::store::{DiskOptions, FinishedPly, Writer};

/// A kept position, with its share of a hash table as that grows.
const BYTES_PER_POSITION: u64 = 4 * size_of::<Position>() as u64;

/// The lines of one length that end in mate, with both sides helping.
#[derive(Debug)]
pub struct Helpmates {
    root: Position,
    /// The lines of exactly the length asked for.
    pub solutions: u128,
    /// The fewest plies in which the same side is mated.
    pub shortest: Option<u32>,
    /// The first moves of the solutions.
    pub keys: Vec<Move>,
    /// By ply, the positions that lead to a mate in time; `None` where memory would not hold
    /// them, and the listing has to search.
    useful: Vec<Option<HashSet<Position>>>,
}

fn mating_moves(position: &Position) -> u64 {
    if !mates_at_once(position) {
        return 0;
    }
    position.raw_moves().into_iter().filter(|&mv| position.apply(mv).is_checkmate()).count() as u64
}

impl Helpmates {
    /// Finds the lines of exactly `plies` half-moves. `None` if `time` runs out first.
    pub fn solve(
        root: &Position,
        plies: u32,
        time: Option<Duration>,
        options: &Options,
    ) -> Result<Option<Helpmates>> {
        super::check_length(u8::try_from(plies.div_ceil(2)).unwrap_or(0))?;
        options.run(|context| {
            context.within(time, || Helpmates::find(context, root, plies, &options.disk))
        })
    }

    /// Visits the solutions until `visit` returns false.
    pub fn each_line(
        &self,
        options: &Options,
        mut visit: impl FnMut(&[Move]) -> Result<bool>,
    ) -> Result<()> {
        let mut visit = |line: &[RawMove]| visit(&self.root.to_line(line));
        self.descend(&options.context()?, &self.root, &mut Vec::new(), &mut visit).map(drop)
    }

    fn find(
        context: &Context,
        root: &Position,
        plies: u32,
        options: &DiskOptions,
    ) -> Result<Helpmates> {
        let writer =
            Writer::scratch(&Root::single(root, Castling::Standard), Path::new("."), options)?;
        Goal { ply: plies - 1, ..Goal::default() }.reach(context, &writer)?;
        let mut found = Helpmates {
            root: *root,
            solutions: 0,
            shortest: None,
            keys: Vec::new(),
            useful: vec![None; plies as usize],
        };
        let mut room = (context.usable_memory() / 4 / BYTES_PER_POSITION) as usize;
        for number in (0..plies).rev() {
            let ply = writer.store.stored_ply(number)?;
            let next = found.useful.get(number as usize + 1);
            let leads_on = |position: &Position| match next {
                None => mates_at_once(position),
                Some(None) => true,
                Some(Some(next)) => {
                    position.raw_moves().into_iter().any(|mv| next.contains(&position.apply(mv)))
                }
            };
            let (mates, useful) = scan(context, &ply, (plies - number) % 2 == 1, room, &leads_on)?;
            if number + 1 == plies {
                found.solutions = mates;
            }
            if mates > 0 {
                found.shortest = Some(number + 1);
            }
            room -= useful.as_ref().map_or(0, HashSet::len);
            found.useful[number as usize] = useful;
        }
        for mv in root.raw_moves().into_iter().filter(|_| found.solutions > 0) {
            let is_key =
                !found.descend(context, &root.apply(mv), &mut vec![mv], &mut |_| Ok(false))?;
            if is_key {
                found.keys.push(root.to_move(mv));
            }
        }
        Ok(found)
    }

    /// Visits the solutions that start with `line`. False if `visit` returned false.
    fn descend(
        &self,
        context: &Context,
        position: &Position,
        line: &mut Vec<RawMove>,
        visit: &mut dyn FnMut(&[RawMove]) -> Result<bool>,
    ) -> Result<bool> {
        let hopeless = match self.useful.get(line.len()) {
            None => return if position.is_checkmate() { visit(line) } else { Ok(true) },
            Some(Some(useful)) => !useful.contains(position),
            Some(None) => line.len() + 1 == self.useful.len() && !mates_at_once(position),
        };
        context.check()?;
        for mv in if hopeless { Vec::new() } else { position.raw_moves() } {
            line.push(mv);
            let go_on = self.descend(context, &position.apply(mv), line, visit)?;
            line.pop();
            if !go_on {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The mates that follow a ply, if `count`; and its positions that lead on, if they fit in `room`.
fn scan(
    context: &Context,
    ply: &FinishedPly,
    count: bool,
    room: usize,
    leads_on: &(dyn Fn(&Position) -> bool + Sync),
) -> Result<(u128, Option<HashSet<Position>>)> {
    let kept = AtomicUsize::new(0);
    let parts = ply.fold(
        context,
        "look for mates",
        || (0, Vec::new()),
        |(mates, useful), batch| {
            for one in batch {
                if count {
                    add_product(mates, one.weight, mating_moves(&one.position))?;
                }
                if kept.load(Relaxed) <= room && leads_on(&one.position) {
                    kept.fetch_add(1, Relaxed);
                    useful.push(one.position);
                }
            }
            Ok(())
        },
    )?;
    let mut mates = 0;
    parts.iter().try_for_each(|part| add(&mut mates, part.0))?;
    Ok((
        mates,
        (kept.load(Relaxed) <= room).then(|| parts.into_iter().flat_map(|part| part.1).collect()),
    ))
}
