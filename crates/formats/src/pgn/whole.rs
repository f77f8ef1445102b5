//! Games one by one, with their tags, and whether they have a result or not.

use std::io::Read;
use std::path::Path;

use base::error::{Error, Result};
use base::message::Message;

use super::split::GameText;
use super::{Game, GameBatch, GameFilter, GameSource, Parser, Splitter};

/// A game with its text, or what is wrong with it.
pub type ReadGame = Result<(Game, GameSource), Message>;
/// The same, after its first line in the file.
pub type FoundGame = (u64, ReadGame);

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
    for found in &batch.games {
        games.extend(games_in(batch, found, filter).into_iter().map(|game| Ok((found.line, game))));
    }
    games
}

/// There is one game, unless several share a line.
fn games_in(batch: &GameBatch, found: &GameText, filter: &GameFilter) -> Vec<ReadGame> {
    if let Some(fault) = &found.fault {
        return vec![Err(fault.detail.clone())];
    }
    let text = &batch.text[found.range.clone()];
    let mut parser = Parser::new(text, filter).keeping_tags();
    let mut games = Vec::new();
    let mut game = Game::default();
    while let Some(outcome) = parser.next_game(&mut game) {
        games.push(outcome.map_err(|skip| skip.detail).map(|()| {
            let source = GameSource::cut(text, found.offset, &game.offsets);
            (std::mem::take(&mut game), source)
        }));
    }
    games
}

/// A text, with each game as `edit` gives it. All else stays, and so does a game that gets `None`.
pub fn rewrite(
    batch: &GameBatch,
    found: &GameText,
    filter: &GameFilter,
    edit: &mut dyn FnMut(ReadGame) -> Result<Option<Vec<u8>>>,
) -> Result<Vec<u8>> {
    let text = &batch.text[found.range.clone()];
    let mut out = Vec::new();
    let mut copied = 0;
    for game in games_in(batch, found, filter) {
        let place =
            game.as_ref().ok().map(|(_, it)| ((it.offset - found.offset) as usize, it.text.len()));
        if let Some((edited, (start, len))) = edit(game)?.zip(place) {
            out.extend_from_slice(&text[copied..start]);
            out.extend(edited);
            copied = start + len;
        }
    }
    out.extend_from_slice(&text[copied..]);
    Ok(out)
}
