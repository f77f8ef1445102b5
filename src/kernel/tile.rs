//! Puts the rows of a tile in the order that suits the kernel, and deals them into batches.
//!
//! The kernel skips the squares that no position of a batch uses. So a batch should have its
//! officers on few squares, and rows are sorted by those, whatever order they come in.

use super::batch::{Batch, BatchCounter};
use super::sliced::MAX_LANES;
use crate::block::{Group, LaneSet, Rows, Weight, lanes_of};
use crate::chess::bitboard::Bitboard;
use crate::chess::{Half, Role};
use crate::error::Result;
use crate::simd::prefetch;

/// A row's number takes this many bits of its sort key.
const NUMBER_BITS: u32 = 16;
/// How many rows ahead of their use weights are fetched.
const FETCH_AHEAD: usize = 4;

#[derive(Clone, Copy)]
struct HeldRow {
    member: Half,
    lanes: LaneSet,
    /// Where its weights start.
    start: u32,
}

/// A batch in the making: the numbers of some rows, each with one lane's weight.
type Dealt = Vec<(u32, u32)>;

pub struct HeldTile {
    pub groups: Vec<Group>,
    memory: usize,
    rows: Vec<HeldRow>,
    weights: Vec<u32>,
    order: Vec<u64>,
    /// By lane.
    dealt: Vec<Dealt>,
    /// Made when first needed, since the smallest counts never do.
    batch: Option<Box<Batch<u32>>>,
}

impl HeldTile {
    /// The most rows that one call may add to a tile that is not full.
    pub const ROWS_AT_A_TIME: usize = 256;

    pub fn new(memory: usize) -> HeldTile {
        HeldTile {
            groups: Vec::new(),
            memory,
            rows: Vec::new(),
            weights: Vec::new(),
            order: Vec::new(),
            dealt: Vec::new(),
            batch: None,
        }
    }

    /// The weights must fit 32 bits.
    pub fn hold<W: Weight>(&mut self, rows: Rows<W>) {
        let mut start = self.weights.len() as u32;
        for row in rows.iter() {
            self.rows.push(HeldRow { member: *row.member, lanes: row.lanes, start });
            start += row.weights.len() as u32;
        }
        self.weights.extend_from_slice(&W::converted(rows.weights));
    }

    pub fn is_full(&self) -> bool {
        let for_rows = self.rows.len() * (size_of::<HeldRow>() + size_of::<u64>());
        for_rows + size_of_val(&self.weights[..]) >= self.memory
            || self.rows.len() + HeldTile::ROWS_AT_A_TIME > 1 << NUMBER_BITS
    }

    /// Counts the rows that it holds, and forgets them.
    #[inline(never)]
    pub fn count(&mut self, counter: &mut BatchCounter) -> Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        self.dealt.resize_with(self.groups.len(), Vec::new);
        counter.cpu.scalar(
            #[inline(always)]
            || {
                self.sort();
                self.deal(counter)
            },
        )?;
        self.rows.clear();
        self.weights.clear();
        Ok(())
    }

    #[inline(always)]
    fn sort(&mut self) {
        self.order.clear();
        for (number, row) in (0..).zip(&self.rows) {
            self.order.push(sort_key(&row.member) << NUMBER_BITS | number);
        }
        self.order.sort_unstable();
    }

    #[inline(always)]
    fn deal(&mut self, counter: &mut BatchCounter) -> Result<()> {
        let number_at = |order: &[u64], index: usize| Some(*order.get(index)? as u16 as usize);
        let mut king = 0;
        let mut open = 0;
        for index in 0..self.order.len() {
            if let Some(later) = number_at(&self.order, index + 2 * FETCH_AHEAD) {
                prefetch(&self.rows[later]);
            }
            if let Some(soon) = number_at(&self.order, index + FETCH_AHEAD) {
                let weights = self.weights.as_ptr().wrapping_add(self.rows[soon].start as usize);
                (0..4).for_each(|line| prefetch(weights.wrapping_add(16 * line)));
            }
            let number = usize::from(self.order[index] as u16);
            let HeldRow { member, lanes, start } = self.rows[number];
            if member.kings() != king {
                self.count_lanes(std::mem::take(&mut open), counter)?;
                king = member.kings();
            }
            let mut full = 0;
            for (lane, &weight) in lanes_of(lanes).zip(&self.weights[start as usize..]) {
                let dealt = &mut self.dealt[lane];
                dealt.push((number as u32, weight));
                full |= LaneSet::from(dealt.len() == MAX_LANES) << lane;
            }
            self.count_lanes(full, counter)?;
            open = (open | lanes) & !full;
        }
        self.count_lanes(open, counter)
    }

    #[inline(always)]
    fn count_lanes(&mut self, lanes: LaneSet, counter: &mut BatchCounter) -> Result<()> {
        for lane in lanes_of(lanes) {
            let batch = self.batch.get_or_insert_default();
            batch.set_mover(self.groups[lane].men());
            let dealt = &mut self.dealt[lane];
            batch.members.fill(dealt.iter().map(|&(row, _)| &self.rows[row as usize].member));
            batch.weights.extend(dealt.drain(..).map(|(_, weight)| weight));
            counter.count(batch)?;
        }
        Ok(())
    }
}

/// The squares of the king, a queen, and two each of the rooks, bishops and knights.
#[inline(always)]
fn sort_key(member: &Half) -> u64 {
    let first = |men: Bitboard| u64::from(men.trailing_zeros() % 64);
    let both = |men: Bitboard| u64::from(men.leading_zeros() % 64) << 6 | first(men);
    let leaders = first(member.kings()) << 6 | first(member.of(Role::Queen));
    let pairs = [member.of(Role::Rook), member.of(Role::Bishop), member.knights()];
    pairs.into_iter().fold(leaders, |key, pair| key << 12 | both(pair))
}
