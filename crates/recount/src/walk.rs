//! Counts one slice, by making all its ancestors from the root.

use base::error::Result;
use base::runtime::Context;
use rustc_hash::FxHashMap;

use crate::Counts;
use crate::board::{Facing, Squares};
use crate::hope::{Hope, Judge};
use crate::matrix::{Bucket, Matrix, Rows, Shelves, Word};
use crate::memory::Memory;
use crate::ours::OurMoves;
use crate::root::Root;
use crate::side::Side;
use crate::slice::{ADVANCED, Pattern, Slice};
use crate::step::{Moves, step};
use crate::tally::Tally;
use crate::theirs::TheirMoves;

pub struct Walk<'a> {
    pub context: &'a Context,
    pub memory: &'a Memory,
    pub root: &'a Root,
    pub slice: Slice,
}

impl<'a> Walk<'a> {
    /// The positions of each formation that has any.
    pub fn count(&'a self, ply: u32) -> Result<Vec<(Squares, Counts)>> {
        if ply == 0 {
            let pawns = self.root.ours.pawns;
            let is_in = self.slice.ours.may_reach(pawns, Facing::Up, 0, 0);
            return Ok(Vec::from_iter(
                is_in.then_some((pawns & ADVANCED, Counts { unique: 1, once: 1 })),
            ));
        }
        let mut matrix = self.first_matrix()?;
        for left in (1..ply).rev() {
            let (buckets, columns) = if left % 2 == 1 {
                let moves = OurMoves::new(self, &matrix, left)?;
                (self.keep(matrix, &moves)?, moves.columns)
            } else {
                let moves = TheirMoves::new(self, &matrix, left)?;
                (self.keep(matrix, &moves)?, moves.columns)
            };
            let _lease =
                self.memory.lease(size_of_val(&columns[..]) + size_of_val(&buckets[..]))?;
            matrix = Matrix { columns, buckets, _lease };
        }
        self.count_last(matrix)
    }

    fn first_matrix(&self) -> Result<Matrix<'a>> {
        let Root { ours, theirs, .. } = *self.root;
        let columns = vec![ours.without(0)];
        let hope = Hope::new(Judge::new(&Pattern::default(), 0), &columns);
        let mut rows = Shelves::new(self.memory, 1)?;
        let position = [Word { index: 0, reached: 1, is_once: true }];
        rows.add(theirs, &position, &hope)?;
        if ours.passant != 0 {
            rows.add(Side { passant: ours.passant, ..theirs }, &position, &hope)?;
        }
        Ok(Matrix { columns, buckets: rows.into_buckets()?, _lease: self.memory.lease(0)? })
    }

    fn keep(&self, matrix: Matrix, moves: &impl Moves) -> Result<Vec<Bucket<'a>>> {
        let new_shelves = || Shelves::new(self.memory, self.context.workers());
        let mut buckets = Vec::new();
        for shelves in step(self.context, self.memory, matrix, moves, new_shelves)? {
            buckets.extend(shelves.into_buckets()?);
        }
        Ok(buckets)
    }

    fn count_last(&'a self, matrix: Matrix) -> Result<Vec<(Squares, Counts)>> {
        let moves = TheirMoves::new(self, &matrix, 0)?;
        let mut totals = Vec::new();
        let mut places = FxHashMap::default();
        let place_of = |ours: &Side| {
            *places.entry(ours.pawns & ADVANCED).or_insert_with(|| {
                totals.push((ours.pawns & ADVANCED, Counts::default()));
                totals.len() as u32 - 1
            })
        };
        let formations: Vec<u32> = moves.columns.iter().map(place_of).collect();
        let new_tally = || Tally::new(self.memory, &formations, totals.len());
        for tally in step(self.context, self.memory, matrix, &moves, new_tally)? {
            for ((_, total), counts) in totals.iter_mut().zip(tally.finish()) {
                total.add(counts)?;
            }
        }
        totals.retain(|(_, counts)| counts.unique > 0);
        Ok(totals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Either side can take pawns at home within a few plies.
    const ROOT: &str = "r3k3/1p1pp1p1/2n2b2/8/2B2N2/8/1PPP1PP1/4K2R w K - 0 1";
    const PLY: u32 = 4;

    /// Cuts a slice so many times over, and adds up the pieces.
    fn count_in_pieces(context: &Context, root: &Root, slice: Slice, rounds: u32) -> Counts {
        let mut total = Counts::default();
        if rounds == 0 {
            let walk = Walk { context, memory: &Memory::new(1 << 26), root, slice };
            for (_, counts) in walk.count(PLY).unwrap() {
                total.add(counts).unwrap();
            }
            return total;
        }
        let pieces = slice.pieces(root).unwrap();
        assert!(pieces.len() >= 2);
        for piece in pieces {
            total.add(count_in_pieces(context, root, piece, rounds - 1)).unwrap();
        }
        total
    }

    #[test]
    fn the_pieces_of_a_slice_add_up_to_it() {
        let context = Context::for_tests(40 << 20, 1);
        let root = Root::new(ROOT, PLY).unwrap();
        let d4 = 1 << 27;
        for slice in [Slice::default(), Slice::of_formation(0), Slice::of_formation(d4)] {
            let whole = count_in_pieces(&context, &root, slice, 0);
            assert!(whole.once > 0 && whole.unique > whole.once);
            for rounds in 1..=3 {
                assert_eq!(count_in_pieces(&context, &root, slice, rounds), whole);
            }
        }
    }
}
