//! A book's distinct positions on disk, numbered, so that any can be looked up within `--mem`.

use std::path::Path;
use std::sync::Mutex;

use base::error::{Error, Result};
use base::fs::scratch::{DiskList, Scratch};
use base::runtime::{Context, WorkerUse, lock};
use bytemuck::{Pod, Zeroable};
use chess::{Castling, Color, Position, RawMove, Record};

use super::merge::{Buckets, Feeder};
use super::text::{self, Preamble, VisitLine};
use super::write::scratch_near;
use super::{Arrival, Entry, Known, MoveFilter, Results, Standing, is_polyglot, polyglot};

/// The rows that a lookup reads, if memory allows that many starts.
const ROWS_PER_BUCKET: u64 = 4;
const FILTER_BITS_PER_ROW: u64 = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Row {
    record: [u8; 24],
    counts: [u64; 5],
    /// The start and the number of its arrivals.
    arrivals: [u64; 2],
}

impl Row {
    fn indexed(&self, number: u32, position: Position) -> Indexed {
        let results = Results::from_cells(self.counts);
        Indexed { number, position, results, is_start: self.arrivals[1] == 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Indexed {
    pub number: u32,
    pub position: Position,
    pub results: Results,
    /// Whether games only start here.
    pub is_start: bool,
}

/// A move into a book.
#[derive(Clone, Copy)]
pub struct IndexedMove {
    pub mv: RawMove,
    pub standing: Standing,
    /// Its results are those that speak for this move.
    pub to: Indexed,
    /// The number of its arrival, if the book names the move.
    pub arrival: Option<u64>,
}

pub struct BookIndex {
    pub len: u32,
    /// The side that is to move in every position, if the book has only the other side's moves.
    pub only_turn: Option<Color>,
    rows: DiskList<Row>,
    /// Each with its weight, or 0.
    arrivals: DiskList<[u64; 2]>,
    /// Where the rows of each range of keys start, and where the last end.
    starts: Vec<u32>,
    /// A bit for each hash that a position has. It spares most lookups the disk.
    filter: Vec<u64>,
    pub scratch: Scratch,
    pub preamble: Preamble,
}

/// Visits the positions of a book in either format.
pub fn read_positions(
    context: &Context,
    book: &Path,
    castling: Castling,
    preamble: &mut Preamble,
    visit: VisitLine,
) -> Result<()> {
    if !is_polyglot(book) {
        return text::read(context, book, castling, preamble, visit);
    }
    preamble.has_weights = true;
    polyglot::walk(context, book, &scratch_near(book, &context.budget)?, visit)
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
        BookIndex::read_only(context, book, castling, &MoveFilter::default())
    }

    /// With only the positions that a filter admits.
    pub fn read_only(
        context: &Context,
        book: &Path,
        castling: Castling,
        move_filter: &MoveFilter,
    ) -> Result<BookIndex> {
        let scratch = scratch_near(book, &context.budget)?;
        let preamble = Mutex::new(Preamble::default());
        let feed = |_, feeder: &mut Feeder| {
            let mut put = |position: &Position, known| feeder.put_known(position, &known);
            read_positions(context, book, castling, &mut lock(&preamble), &mut put)?;
            Ok(feeder.fed)
        };
        let memory = context.budget.for_worker(WorkerUse::IndexEntries);
        let (buckets, fed) =
            Buckets::fill(context, &scratch.disk, scratch.path(), 1, memory, feed)?;
        if fed[0] >= u64::from(u32::MAX) {
            return Err(Error::input("a book of over 4 billion moves is too large for this"));
        }
        let mut starts = vec![0; 2 + (fed[0] / ROWS_PER_BUCKET).min(memory as u64 / 4) as usize];
        let mut filter =
            vec![0; 1 + (fed[0] * FILTER_BITS_PER_ROW / 64).min(memory as u64 / 8) as usize];
        let mut turns = [0; 2];
        let mut rows = scratch.list("rows")?;
        let mut arrivals = scratch.list("arrivals")?;
        buckets.drain(&|entries| Ok(entries.to_vec()), &mut |entries: Vec<Entry>| {
            for same in entries.chunk_by(|one, next| one.record == next.record) {
                let Entry { key, record, .. } = same[0];
                let known = Known::of(same)?;
                let is_admitted = move_filter.admit(&known.results, !record.turn());
                let position = record.trusted_position().filter(|_| is_admitted);
                let Some(position) = position else { continue };
                let (word, bits) = filter_place(&filter, &position);
                filter[word] |= bits;
                let bucket = scaled(key, starts.len() - 1);
                starts[bucket + 1] += 1;
                turns[position.turn as usize] += 1;
                rows.push(Row {
                    record: *record.as_bytes(),
                    counts: known.results.cells(),
                    arrivals: [arrivals.len(), known.arrivals.len() as u64],
                })?;
                for arrival in known.arrivals {
                    let weighed = known.weights.iter().find(|(it, _)| *it == arrival);
                    arrivals.push([arrival.0.into(), weighed.map_or(0, |&(_, weight)| weight)])?;
                }
            }
            Ok(())
        })?;
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        let len = turns[0] + turns[1];
        let only_turn =
            Color::BOTH.into_iter().find(|&turn| len > 1 && turns[turn as usize] == len);
        let preamble = lock(&preamble).clone();
        Ok(BookIndex { len, only_turn, rows, arrivals, starts, filter, scratch, preamble })
    }

    pub fn get(&self, number: u32) -> Result<Indexed> {
        let row = self.rows.get(number.into())?;
        let position = Record::from_bytes(row.record).trusted_position();
        let position =
            position.ok_or_else(|| Error::damaged(self.rows.path(), "it has changed"))?;
        Ok(row.indexed(number, position))
    }

    /// All that the book says of a position.
    pub fn known(&self, number: u32) -> Result<Known> {
        self.known_in(&self.rows.get(number.into())?)
    }

    fn known_in(&self, row: &Row) -> Result<Known> {
        let mut known = Known { results: Results::from_cells(row.counts), ..Known::default() };
        for [code, weight] in self.arrivals.slice(row.arrivals[0], row.arrivals[1] as usize)? {
            let arrival = Arrival(code as u32);
            known.arrivals.push(arrival);
            known.weights.extend((weight > 0).then_some((arrival, weight)));
        }
        Ok(known)
    }

    /// The number of all arrivals.
    pub fn arrivals(&self) -> u64 {
        self.arrivals.len()
    }

    fn find_row(&self, position: &Position) -> Result<Option<(Indexed, Row)>> {
        let (word, bits) = filter_place(&self.filter, position);
        if self.filter[word] & bits != bits {
            return Ok(None);
        }
        let wanted = Record::from(position);
        let bucket = scaled(wanted.hash(), self.starts.len() - 1);
        let start = self.starts[bucket];
        let rows = self.rows.slice(start.into(), (self.starts[bucket + 1] - start) as usize)?;
        let found = (start..).zip(rows).find(|(_, row)| row.record == *wanted.as_bytes());
        Ok(found.map(|(number, row)| (row.indexed(number, *position), row)))
    }

    pub fn find(&self, position: &Position) -> Result<Option<Indexed>> {
        Ok(self.find_row(position)?.map(|(found, _)| found))
    }

    /// The moves that lead into the book, those that only transpose among them.
    pub fn moves(&self, position: &Position) -> Result<Vec<IndexedMove>> {
        let mut found = Vec::new();
        for mv in position.raw_moves() {
            let Some((to, row)) = self.find_row(&position.apply(mv))? else { continue };
            let known = self.known_in(&row)?;
            let made = Arrival::of(position, mv, &to.position);
            let to = Indexed { results: known.results_after(made), ..to };
            let is_named = |&(_, &it): &(u64, &Arrival)| it == made || it == made.passed();
            let arrival = (row.arrivals[0]..).zip(&known.arrivals).find(is_named).map(|it| it.0);
            let standing = made.standing_among(&known.arrivals);
            found.extend(standing.map(|standing| IndexedMove { mv, standing, to, arrival }));
        }
        Ok(found)
    }
}
