//! Writes an analysed game as PGN. All that its file had stays, and in that file so do the other games.

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use base::error::{Error, Result};
use base::fs::disk::read_at;
use base::fs::output::{OutputFile, OutputKind, Replace, is_same_file, loses_input};
use base::id::id_of_text;
use chess::{Color, Position};
use formats::pgn::{BOM, GameSource, Note, SOFTWARE_TAG, write_game};
use formats::scoresheet::Scoresheet;
use formats::uci::Evaluation;

const SOFTWARE: &str = "uniqpos analyse";
/// A user's own file of games, which is only ever added to.
pub const OWN_GAMES: OutputKind = OutputKind::new("an analysis of the same games", &["pgn"]);

/// A copy of some games, which only another analysis of that `source` replaces.
pub fn copy_of(source: &str) -> OutputKind {
    OWN_GAMES.stamped(SOFTWARE, id_of_text(source))
}

fn copy_of_game(game: &Scoresheet) -> OutputKind {
    copy_of(&format!("{} {:?}", game.position(0), game.raw_moves(usize::MAX)))
}

pub struct AnalysedGame<'a> {
    pub game: &'a Scoresheet,
    /// Lines that leave the game, or go on from its end.
    pub side_lines: &'a [Scoresheet],
    pub evaluation: &'a dyn Fn(&Position) -> Option<Evaluation>,
}

/// The value of an `[%eval]` comment. The score is White's, as its readers expect.
pub fn eval_text(position: &Position, evaluation: &Evaluation) -> String {
    let Evaluation { depth, score, .. } = *evaluation;
    let score = if position.turn == Color::White { score } else { -score };
    format!("{},{depth}", score.to_string().trim_start_matches('+'))
}

/// The tag that marks a game as ours, unless it has one.
pub fn software_tag(game: &Scoresheet) -> String {
    let is_marked = game.tag(SOFTWARE_TAG).is_some();
    if is_marked { String::new() } else { format!("[{SOFTWARE_TAG} \"{SOFTWARE}\"]") }
}

/// Fails if the game cannot be saved there. `in_file` is its text in its own file, as last written.
pub fn check(game: &Scoresheet, in_file: &[u8], file: &Path, replace: Replace) -> Result<()> {
    match game.source().filter(|(own, _)| is_same_file(own, file)) {
        Some((_, source)) if place_of(file, source.offset, in_file).is_some() => Ok(()),
        Some(_) if replace == Replace::SameKind => {
            Err(loses_input(file, "its other games, as it is packed, in UTF-16, or has changed"))
        }
        _ => copy_of_game(game).check(file, replace),
    }
}

/// Where a game's text is in its file, if it is still there. `offset` leaves out a byte order mark.
fn place_of(file: &Path, offset: u64, text: &[u8]) -> Option<u64> {
    [offset, offset + BOM.len() as u64].into_iter().find(|&at| has_text_at(file, at, text))
}

fn has_text_at(file: &Path, offset: u64, text: &[u8]) -> bool {
    let mut found = vec![0; text.len()];
    let is_same = |(&theirs, &ours): (&u8, &u8)| theirs == ours || theirs == b'\r' && ours == b'\n';
    File::open(file).and_then(|file| read_at(&file, offset, &mut found)).is_ok()
        && found.iter().zip(text).all(is_same)
}

impl AnalysedGame<'_> {
    pub fn save(&self, in_file: &mut Vec<u8>, file: &Path, replace: Replace) -> Result<()> {
        check(self.game, in_file, file, replace)?;
        let is_own = self.game.source().is_some_and(|(own, _)| is_same_file(own, file));
        let kind = if is_own { OWN_GAMES } else { copy_of_game(self.game) };
        let out = OutputFile::create(file, &kind, Replace::Anything)?;
        let Some((_, source)) = self.game.source() else {
            return out.finish_with(&self.as_new_game());
        };
        let notes = self.notes(self.game);
        let place = is_own.then(|| place_of(file, source.offset, in_file));
        let Some(offset) = place.flatten() else {
            let text = source.annotated(&software_tag(self.game), &notes);
            return out.finish_with(&[text.trim_ascii(), b"\n"].concat());
        };
        let text = source.annotated("", &notes);
        replace_part(file, offset, in_file.len() as u64, &text, out)?;
        *in_file = text;
        Ok(())
    }

    /// A game with no file has no end either, so the first line that goes on from it is its own.
    fn as_new_game(&self) -> Vec<u8> {
        let plies = self.game.plies();
        let goes_on = |line: &&Scoresheet| line.raw_moves(plies) == self.game.raw_moves(plies);
        let main = self.side_lines.iter().find(goes_on).unwrap_or(self.game);
        let mut tags = main.pgn_tags();
        tags.push((SOFTWARE_TAG.into(), SOFTWARE.into()));
        let words = main.position(0).numbered_san(main.move_number(0), main.raw_moves(usize::MAX));
        let text = write_game(&tags, &words);
        let source = GameSource::of(text.as_bytes());
        source.map_or(text.into(), |source| source.annotated("", &self.notes(main)))
    }

    fn eval_at(&self, position: Position) -> Option<String> {
        (self.evaluation)(&position).map(|evaluation| eval_text(&position, &evaluation))
    }

    fn notes(&self, main: &Scoresheet) -> Vec<Note> {
        let note = |ply| Note { evaluation: self.eval_at(main.position(ply)), ..Note::default() };
        let mut notes: Vec<Note> = (0..=main.plies()).map(note).collect();
        let played = main.raw_moves(usize::MAX);
        for line in self.side_lines {
            let moves = line.raw_moves(usize::MAX);
            let Some(branch) = (0..moves.len()).find(|&ply| played.get(ply) != Some(&moves[ply]))
            else {
                continue;
            };
            // A variation takes the place of a move, so one that goes on repeats the last.
            let first = branch.min(main.plies().saturating_sub(1));
            let mut words = Vec::new();
            for ply in first..moves.len() {
                words.extend(
                    line.position(ply).numbered_san(line.move_number(ply), &moves[ply..=ply]),
                );
                words.extend(
                    self.eval_at(line.position(ply + 1)).map(|it| format!("{{[%eval {it}]}}")),
                );
            }
            let variation = [vec!["(".into()], words.clone(), vec![")".into()]].concat();
            match &mut notes[..] {
                // In a game without moves, the first line stands for the game.
                [start] if start.words.is_empty() => start.words = words,
                [start] => drop(start.words.splice(1..1, variation)),
                notes => notes[first + 1].words.extend(variation),
            }
        }
        notes
    }
}

/// Writes a file again, with `text` in place of `len` bytes at `offset`.
fn replace_part(
    file: &Path,
    offset: u64,
    len: u64,
    text: &[u8],
    mut out: OutputFile,
) -> Result<()> {
    let failed = |cause| Error::reading_input(file, cause);
    let mut old = BufReader::new(File::open(file).map_err(failed)?);
    let copy = |part: &mut dyn BufRead, out: &mut OutputFile| {
        while let piece @ [_, ..] = part.fill_buf().map_err(failed)? {
            let len = piece.len();
            out.write(piece)?;
            part.consume(len);
        }
        Ok::<_, Error>(())
    };
    copy(&mut old.by_ref().take(offset), &mut out)?;
    out.write(text)?;
    io::copy(&mut old.by_ref().take(len), &mut io::sink()).map_err(failed)?;
    copy(&mut old, &mut out)?;
    out.commit()
}
