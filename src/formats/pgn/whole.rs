//! Games one by one, with their tags, and whether they have a result or not.

use std::io::Read;
use std::path::Path;

use super::{Game, GameBatch, GameFilter, GameSource, Parser, Splitter};
use crate::error::{Error, Result};
use crate::message::Message;

/// A game's first line in the file, and the game with its text, or what is wrong with it.
pub type FoundGame = (u64, Result<(Game, GameSource), Message>);

/// An error is the file's, and not one game's.
pub fn whole_games<R: Read>(
    file: &Path,
    mut splitter: Splitter<R>,
    filter: GameFilter,
) -> impl Iterator<Item = Result<FoundGame>> + use<R> {
    let file = file.to_owned();
    let batches = std::iter::from_fn(move || {
        let mut batch = GameBatch::default();
        let failure = match splitter.next_batch(&mut batch) {
            Ok(true) => return Some(games_of(&batch, &filter)),
            Ok(false) if !splitter.is_cut_short() => return None,
            Ok(false) => Error::input(format!("{} is cut short", file.display())),
            Err(cause) => Error::reading_input(&file, cause),
        };
        Some(vec![Err(failure)])
    });
    batches.flatten()
}

fn games_of(batch: &GameBatch, filter: &GameFilter) -> Vec<Result<FoundGame>> {
    let mut games = Vec::new();
    for text in &batch.games {
        if let Some(fault) = &text.fault {
            games.push(Ok((text.line, Err(fault.detail.clone()))));
            continue;
        }
        let bytes = &batch.text[text.range.clone()];
        let mut parser = Parser::new(bytes, filter).keeping_tags();
        let mut game = Game::default();
        while let Some(outcome) = parser.next_game(&mut game) {
            let game = outcome.map_err(|skip| skip.detail).map(|()| {
                let source = GameSource::cut(bytes, text.offset, &game.offsets);
                (std::mem::take(&mut game), source)
            });
            games.push(Ok((text.line, game)));
        }
    }
    games
}
