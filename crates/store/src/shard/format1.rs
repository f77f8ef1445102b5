//! Format 1, which is only read: each group in order, with its members' ranks and weights.

use std::ops::Range;

use base::codec::Cursor;
use base::error::Result;
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::{Group, RowBuffer, Slice, TileVisitor, Weight, is_sound};

use super::dictionary::{Dictionary, Window};
use super::file::{Block, ShardFile, Streams, entries};
use super::segment::{Segment, overlap};

/// The weights that are handed over at a time.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
pub struct GroupSegment {
    slice: Slice,
    dictionary: Vec<Block<Group>>,
    rows: Vec<Block<Group>>,
}

/// Groups and members are in the order of this, and then of their planes: the number of men, then
/// the files that have pawns.
fn sort_key(half: &Half) -> u128 {
    let men = Group(*half).men();
    let files = [32, 16, 8].into_iter().fold(men.pawns(), |set, by| set | set >> by) as u8;
    u128::from(men.all().count_ones()) << 8 | u128::from(files)
}

fn place(group: &Group) -> (u128, Half) {
    (sort_key(&group.0), group.0)
}

/// One position, as it is stored.
struct StoredRecord {
    group: Group,
    rank: u64,
    weight: u128,
}

/// Reads an unpacked block of rows. `None` means that it is malformed.
struct RecordReader<'a> {
    groups: Cursor<'a>,
    gaps: Cursor<'a>,
    weights: Cursor<'a>,
    group: Group,
    /// The records that are left of the group's run, and the least rank of the next.
    left: u32,
    least_rank: u64,
}

impl<'a> RecordReader<'a> {
    fn new(streams: &'a Streams<3>) -> RecordReader<'a> {
        let [groups, gaps, weights] = streams.cursors();
        RecordReader { groups, gaps, weights, group: Group::default(), left: 0, least_rank: 0 }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<StoredRecord> {
        if self.left == 0 {
            self.group = Group(self.groups.delta(&self.group.0)?);
            self.left = self.groups.small_number().filter(|_| is_sound(&self.group.men()))?;
            self.least_rank = 0;
        }
        self.left = self.left.checked_sub(1)?;
        let rank = self.least_rank + u64::from(self.gaps.small_number()?);
        self.least_rank = rank + 1;
        let weight = self.weights.number().filter(|&weight| weight != 0)?;
        Some(StoredRecord { group: self.group, rank, weight })
    }

    fn is_done(&self) -> bool {
        self.left == 0 && self.groups.is_done() && self.gaps.is_done() && self.weights.is_done()
    }
}

impl Segment for GroupSegment {
    const VERSION: u32 = 1;

    fn slice(&self) -> Slice {
        self.slice
    }

    fn dictionary(&self) -> &[Block<Group>] {
        &self.dictionary
    }

    fn records(&self) -> u64 {
        entries(&self.rows)
    }

    fn extents(&self) -> impl Iterator<Item = Range<u64>> {
        self.dictionary.iter().chain(&self.rows).map(Block::extent)
    }

    fn is_valid(&self) -> bool {
        self.rows.is_empty() || !self.dictionary.is_empty()
    }

    fn members<'a>(&'a self, file: &'a ShardFile) -> Dictionary<'a> {
        Dictionary { file, blocks: &self.dictionary, key: sort_key }
    }

    /// Each group is a tile of one lane. Records are checked to be in order, and so distinct.
    fn scan_window<W: Weight>(
        &self,
        file: &ShardFile,
        window: &Window,
        records: &Range<u64>,
        visitor: &mut impl TileVisitor,
    ) -> Result<()> {
        let mut streams = Streams::new();
        let mut buffer = RowBuffer::<W>::new(BUFFER_BYTES);
        let mut last: Option<(Group, u64)> = None;
        let mut end = 0;
        for block in &self.rows {
            let held = end..end + u64::from(block.count);
            end = held.end;
            let Some(wanted) = overlap(records, &held) else { continue };
            file.unpack(block, &mut streams)?;
            let mut reader = RecordReader::new(&streams);
            for number in 0..u64::from(block.count) {
                let record = reader.next().ok_or_else(|| file.malformed(block))?;
                let StoredRecord { group, rank, weight } = record;
                let is_new = last.is_none_or(|(before, _)| before != group);
                let in_order = last.is_none_or(|(before, earlier_rank)| {
                    if is_new { place(&before) < place(&group) } else { earlier_rank < rank }
                });
                let in_range = rank < window.ranks && weight <= W::MAX.into();
                if !in_order || !in_range || number == 0 && group != block.first {
                    return Err(file.malformed(block));
                }
                last = Some((group, rank));
                if is_new || buffer.is_full() {
                    buffer.drain(window.halves, |rows| visitor.rows(rows))?;
                }
                if is_new {
                    visitor.tile(&[group])?;
                }
                if let Some(place) = window.place_of(rank).filter(|_| wanted.contains(&number)) {
                    let member = window.halves[place as usize].flipped();
                    if group.men().all() & member.all() != 0 {
                        return Err(file.malformed(block));
                    }
                    buffer.push(place, 1, &[W::truncate(weight)]);
                }
            }
            if !reader.is_done() {
                return Err(file.malformed(block));
            }
        }
        buffer.drain(window.halves, |rows| visitor.rows(rows))
    }

    fn weight_of(&self, file: &ShardFile, group: &Group, member: &Half) -> Result<u128> {
        let Some(rank) = self.members(file).rank_of(member)? else { return Ok(0) };
        let before = self.rows.partition_point(|block| place(&block.first) < place(group));
        let mut streams = Streams::new();
        for block in &self.rows[before.saturating_sub(1)..] {
            if place(&block.first) > place(group) {
                break;
            }
            file.unpack(block, &mut streams)?;
            let mut reader = RecordReader::new(&streams);
            for _ in 0..block.count {
                let record = reader.next().ok_or_else(|| file.malformed(block))?;
                if record.group == *group && record.rank == rank {
                    return Ok(record.weight);
                }
            }
        }
        Ok(0)
    }

    fn check_distinct(&self, _: &ShardFile, _: usize) -> Result<()> {
        Ok(())
    }
}
