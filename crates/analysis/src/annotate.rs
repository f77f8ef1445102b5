//! Annotates whole games, unattended.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base::error::{Error, Result};
use base::fs::output::{OutputFile, Replace, is_same_file};
use base::options::Options;
use base::runtime::Context;
use chess::Color;
use formats::input;
use formats::pgn::{GameBatch, GameFilter, GameSource, Note, SkipReason, Splitter, rewrite};
use formats::scoresheet::Scoresheet;
use formats::uci::client::{Allowance, Engine};
use formats::uci::search::{EngineSearch, Request};
use formats::uci::{EngineSetup, Evaluation, Score};

use super::accuracy::{Loss, Losses, PlayerSummary};
use super::save::{self, eval_text, software_tag};

/// The marks `??`, `?` and `?!`, each with the share of a game's point that such a move gives away.
const MARKS: [(&str, f64); 3] = [("$4", 0.15), ("$2", 0.10), ("$6", 0.05)];
const MAX_VARIATION_PLIES: usize = 8;
/// The players that are summed up over all games, and the characters of each name that count.
const MAX_PLAYERS: usize = 2000;
const MAX_NAME_CHARS: usize = 100;
/// How our tag and our first comment start. A later run replaces them.
const TAG_START: &str = "[Annotator \"uniqpos, ";
const COMMENT_START: &str = "{Annotated by uniqpos with ";

/// An engine's look at every move of some games. It goes through each from the last move back, so
/// that its table knows what is to come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Annotation {
    /// A PGN file. `-` is the standard input.
    pub games: PathBuf,
    /// The engine. Its castling is that of the games.
    pub engine: EngineSetup,
    /// The time for each game.
    pub time: Duration,
}

/// What an [`Annotation`] has done.
#[derive(Clone, Debug, Default, serde::Serialize)]
#[non_exhaustive]
pub struct Annotated {
    /// The games that were annotated.
    pub games: u64,
    /// Those that could not be read, and were copied as they are.
    pub bad_games: u64,
    /// The moves that deserve `??`.
    pub blunders: u64,
    /// Those that deserve `?`.
    pub mistakes: u64,
    /// Those that deserve `?!`.
    pub inaccuracies: u64,
    /// The first 2,000 players, each over all of his games.
    pub players: Vec<PlayerSummary>,
}

impl Annotation {
    /// Every game of a file, each for this long.
    pub fn new(games: impl Into<PathBuf>, engine: EngineSetup, time: Duration) -> Annotation {
        Annotation { games: games.into(), engine, time }
    }

    /// Writes all of the input, with an `[%eval]` after each move, and a mark and a better line for
    /// each poor one. `out` may be the input itself.
    ///
    /// # Errors
    ///
    /// `Input`, if the file cannot be read or holds no game, or `out` is another kind of file.
    /// `Engine`, if the engine dies, hangs or talks nonsense.
    pub fn write(&self, out: impl AsRef<Path>, options: &Options) -> Result<Annotated> {
        let out = out.as_ref();
        let is_in_place =
            is_same_file(&self.games, out) && out.extension().is_some_and(|it| it == "pgn");
        let mut file = if is_in_place {
            OutputFile::create(out, &save::OWN_GAMES, Replace::Anything)?
        } else {
            let source = self.games.canonicalize().unwrap_or_else(|_| self.games.clone());
            OutputFile::create(out, &save::copy_of(&source.to_string_lossy()), options.replace)?
        };
        let done = options.run(|context| self.annotate_into(context, &mut file))?;
        if done.games == 0 {
            return Err(Error::input(format!("{} holds no sound game", self.games.display())));
        }
        file.commit().map(|()| done)
    }

    fn annotate_into(&self, context: &Context, file: &mut OutputFile) -> Result<Annotated> {
        let budget = &context.budget;
        let name = self.games.display();
        let mut splitter = Splitter::new(input::open_text(&self.games, budget.memory())?.reader);
        let allowance = Allowance { memory: budget.memory(), threads: budget.threads() };
        let engine = Engine::start(context, &self.engine, Some(allowance))?;
        let mut annotator = Annotator {
            context,
            engine,
            time: self.time,
            done: Annotated::default(),
            players: Vec::new(),
        };
        let castling = self.engine.castling;
        let filter = GameFilter::all(castling);
        let mut batch = GameBatch::default();
        let failed = |cause| Error::reading_input(&self.games, cause);
        while splitter.next_batch(&mut batch).map_err(failed)? {
            for found in &batch.games {
                let place = format!("{name}:{}", found.line);
                if let Some(skip) =
                    found.fault.as_ref().filter(|it| it.reason == SkipReason::TooLong)
                {
                    return Err(Error::input(skip.detail.after(&place)));
                }
                file.write(&rewrite(&batch, found, &filter, &mut |game| match game {
                    Ok((game, source)) => {
                        game.warnings.iter().for_each(|it| context.warn(it.after(&place)));
                        annotator.annotate(&Scoresheet::of_game(game, castling)?, &source).map(Some)
                    }
                    Err(fault) => {
                        annotator.done.bad_games += 1;
                        context.warn(fault.after(format_args!("{place}: game copied as it is")));
                        Ok(None)
                    }
                })?)?;
            }
        }
        if splitter.is_cut_short() {
            return Err(Error::input(format!("{name} is cut short")));
        }
        let players = annotator.players.iter().filter_map(|(name, losses)| losses.of_player(name));
        Ok(Annotated { players: players.collect(), ..annotator.done })
    }
}

struct Annotator<'a> {
    context: &'a Context,
    engine: Engine,
    time: Duration,
    done: Annotated,
    players: Vec<(String, Losses)>,
}

/// The engine's line, with the score at its end.
fn better_line(game: &Scoresheet, ply: usize, best: &Evaluation) -> Result<Vec<String>> {
    let line = &best.line[..best.line.len().min(MAX_VARIATION_PLIES)];
    let mut position = game.position(ply);
    let mut score = best.score;
    for &mv in line {
        position = position.play(mv)?;
        score = match score {
            Score::Mate(moves @ 1..) => Score::Mate(1 - moves),
            other => -other,
        };
    }
    let at_end = Evaluation { depth: best.depth, score, line: Vec::new() };
    let mut words = game.numbered_san(ply, line)?;
    words.push(format!("{{[%eval {}]}}", eval_text(&position, &at_end)));
    Ok(words)
}

/// Puts `new` in place of the text from `start` to the next `end`.
fn renew(text: &mut Vec<u8>, start: &str, end: u8, new: &str) {
    if let Some(at) = memchr::memmem::find(text, start.as_bytes())
        && let Some(len) = memchr::memchr(end, &text[at..])
    {
        text.splice(at..=at + len, new.bytes());
    }
}

impl Annotator<'_> {
    /// The evaluation at each ply, where the engine gives one.
    fn evaluate(&mut self, game: &Scoresheet) -> Result<Vec<Option<Evaluation>>> {
        let positions = game.plies() + 1;
        let request = Request { time: self.time / positions as u32, lines: 1, limits: "" };
        let progress = &self.context.progress;
        progress.begin(format!("game {}", self.done.games + 1), positions as f64, "positions");
        progress.phase("annotate", 0.0);
        self.engine.send("ucinewgame");
        let mut evaluations = vec![None; positions];
        for ply in (0..positions).rev() {
            let drawn = Evaluation { depth: 0, score: Score::Centipawns(0), line: Vec::new() };
            evaluations[ply] = Evaluation::of_ended(&game.position(ply))
                .or(game.may_claim_draw(ply).then_some(drawn));
            if evaluations[ply].is_none() {
                let search =
                    EngineSearch::start(self.context, &mut self.engine, game, ply, request)?;
                evaluations[ply] =
                    search.finish(self.context, &mut self.engine)?.lines().first().cloned();
            }
            progress.advance(1.0 / positions as f64);
        }
        Ok(evaluations)
    }

    fn annotate(&mut self, game: &Scoresheet, source: &GameSource) -> Result<Vec<u8>> {
        let evaluations = self.evaluate(game)?;
        let mut notes = vec![Note::default()];
        let mut losses = [Losses::default(); 2];
        for (ply, (mv, around)) in game.moves().into_iter().zip(evaluations.windows(2)).enumerate()
        {
            let evaluation =
                around[1].as_ref().map(|after| eval_text(&game.position(ply + 1), after));
            let mut note = Note { evaluation, ..Note::default() };
            if let [Some(before), Some(after)] = around {
                let has_better = before.line.first().is_some_and(|&best| best != mv);
                let loss = if has_better {
                    Loss::between(before.score, after.score)
                } else {
                    Loss::default()
                };
                losses[game.position(ply).turn as usize].add(loss);
                if let Some(mark) = MARKS.iter().position(|&(_, it)| loss.share_of_point >= it) {
                    let Annotated { blunders, mistakes, inaccuracies, .. } = &mut self.done;
                    *[blunders, mistakes, inaccuracies][mark] += 1;
                    note.glyph = Some(MARKS[mark].0);
                    note.add_variation(better_line(game, ply, before)?, source);
                }
            }
            notes.push(note);
        }
        self.done.games += 1;
        self.count_players(game, losses);
        Ok(self.with_summary(game, source, notes, losses))
    }

    fn count_players(&mut self, game: &Scoresheet, losses: [Losses; 2]) {
        for (color, losses) in Color::BOTH.map(|it| it.to_string()).iter().zip(losses) {
            let name = game.tag(color).filter(|name| !["", "?"].contains(name)).unwrap_or(color);
            let name: String = name.chars().take(MAX_NAME_CHARS).collect();
            match self.players.iter().position(|(known, _)| *known == name) {
                Some(place) => self.players[place].1.absorb(losses),
                None if self.players.len() < MAX_PLAYERS => self.players.push((name, losses)),
                None => self.context.warn(format!("{name} is summed up only in the game itself")),
            }
        }
    }

    /// The game with its notes, and with a tag and a first comment that say who judged it, and how.
    fn with_summary(
        &self,
        game: &Scoresheet,
        source: &GameSource,
        mut notes: Vec<Note>,
        losses: [Losses; 2],
    ) -> Vec<u8> {
        let is_syntax = |c: char| c.is_control() || "{}[]\"\\".contains(c);
        let engine = self.engine.name().replace(is_syntax, " ");
        let judge = format!("{engine} in {} s", self.time.as_secs_f64());
        let tag = format!("{TAG_START}{judge}\"]");
        let mut comment = format!("{COMMENT_START}{judge}.");
        for (color, losses) in Color::BOTH.into_iter().zip(losses) {
            comment.extend(losses.of_player(&color.to_string()).map(|it| format!("\n{it}.")));
        }
        comment.push('}');

        let mut tags = software_tag(game);
        if game.tag("Annotator").is_none() {
            tags = format!("{tags}\n{tag}").trim_start().into();
        }
        if memchr::memmem::find(&source.text, COMMENT_START.as_bytes()).is_none() {
            notes[0].words.push(comment.clone());
        }
        let mut text = source.annotated(&tags, &notes);
        renew(&mut text, TAG_START, b']', &tag);
        renew(&mut text, COMMENT_START, b'}', &comment);
        text
    }
}
