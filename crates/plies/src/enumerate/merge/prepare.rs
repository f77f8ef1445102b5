//! From loaded parcels to all that the tiles of a slice share, if it fits the memory.

use base::error::Result;
use chess::Half;
use tiles::{Slice, TILE_LANES};

use super::arrange::{Arranged, Tile};
use super::edges::{Edge, Edges};
use super::expand::Expansion;
use super::interner::Interner;
use super::load::{Loaded, MOVER, UNUSED};
use super::part::{Merge, Misfit, pays_to_cut_by_group};
use super::steps::{Mover, Step, StepTable};

/// The rows of ready members get at least this part of the memory.
const POOL_SHARE: usize = 16;
/// Cutting by members leaves all records and movers in each slice. That pays only while they
/// leave this share of the memory to the members.
const LEAST_FOR_MEMBERS: f64 = 0.25;
/// Besides the half and its row: its steps' place, its blocked squares, and its numbers.
const BYTES_PER_MOVER: usize = size_of::<Half>() + size_of::<Mover>() + 24;

/// What the memory of an expansion goes to.
struct Needs {
    /// What no cut by members makes smaller.
    fixed: usize,
    /// What the members that came ready need.
    for_ready: usize,
    by_group: bool,
}

impl Needs {
    #[inline(always)]
    fn of_members(table: &StepTable, members: &Interner) -> usize {
        table.steps.len() * (size_of::<Step>() + size_of::<Edge>()) + members.bytes()
    }

    /// Why the expansion does not fit, given what the members need when `seen` of the movers have
    /// their steps.
    #[cold]
    fn misfit(&self, memory: usize, for_members: usize, seen: f64) -> Misfit {
        let memory = memory as f64;
        let left = memory - self.fixed as f64;
        let for_members = self.for_ready as f64 + (for_members - self.for_ready) as f64 / seen;
        if left >= LEAST_FOR_MEMBERS * memory {
            return Misfit::DictionaryOverflows(for_members / left);
        }
        let seen = memory / (self.fixed as f64 + for_members);
        Misfit::ParcelsOverflow { seen, by_group: self.by_group }
    }
}

impl Expansion {
    pub fn prepare(merge: &Merge, loaded: Loaded, slice: Slice) -> Result<Result<Self, Misfit>> {
        merge.context.cpu.scalar(
            #[inline(always)]
            || prepare(merge, loaded, slice),
        )
    }
}

#[inline(always)]
fn prepare(merge: &Merge, loaded: Loaded, slice: Slice) -> Result<Result<Expansion, Misfit>> {
    let Loaded {
        groups,
        summaries,
        movers,
        blocked,
        mut members,
        mut rosters,
        layer_starts,
        records,
        weights,
        ..
    } = loaded;
    let arranged = Arranged::new(groups.into_halves(), summaries, records);
    let (movers, mover_ranks) = movers.into_sorted();
    let blocked = in_order_of(&mover_ranks, blocked);
    let ready_members = members.len();

    let for_ready_rows = merge.memory / POOL_SHARE;
    let for_mover_rows = bytes_for_mover_rows(&arranged, movers.len(), merge.layout.capped);
    let for_records = arranged.bytes() + weights.bytes() + size_of_val(&rosters[..]);
    let for_movers = movers.len() * BYTES_PER_MOVER + for_mover_rows;
    let needs = Needs {
        fixed: for_records + for_movers + for_ready_rows,
        for_ready: members.bytes(),
        by_group: pays_to_cut_by_group(arranged.groups.len(), for_records, for_movers),
    };
    let mut table = StepTable::default();
    for (rank, (mover, blocked)) in movers.iter().zip(blocked).enumerate() {
        table.add(mover, blocked, merge.filter_for(mover, slice), &mut members);
        let for_members = Needs::of_members(&table, &members);
        if needs.fixed + for_members > merge.memory {
            let seen = (rank + 1) as f64 / movers.len() as f64;
            return Ok(Err(needs.misfit(merge.memory, for_members, seen)));
        }
        merge.context.check()?;
    }
    table.finish(&mut members);
    let for_members = Needs::of_members(&table, &members);
    let Some(spare) = merge.memory.checked_sub(needs.fixed + for_members) else {
        return Ok(Err(needs.misfit(merge.memory, for_members, 1.0)));
    };

    let (dictionary, member_ranks) = members.into_sorted();
    for step in &mut table.steps {
        step.target = member_ranks[step.target as usize];
    }
    let (ready, ready_places) = sort_ready(&member_ranks[..ready_members], dictionary.len());
    for number in rosters.iter_mut().filter(|number| **number != UNUSED) {
        *number = match *number & MOVER {
            0 => movers.len() as u32 + ready_places[*number as usize],
            _ => mover_ranks[(*number & !MOVER) as usize],
        };
    }
    let edges = Edges::new(&mut table.steps, &ready, dictionary.len());
    let pool_bytes = for_mover_rows + for_ready_rows + spare;
    Ok(Ok(Expansion {
        dictionary,
        arranged,
        rosters,
        layer_starts,
        weights,
        table,
        edges,
        pool_bytes,
    }))
}

/// What the rows of one tile's movers can take.
fn bytes_for_mover_rows(arranged: &Arranged, movers: usize, is_capped: bool) -> usize {
    /// Few members have more steps that lead to them, and that only costs memory.
    const USUAL_MOST_STEPS: u32 = 128;
    let width = |tile: &Tile| if is_capped { 1 } else { tile.width(USUAL_MOST_STEPS).bytes() };
    let bytes = arranged.tiles.iter().map(|tile| tile.cells.min(movers) * width(tile));
    TILE_LANES * bytes.max().unwrap_or(0)
}

/// Sorts some of a dictionary's ranks, and tells the place that each of them has then.
fn sort_ready(ranks: &[u32], members: usize) -> (Vec<u32>, Vec<u32>) {
    let mut ids = vec![UNUSED; members];
    for (id, &rank) in (0..).zip(ranks) {
        ids[rank as usize] = id;
    }
    let mut sorted = Vec::with_capacity(ranks.len());
    let mut places = vec![0; ranks.len()];
    for (rank, id) in (0..).zip(ids).filter(|&(_, id)| id != UNUSED) {
        places[id as usize] = sorted.len() as u32;
        sorted.push(rank);
    }
    (sorted, places)
}

/// Puts each value at its rank.
fn in_order_of<T: Copy + Default>(ranks: &[u32], values: Vec<T>) -> Vec<T> {
    let mut ordered = vec![T::default(); values.len()];
    for (&rank, value) in ranks.iter().zip(values) {
        ordered[rank as usize] = value;
    }
    ordered
}
