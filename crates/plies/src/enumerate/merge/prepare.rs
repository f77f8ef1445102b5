//! From loaded parcels to all that the tiles of a slice share, if it fits the memory.

use base::error::Result;
use chess::Half;
use tiles::{DictionaryId, Slice, TILE_LANES};

use super::arrange::{Arranged, Tile};
use super::bits;
use super::edges::{Edge, Edges};
use super::expand::Expansion;
use super::interner::Interner;
use super::load::{Loaded, PARENT, UNUSED};
use super::portion::{Merge, Misfit, Order, pays_to_cut_by_mover};
use super::quiet_moves::{MoveTable, Parent, QuietMove};
use crate::cost;

/// The rows of ready opponents get at least this part of the memory.
const INPUT_ROWS_SHARE: usize = 16;
/// Besides the half and its row: its quiet moves' place, its blocked squares, and its numbers.
const BYTES_PER_PARENT: usize = size_of::<Half>() + size_of::<Parent>() + 24;

/// What the memory of an expansion goes to.
struct Needs {
    /// What no cut by opponents makes smaller.
    fixed: usize,
    /// What the opponents that came ready need.
    for_ready: usize,
    by_mover: bool,
    no_weights: bool,
}

impl Needs {
    #[inline(always)]
    fn of_opponents(&self, table: &MoveTable, opponents: &Interner) -> usize {
        let moves = table.quiet_moves.len();
        let for_opponents = if self.no_weights {
            // The rows are made once the opponents have been sorted.
            opponents.bytes().max(opponents.len() * (size_of::<Half>() + bits::BYTES_PER_ROW))
        } else {
            opponents.bytes() + moves * size_of::<Edge>()
        };
        moves * size_of::<QuietMove>() + for_opponents
    }

    /// Why the expansion does not fit, given what the opponents need when `seen` of the parents have
    /// their quiet moves.
    #[cold]
    fn misfit(&self, memory: usize, for_opponents: usize, seen: f64) -> Misfit {
        let memory = memory as f64;
        let left = memory - self.fixed as f64;
        let for_opponents = self.for_ready as f64 + (for_opponents - self.for_ready) as f64 / seen;
        if left >= cost::LEAST_FOR_OPPONENTS * memory {
            return Misfit::DictionaryOverflows(for_opponents / left);
        }
        let seen = memory / (self.fixed as f64 + for_opponents);
        Misfit::ParcelsOverflow { seen, by_mover: self.by_mover }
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
    let no_weights = merge.layout.no_weights;
    let loaded_bytes = loaded.bytes();
    let by_mover = loaded.pays_to_cut_by_mover();
    let Loaded {
        movers,
        minhashes,
        bounds,
        parents,
        blocked,
        mut opponents,
        mut input_lists,
        branch_starts,
        columns,
        weights,
        ..
    } = loaded;
    let movers = movers.into_halves();
    let room = merge.memory.saturating_sub(loaded_bytes);
    let arranged = match Arranged::new(movers, minhashes, bounds, columns, merge.order, room) {
        Ok(arranged) => arranged,
        Err(needed) => {
            let seen = merge.memory as f64 / (loaded_bytes + needed) as f64;
            return Ok(Err(Misfit::ParcelsOverflow { seen, by_mover }));
        }
    };
    let (parents, parent_ranks) = parents.into_order(Order::AsStored);
    let blocked = in_order_of(&parent_ranks, blocked);
    let ready_opponents = opponents.len();

    let for_ready_rows = if no_weights { 0 } else { merge.memory / INPUT_ROWS_SHARE };
    let for_parent_rows = if no_weights {
        parents.len() * bits::BYTES_PER_ROW
    } else {
        bytes_for_parent_rows(&arranged, parents.len())
    };
    let for_columns = arranged.bytes() + weights.bytes() + size_of_val(&input_lists[..]);
    let for_parents = parents.len() * BYTES_PER_PARENT + for_parent_rows;
    let needs = Needs {
        fixed: for_columns + for_parents + for_ready_rows,
        for_ready: opponents.bytes(),
        by_mover: pays_to_cut_by_mover(arranged.mover_count, for_columns, for_parents),
        no_weights,
    };
    let mut table = MoveTable::default();
    for (rank, (parent, blocked)) in parents.iter().zip(blocked).enumerate() {
        table.add(parent, blocked, merge.filter_for(parent, slice), &mut opponents);
        let for_opponents = needs.of_opponents(&table, &opponents);
        if needs.fixed + for_opponents > merge.memory {
            let seen = (rank + 1) as f64 / parents.len() as f64;
            return Ok(Err(needs.misfit(merge.memory, for_opponents, seen)));
        }
        merge.context.check()?;
    }
    table.finish(&mut opponents);
    let for_opponents = needs.of_opponents(&table, &opponents);
    let Some(spare) = merge.memory.checked_sub(needs.fixed + for_opponents) else {
        return Ok(Err(needs.misfit(merge.memory, for_opponents, 1.0)));
    };

    let (dictionary, opponent_ranks) = opponents.into_order(merge.order);
    for quiet_move in &mut table.quiet_moves {
        quiet_move.target = opponent_ranks[quiet_move.target as usize];
    }
    let (ready, ready_places) = if no_weights {
        (Vec::new(), opponent_ranks)
    } else {
        sort_ready(&opponent_ranks[..ready_opponents], dictionary.len())
    };
    for number in input_lists.iter_mut().filter(|number| **number != UNUSED) {
        *number = match *number & PARENT {
            0 => parents.len() as u32 + ready_places[*number as usize],
            _ => parent_ranks[(*number & !PARENT) as usize],
        };
    }
    let edges = if no_weights {
        Edges::new(&mut [], &[], 0)
    } else {
        Edges::new(&mut table.quiet_moves, &ready, dictionary.len())
    };
    let input_rows_bytes = for_parent_rows + for_ready_rows + spare;
    Ok(Ok(Expansion {
        dictionary,
        dictionary_id: DictionaryId::new(),
        arranged,
        input_lists,
        branch_starts,
        weights,
        table,
        edges,
        input_rows_bytes,
    }))
}

/// What the rows of one tile's parents can take.
fn bytes_for_parent_rows(arranged: &Arranged, parents: usize) -> usize {
    /// Few opponents have more quiet moves that lead to them, and that only costs memory.
    const USUAL_MOST_QUIET_MOVES: u32 = 128;
    let width = |tile: &Tile| tile.width(USUAL_MOST_QUIET_MOVES).bytes();
    let tiles = arranged.tiles.iter().zip(&arranged.rectangles.inputs);
    let bytes = tiles.map(|(tile, &inputs)| inputs.min(parents) * width(tile));
    TILE_LANES * bytes.max().unwrap_or(0)
}

/// Sorts some of a dictionary's ranks, and tells the place that each of them has then.
fn sort_ready(ranks: &[u32], opponents: usize) -> (Vec<u32>, Vec<u32>) {
    let mut ids = vec![UNUSED; opponents];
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
