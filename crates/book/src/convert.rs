//! Writes a book in another format.

use std::path::{Path, PathBuf};

use base::error::Result;
use base::fs::output::{Replace, is_same_file, loses_input};
use base::options::Options;
use base::runtime::Context;
use chess::Castling;

use super::filter::MoveFilter;
use super::graph::{BookGraph, Coverage};
use super::index::BookIndex;
use super::merge::Feeder;
use super::openings::OpeningFormat;
use super::text::Preamble;
use super::write::{BookFile, Written};
use super::{is_polyglot, polyglot, to_polyglot};

/// A book, to be written as text, as Polyglot, or as openings in PGN or EPD.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Conversion {
    /// A text or Polyglot book.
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

    /// Writes a Polyglot book for a name that ends in `.bin`, openings for `.pgn` and `.epd`, and
    /// a text book for any other.
    ///
    /// # Errors
    ///
    /// `Input`, if a file cannot be read or would lose much, or the name is that of another kind of
    /// file. `Newer`, for a book of a later version. `Space`, if the disk or its limit is too
    /// small.
    pub fn write(&self, out: impl AsRef<Path>, options: &Options) -> Result<Written> {
        let out = out.as_ref();
        self.move_filter.expect_usable_on(&self.book)?;
        if options.replace == Replace::SameKind && is_same_file(&self.book, out) {
            return Err(loses_input(out, "whatever the conversion leaves out"));
        }
        options.run(|context| self.write_within(context, out, options.replace))
    }

    pub(crate) fn write_within(
        &self,
        context: &Context,
        out: &Path,
        replace: Replace,
    ) -> Result<Written> {
        if let Some(format) = OpeningFormat::of(out) {
            return format.write(context, self, out, replace);
        }
        let file = BookFile::create(context, out, replace)?;
        let needs_positions = self.max_ply.is_some() || self.move_filter.only.is_some();
        if is_polyglot(&self.book) && is_polyglot(out) && !needs_positions {
            let feed = |_, feeder: &mut Feeder| polyglot::copy(context, &self.book, false, feeder);
            return file.write(1, &feed, &|| Ok(String::new()), &self.move_filter);
        }
        let index = BookIndex::read(context, &self.book, self.castling)?;
        if is_polyglot(out) {
            let feed = |_, feeder: &mut Feeder| to_polyglot::feed(context, self, &index, feeder);
            return file.write(1, &feed, &|| Ok(String::new()), &MoveFilter::default());
        }
        let feed = |_, feeder: &mut Feeder| self.feed_text(context, &index, feeder);
        let mut preamble: Preamble = index.preamble.clone();
        preamble.max_ply = preamble.max_ply.into_iter().chain(self.max_ply).min();
        file.write(1, &feed, &|| Ok(preamble.render()), &self.move_filter)
    }

    /// It tells the ply of each position, if that matters.
    pub(crate) fn graph<'a>(
        &self,
        context: &'a Context,
        index: &'a BookIndex,
    ) -> Result<Option<BookGraph<'a>>> {
        self.max_ply.map(|_| BookGraph::explore(context, index, Coverage::AcrossGaps)).transpose()
    }

    fn feed_text(&self, context: &Context, index: &BookIndex, feeder: &mut Feeder) -> Result<()> {
        let graph = self.graph(context, index)?;
        for number in 0..index.len {
            context.check()?;
            let ply = graph.as_ref().map_or(Ok(0), |graph| graph.ply(number))?;
            if self.max_ply.is_none_or(|most| ply <= most) {
                feeder.put_known(&index.get(number)?.position, &index.known(number)?)?;
            }
        }
        Ok(())
    }
}
