//! Format 1, which is only read: each mover in order, with its opponents' ranks and weights.

use std::ops::Range;

use base::codec::Cursor;
use base::error::Result;
use chess::Half;
use serde::{Deserialize, Serialize};
use tiles::{AnyVisitor, LaneSet, Mover, RowBuffer, Slice, TileVisitor, Weight, is_sound};

use super::dictionary::{Dictionary, Window};
use super::file::{Chunk, ShardFile, Streams, entries};
use super::segment::{Segment, overlap};

/// The weights that are handed over at a time.
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
pub struct MoverSegment {
    slice: Slice,
    dictionary: Vec<Chunk<Mover>>,
    rows: Vec<Chunk<Mover>>,
}

/// Movers and opponents are in the order of this, and then of their planes: the number of men, then
/// the files that have pawns.
fn sort_key(half: &Half) -> u128 {
    let men = Mover(*half).men();
    let files = [32, 16, 8].into_iter().fold(men.pawns(), |set, by| set | set >> by) as u8;
    u128::from(men.all().count_ones()) << 8 | u128::from(files)
}

fn place(mover: &Mover) -> (u128, Half) {
    (sort_key(&mover.0), mover.0)
}

/// One position, as it is stored.
struct StoredRecord {
    mover: Mover,
    rank: u64,
    weight: u128,
}

/// Reads an unpacked chunk of rows. `None` means that it is malformed.
struct RecordReader<'a> {
    movers: Cursor<'a>,
    gaps: Cursor<'a>,
    weights: Cursor<'a>,
    mover: Mover,
    /// The records that are left of the mover's run, and the least rank of the next.
    left: u32,
    least_rank: u64,
}

impl<'a> RecordReader<'a> {
    fn new(streams: &'a Streams<3>) -> RecordReader<'a> {
        let [movers, gaps, weights] = streams.cursors();
        RecordReader { movers, gaps, weights, mover: Mover::default(), left: 0, least_rank: 0 }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<StoredRecord> {
        if self.left == 0 {
            self.mover = Mover(self.movers.delta(&self.mover.0)?);
            self.left = self.movers.small_number().filter(|_| is_sound(&self.mover.men()))?;
            self.least_rank = 0;
        }
        self.left = self.left.checked_sub(1)?;
        let rank = self.least_rank + u64::from(self.gaps.small_number()?);
        self.least_rank = rank + 1;
        let weight = self.weights.number().filter(|&weight| weight != 0)?;
        Some(StoredRecord { mover: self.mover, rank, weight })
    }

    fn is_done(&self) -> bool {
        self.left == 0 && self.movers.is_done() && self.gaps.is_done() && self.weights.is_done()
    }
}

impl Segment for MoverSegment {
    const VERSION: u32 = 1;

    fn slice(&self) -> Slice {
        self.slice
    }

    fn dictionary(&self) -> &[Chunk<Mover>] {
        &self.dictionary
    }

    fn records(&self) -> u64 {
        entries(&self.rows)
    }

    fn extents(&self) -> impl Iterator<Item = Chunk<()>> {
        self.dictionary.iter().chain(&self.rows).map(Chunk::extent)
    }

    fn is_valid(&self) -> bool {
        self.rows.is_empty() || !self.dictionary.is_empty()
    }

    fn opponents<'a>(&'a self, file: &'a ShardFile) -> Dictionary<'a> {
        Dictionary { file, chunks: &self.dictionary, key: sort_key }
    }

    /// Each mover is a tile of one lane. Records are checked to be in order, and so distinct.
    fn scan_window<W: Weight>(
        &self,
        file: &ShardFile,
        window: &Window,
        records: &Range<u64>,
        visitor: &mut dyn AnyVisitor,
    ) -> Result<()> {
        let mut streams = Streams::new();
        let mut buffer = RowBuffer::<W>::new(BUFFER_BYTES);
        let mut last: Option<(Mover, u64)> = None;
        let mut end = 0;
        for chunk in &self.rows {
            let held = end..end + u64::from(chunk.count);
            end = held.end;
            let Some(wanted) = overlap(records, &held) else { continue };
            file.unpack(chunk, &mut streams)?;
            let mut reader = RecordReader::new(&streams);
            for number in 0..u64::from(chunk.count) {
                let record = reader.next().ok_or_else(|| file.malformed(chunk))?;
                let StoredRecord { mover, rank, weight } = record;
                let is_new = last.is_none_or(|(before, _)| before != mover);
                let in_order = last.is_none_or(|(before, earlier_rank)| {
                    if is_new { place(&before) < place(&mover) } else { earlier_rank < rank }
                });
                let in_range = rank < window.ranks && weight <= W::MAX.into();
                if !in_order || !in_range || number == 0 && mover != chunk.first {
                    return Err(file.malformed(chunk));
                }
                last = Some((mover, rank));
                if is_new || buffer.is_full() {
                    buffer.drain(window.halves, window.id, |rows| visitor.rows(rows))?;
                }
                if is_new {
                    visitor.tile(&[mover])?;
                }
                if let Some(place) = window.place_of(rank).filter(|_| wanted.contains(&number)) {
                    let opponent = window.halves[place as usize].flipped();
                    if mover.men().all() & opponent.all() != 0 {
                        return Err(file.malformed(chunk));
                    }
                    buffer.push(place, LaneSet::of(0), &[W::truncate(weight)]);
                }
            }
            if !reader.is_done() {
                return Err(file.malformed(chunk));
            }
        }
        buffer.drain(window.halves, window.id, |rows| visitor.rows(rows))
    }

    fn weight_of(&self, file: &ShardFile, mover: &Mover, opponent: &Half) -> Result<u128> {
        let Some(rank) = self.opponents(file).rank_of(opponent)? else { return Ok(0) };
        let before = self.rows.partition_point(|chunk| place(&chunk.first) < place(mover));
        let mut streams = Streams::new();
        for chunk in &self.rows[before.saturating_sub(1)..] {
            if place(&chunk.first) > place(mover) {
                break;
            }
            file.unpack(chunk, &mut streams)?;
            let mut reader = RecordReader::new(&streams);
            for _ in 0..chunk.count {
                let record = reader.next().ok_or_else(|| file.malformed(chunk))?;
                if record.mover == *mover && record.rank == rank {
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
