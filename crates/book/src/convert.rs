//! Turns a text book into Polyglot, with the moves that a probe of it may choose.

use std::path::{Path, PathBuf};

use base::error::{Error, Result};
use base::message::Remedy;
use base::options::Options;
use base::runtime::{Context, WorkerUse};
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Castling, Position};

use super::filter::MoveFilter;
use super::graph::BookGraph;
use super::index::{BookIndex, IndexedMove};
use super::merge::Feeder;
use super::write::{BookFile, Written, expect_text};
use super::{Entry, Results, Standing, is_polyglot, polyglot};

/// A text book, to be written as Polyglot.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversion {
    /// The text book.
    pub book: PathBuf,
    /// How its castling rights are read.
    pub castling: Castling,
    /// Which moves are kept.
    pub move_filter: MoveFilter,
    /// Keep only the moves that a line of this many plies can end with.
    pub max_ply: Option<u32>,
}

impl Conversion {
    /// Every move of a book.
    pub fn new(book: impl Into<PathBuf>) -> Conversion {
        let move_filter = MoveFilter::default();
        Conversion { book: book.into(), castling: Castling::Standard, move_filter, max_ply: None }
    }

    /// Writes the Polyglot book, whose name ends in `.bin`, in place of any older one.
    ///
    /// # Errors
    ///
    /// `Input`, if a file cannot be read or would lose much, or the name is that of another kind of
    /// file. `Newer`, for a book of a later version. `Space`, if the disk or its limit is too
    /// small.
    pub fn write(&self, out: impl AsRef<Path>, options: &Options) -> Result<Written> {
        let out = out.as_ref();
        if !is_polyglot(out) {
            return Err(Error::input("the name of a Polyglot book ends in .bin"));
        }
        expect_text(&self.book)?;
        options.run(|context| {
            let file = BookFile::create(context, out, options.replace)?;
            let index = BookIndex::read(context, &self.book, self.castling)?;
            let feed = |_, feeder: &mut Feeder| self.feed(context, &index, feeder);
            file.write(1, &feed, &|| Ok(String::new()), &MoveFilter::default())
        })
    }

    fn feed(&self, context: &Context, index: &BookIndex, feeder: &mut Feeder) -> Result<()> {
        if index.len as usize / 8 > context.budget.for_worker(WorkerUse::Seen) {
            return Err(Error::input("the book has too many positions").with(Remedy::MoreMemory));
        }
        let graph = self.max_ply.map(|_| BookGraph::explore(context, index)).transpose()?;
        let ply_of = |number| graph.as_ref().map_or(Ok(0), |graph| graph.ply(number));
        let mut mover = MoveFeeder {
            conversion: self,
            index,
            feeder,
            entered: vec![0; index.len.div_ceil(64) as usize],
        };
        mover.add(&Position::START, 0)?;
        for number in 0..index.len {
            context.check()?;
            let position = index.get(number)?.position;
            if position == Position::START {
                mover.enter(number);
            } else {
                mover.add(&position, ply_of(number)?)?;
            }
        }
        // A filter may have kept a reply, and not the move before it. Its position is then found
        // one move from the book.
        if mover.entered.iter().map(|word| word.count_ones()).sum::<u32>() == index.len {
            return Ok(());
        }
        for number in (0..index.len).map(Some).chain([None]) {
            context.check()?;
            let position =
                number.map_or(Ok(Position::START), |it| index.get(it).map(|it| it.position))?;
            for next in position.raw_moves().into_iter().map(|mv| position.apply(mv)) {
                if next != Position::START && index.find(&next)?.is_none() {
                    mover.add(&next, number.map_or(Ok(0), ply_of)? + 1)?;
                }
            }
        }
        Ok(())
    }
}

struct MoveFeeder<'a, 'f> {
    conversion: &'a Conversion,
    index: &'a BookIndex,
    feeder: &'a mut Feeder<'f>,
    /// A bit for each book position that a move has led to.
    entered: Vec<u64>,
}

impl MoveFeeder<'_, '_> {
    fn enter(&mut self, number: u32) {
        self.entered[number as usize / 64] |= 1 << (number % 64);
    }

    /// Adds a position's moves. Adding them twice doubles all its weights, and so changes nothing.
    fn add(&mut self, position: &Position, ply: u32) -> Result<()> {
        let Conversion { move_filter, max_ply, .. } = self.conversion;
        for IndexedMove { mv, standing, to: next } in self.index.moves(position)? {
            if standing == Standing::Transposes {
                continue;
            }
            self.enter(next.number);
            let is_kept = move_filter.admit(&next.results, position.turn)
                && polyglot::worth(&next.results, position.turn) > 0
                && max_ply.is_none_or(|most| ply < most);
            if !is_kept {
                continue;
            }
            let entry = Entry::polyglot_move(position, 0, mv, next.results);
            self.feeder.put(&entry)?;
            self.feeder.put(&Entry {
                mv: 0,
                counts_position: true,
                results: Results::UNFINISHED,
                ..entry
            })?;
            for pawn in squares(pawns_safe_from_passant(position)) {
                self.feeder.put(&Entry::polyglot_move(position, pawn.bit(), mv, next.results))?;
            }
        }
        Ok(())
    }
}

/// The pawns that can just have made a double step past a pawn that may not take them. Each gives
/// the same position another Polyglot key.
fn pawns_safe_from_passant(position: &Position) -> Bitboard {
    let empty = !position.occupied();
    let passers =
        position.them.pawns() & rank(4) & beside(position.us.pawns()) & empty >> 8 & empty >> 16;
    let candidates = squares(passers).filter(|_| position.them.passant_pawn() == 0);
    let safe = candidates.filter(|pawn| position.passant_capturers(pawn.bit()) == 0);
    safe.fold(0, |set, pawn| set | pawn.bit())
}
