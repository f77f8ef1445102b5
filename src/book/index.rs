//! A text book's distinct positions on disk, numbered, so that any can be looked up within `--mem`.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::merge::{Buckets, Feeder};
use super::text::{self, Preamble};
use super::write::{expect_text, scratch_near};
use super::{Entry, Results};
use crate::chess::{Castling, Color, Position, RawMove, Record};
use crate::error::{Error, Result};
use crate::formats::Lines;
use crate::fs::disk::read_at;
use crate::runtime::{Context, WorkerUse};

/// A record and its five counts.
type Row = [u64; 8];
/// The rows that a lookup reads, if memory allows that many starts.
const ROWS_PER_BUCKET: u64 = 4;
const FILTER_BITS_PER_ROW: u64 = 32;

#[derive(Clone, Copy)]
pub struct Indexed {
    pub number: u32,
    pub position: Position,
    pub results: Results,
}

pub struct BookIndex {
    pub len: u32,
    /// The side that is to move in every position, if the book has only the other side's moves.
    pub only_turn: Option<Color>,
    path: PathBuf,
    file: File,
    /// Where the rows of each range of keys start, and where the last end.
    starts: Vec<u32>,
    /// A bit for each hash that a position has. It spares most lookups the disk.
    filter: Vec<u64>,
    _folder: TempDir,
}

/// Maps a hash to one of `len` places, keeping the order.
fn scaled(hash: u64, len: usize) -> usize {
    ((u128::from(hash) * len as u128) >> 64) as usize
}

fn filter_place(filter: &[u64], position: &Position) -> (usize, u64) {
    let hash = position.us.quick_hash() ^ position.them.quick_hash().rotate_left(21);
    (scaled(hash, filter.len()), 1 << (hash % 64) | 1 << (hash / 64 % 64))
}

impl BookIndex {
    /// It keeps a quarter of a worker's memory.
    pub fn read(context: &Context, book: &Path, castling: Castling) -> Result<BookIndex> {
        expect_text(book)?;
        let (folder, disk) = scratch_near(book, &context.budget)?;
        let feed = |_, feeder: &mut Feeder| {
            let lines = Lines::open(book, context.budget.memory())?;
            text::read(
                context,
                lines,
                castling,
                &mut Preamble::default(),
                &mut |position, results| {
                    if results.weight() == 0 {
                        Ok(())
                    } else {
                        feeder.put(&Entry::position(position.into(), results))
                    }
                },
            )?;
            Ok(feeder.fed.entries)
        };
        let memory = context.budget.for_worker(WorkerUse::IndexEntries);
        let (buckets, fed) = Buckets::fill(context, &disk, folder.path(), (1, memory), feed)?;
        if fed[0] >= u64::from(u32::MAX) {
            return Err(Error::input("a book of over 4 billion positions is too large for this"));
        }
        let mut starts = vec![0; 2 + (fed[0] / ROWS_PER_BUCKET).min(memory as u64 / 4) as usize];
        let mut filter =
            vec![0; 1 + (fed[0] * FILTER_BITS_PER_ROW / 64).min(memory as u64 / 8) as usize];
        let mut turns = [0; 2];

        let path = folder.path().join("index");
        let failed = |cause| Error::io("write", &path, cause);
        let file =
            File::options().create_new(true).read(true).write(true).open(&path).map_err(failed)?;
        let mut writer = BufWriter::new(&file);
        buckets.drain(&|entries| Ok(entries.to_vec()), &mut |entries: Vec<Entry>| {
            for entry in entries {
                let Some(position) = entry.record.trusted_position() else { continue };
                let (word, bits) = filter_place(&filter, &position);
                filter[word] |= bits;
                let bucket = scaled(entry.key, starts.len() - 1);
                starts[bucket + 1] += 1;
                turns[position.turn as usize] += 1;
                writer.write_all(entry.record.as_bytes()).map_err(failed)?;
                writer.write_all(bytemuck::bytes_of(&entry.results.cells())).map_err(failed)?;
            }
            Ok(())
        })?;
        writer.flush().map_err(failed)?;
        drop(writer);
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        let len = turns[0] + turns[1];
        let only_turn =
            Color::BOTH.into_iter().find(|&turn| len > 1 && turns[turn as usize] == len);
        Ok(BookIndex { len, only_turn, path, file, starts, filter, _folder: folder })
    }

    fn rows(&self, start: u32, end: u32) -> Result<Vec<Row>> {
        let mut rows = vec![Row::default(); (end - start) as usize];
        let offset = u64::from(start) * size_of::<Row>() as u64;
        read_at(&self.file, offset, bytemuck::cast_slice_mut(&mut rows))
            .map_err(|cause| Error::io("read", &self.path, cause))?;
        Ok(rows)
    }

    pub fn get(&self, number: u32) -> Result<Indexed> {
        let (record, results) = split(self.rows(number, number + 1)?[0]);
        let position = record
            .trusted_position()
            .ok_or_else(|| Error::damaged(&self.path, "it has changed"))?;
        Ok(Indexed { number, position, results })
    }

    pub fn find(&self, position: &Position) -> Result<Option<Indexed>> {
        let (word, bits) = filter_place(&self.filter, position);
        if self.filter[word] & bits != bits {
            return Ok(None);
        }
        let wanted = Record::from(position);
        let bucket = scaled(wanted.hash(), self.starts.len() - 1);
        let rows = self.rows(self.starts[bucket], self.starts[bucket + 1])?;
        let mut numbered = (self.starts[bucket]..).zip(rows.into_iter().map(split));
        let found = numbered.find(|(_, (record, _))| *record == wanted);
        Ok(found.map(|(number, (_, results))| Indexed { number, position: *position, results }))
    }

    /// The moves that lead into the book.
    pub fn moves(&self, position: &Position) -> Result<Vec<(RawMove, Indexed)>> {
        let mut found = Vec::new();
        for mv in position.raw_moves() {
            found.extend(self.find(&position.apply(mv))?.map(|next| (mv, next)));
        }
        Ok(found)
    }
}

fn split([a, b, c, cells @ ..]: Row) -> (Record, Results) {
    (Record::from_bytes(bytemuck::cast([a, b, c])), Results::from_cells(cells))
}
