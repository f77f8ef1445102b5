//! Writes the lines of a book as match runners take their openings: each as a game, or as its last position.

use std::path::Path;

use base::error::Result;
use base::fs::output::{OutputFile, OutputKind, Replace};
use base::runtime::Context;
use formats::epd::has_only_positions;
use formats::pgn::{SOFTWARE_TAG, write_game};
use formats::scoresheet::Scoresheet;

use super::graph::{BookGraph, Coverage, Step};
use super::index::BookIndex;
use super::{Conversion, Written};

const SOFTWARE: &str = "uniqpos book convert";
const GAMES: OutputKind = OutputKind::new("the openings of a book", &["pgn"]).stamped(SOFTWARE, 0);
const POSITIONS: OutputKind =
    OutputKind::new("the openings of a book", &["epd"]).extending(has_only_positions);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpeningFormat {
    Pgn,
    Epd,
}

impl OpeningFormat {
    pub fn of(name: &Path) -> Option<OpeningFormat> {
        match name.extension()?.to_str()?.to_lowercase().as_str() {
            "pgn" => Some(OpeningFormat::Pgn),
            "epd" => Some(OpeningFormat::Epd),
            _ => None,
        }
    }

    /// Writes a shortest line to each position in which the book ends, or must end.
    pub fn write(
        self,
        context: &Context,
        conversion: &Conversion,
        out: &Path,
        replace: Replace,
    ) -> Result<Written> {
        let kind = if self == OpeningFormat::Pgn { &GAMES } else { &POSITIONS };
        let mut file = OutputFile::create(out, kind, replace)?;
        let Conversion { book, castling, move_filter, max_ply } = conversion;
        let index = BookIndex::read_only(context, book, *castling, move_filter)?;
        let graph = BookGraph::explore(context, &index, Coverage::Openings)?;
        let most = max_ply.unwrap_or(u32::MAX);
        let mut written = Written::default();
        graph.order.each(|number| {
            let ply = graph.ply(number)?;
            let fits = |step: &Step| ply + step.line().count() as u32 <= most;
            if ply == 0 || ply > most || graph.played_steps(number)?.iter().any(fits) {
                return Ok(());
            }
            let (start, line) = graph.line(number)?;
            let mut game = Scoresheet::from(start);
            line.into_iter().for_each(|mv| game.push_raw(mv));
            written.positions += 1;
            written.moves += u64::from(ply);
            file.write(&self.spell(&game)?)
        })?;
        let unreached = u64::from(index.len).saturating_sub(graph.order.len());
        if unreached > 0 {
            let book = book.display();
            context.note(format!(
                "Some positions of {book} are left out, as no line of its own moves leads to them."
            ));
        }
        if written.positions > 0 {
            file.commit()?;
        }
        Ok(written)
    }

    fn spell(self, game: &Scoresheet) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        match self {
            OpeningFormat::Epd => game.end().write_epd(&mut text),
            OpeningFormat::Pgn => {
                let mut tags = game.pgn_tags();
                tags.push((SOFTWARE_TAG.into(), SOFTWARE.into()));
                text = write_game(&tags, &game.numbered_san(0, &game.moves())?).into();
            }
        }
        text.push(b'\n');
        Ok(text)
    }
}
