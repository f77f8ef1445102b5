//! Shared analysis with another engine: one process, and so one hash table, in alternating slices.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base::error::Result;
use base::fs::output::Replace;
use base::options::Options;
use base::runtime::{Context, lock};
use chess::{Move, Position};
use formats::scoresheet::Scoresheet;
use formats::uci::client::{Allowance, Engine};
use formats::uci::search::{EngineSearch, Request};
use formats::uci::{EngineSetup, Evaluation};

use super::save::{self, AnalysedGame};

const FIRST_SLICE: Duration = Duration::from_millis(50);
/// An engine starts each search from depth 1, so slices must grow for it to get deeper.
const GROWTH: f64 = 1.3;
const MAX_SLICE: Duration = Duration::from_secs(30);
/// No search is shorter. An engine that is done at once also waits this long for its next.
const MIN_SEARCH: Duration = Duration::from_millis(5);

/// Whose turn it is to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Searcher {
    /// The one that stays on the position in question.
    Anchor,
    /// The one that walks back from the cursor.
    Scout,
}

/// What is known of one position.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Pane {
    /// The deepest result so far.
    pub evaluation: Option<Evaluation>,
    /// The best lines of that iteration, if several are asked for. The first is `evaluation`.
    pub lines: Vec<Evaluation>,
    /// The best move. An engine may give one without a score.
    pub best: Option<Move>,
    /// The nodes that have been searched from it.
    pub nodes: u64,
    /// The nodes of all searches together, when its best move last changed.
    pub settled_at: u64,
}

struct Running {
    search: EngineSearch,
    /// `None` once the user has moved on.
    ply: Option<usize>,
    position: Position,
    started: Instant,
    /// Its nodes that are in the totals.
    counted: u64,
}

/// An engine that analyses a game for as long as [`EngineAnalysis::work`] is called.
pub struct EngineAnalysis {
    context: Context,
    engine: Engine,
    game: Scoresheet,
    /// The game, or a side line that leaves it.
    line: Scoresheet,
    /// Every side line that has been played, but for those that another goes on from.
    side_lines: Vec<Scoresheet>,
    /// The game's text in its own file, as it was read or last saved there.
    text_in_file: Mutex<Vec<u8>>,
    replace: Replace,
    /// The best lines that each pane shows; 1 unless it is changed.
    pub lines: usize,
    anchor: usize,
    cursor: usize,
    /// The one move that the anchor looks at, and the position that it is made in.
    candidate: Option<(Position, Move)>,
    panes: HashMap<Position, Pane>,
    total_nodes: u64,
    /// The first slice after the anchor or the cursor has moved; 50 ms unless it is changed.
    pub first_slice: Duration,
    /// The rounds that have ended since then.
    rounds: u32,
    /// The searches that are left of this round, last first: a ply and its time.
    agenda: Vec<(usize, Duration)>,
    running: Option<Running>,
}

impl EngineAnalysis {
    /// Starts the engine, with `Hash` and `Threads` as `options` allow. The anchor and the cursor
    /// are both at a ply of the game.
    ///
    /// # Errors
    ///
    /// `Input`, if the engine cannot be started or lacks an option. `Engine`, if the engine dies,
    /// hangs or talks nonsense.
    pub fn start(
        setup: &EngineSetup,
        game: Scoresheet,
        ply: usize,
        options: &Options,
    ) -> Result<EngineAnalysis> {
        let context = options.context()?;
        let allowance =
            Allowance { memory: context.budget.memory(), threads: context.budget.threads() };
        let mut engine = Engine::start(&context, setup, Some(allowance))?;
        let ply = ply.min(game.plies());
        engine.set_position(&context, &game, ply)?;
        Ok(EngineAnalysis {
            context,
            engine,
            line: game.clone(),
            side_lines: Vec::new(),
            text_in_file: game.source().map(|(_, it)| it.text.clone()).unwrap_or_default().into(),
            replace: options.replace,
            lines: 1,
            game,
            anchor: ply,
            cursor: ply,
            candidate: None,
            panes: HashMap::new(),
            total_nodes: 0,
            first_slice: FIRST_SLICE,
            rounds: 0,
            agenda: Vec::new(),
            running: None,
        })
    }

    /// The game, or the side line that is being looked at.
    pub fn line(&self) -> &Scoresheet {
        &self.line
    }

    /// The ply at which that line leaves the game, if it does.
    pub fn branch(&self) -> Option<usize> {
        let played = self.game.raw_moves(usize::MAX);
        let moves = self.line.raw_moves(usize::MAX);
        (0..moves.len()).find(|&ply| played.get(ply) != Some(&moves[ply]))
    }

    /// Where the anchor is, or the cursor.
    pub fn ply(&self, searcher: Searcher) -> usize {
        if searcher == Searcher::Anchor { self.anchor } else { self.cursor }
    }

    /// What is known of the position at a ply of the line.
    pub fn pane(&self, ply: usize) -> Pane {
        let position = self.line.position(ply);
        let mut pane = self.panes.get(&position).cloned().unwrap_or_default();
        pane.evaluation = pane.evaluation.or_else(|| Evaluation::of_ended(&position));
        pane
    }

    /// Who is searching now, and at which ply.
    pub fn searching(&self) -> Option<(Searcher, usize)> {
        let ply = self.running.as_ref()?.ply?;
        Some((if ply == self.anchor { Searcher::Anchor } else { Searcher::Scout }, ply))
    }

    /// The nodes of all searches together.
    pub fn total_nodes(&self) -> u64 {
        self.total_nodes
    }

    /// The turns that both searches have had, since the anchor or the cursor last moved.
    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    /// Puts the cursor at a ply of the line. The anchor comes along if it is passed. Going back
    /// to the game ends a side line.
    pub fn move_cursor(&mut self, ply: usize) {
        self.cursor = ply.min(self.line.plies());
        self.anchor = self.anchor.min(self.cursor);
        if self.branch().is_some_and(|branch| self.cursor <= branch) {
            self.line = self.game.clone();
        }
        self.start_over();
    }

    /// Brings the anchor to the cursor.
    pub fn move_anchor(&mut self) {
        self.anchor = self.cursor;
        self.start_over();
    }

    /// Plays moves from the cursor, which follows them. If they are not the game's, they make a
    /// side line. An illegal move is an error, and changes nothing.
    ///
    /// # Errors
    ///
    /// `Input`, if a move is not legal.
    pub fn play(&mut self, moves: &[Move]) -> Result<()> {
        let mut line = self.line.up_to(self.cursor);
        moves.iter().try_for_each(|&mv| line.push(mv))?;
        self.cursor = line.plies();
        if self.line.raw_moves(self.cursor) != line.raw_moves(self.cursor) {
            let starts = |long: &Scoresheet, short: &Scoresheet| {
                long.raw_moves(short.plies()) == short.raw_moves(usize::MAX)
            };
            if !self.side_lines.iter().any(|known| starts(known, &line)) {
                self.side_lines.retain(|known| !starts(&line, known));
                self.side_lines.push(line.clone());
            }
            self.line = line;
        }
        self.start_over();
        Ok(())
    }

    /// Locks the anchor on one move, for as long as it stays where it is. `None` frees it.
    ///
    /// # Errors
    ///
    /// `Input`, if the move is not legal at the anchor.
    pub fn lock(&mut self, mv: Option<Move>) -> Result<()> {
        let position = self.line.position(self.anchor);
        mv.map(|mv| position.play(mv)).transpose()?;
        self.candidate = mv.map(|mv| (position, mv));
        self.panes.remove(&position);
        self.start_over();
        Ok(())
    }

    /// The move that the anchor is locked on.
    pub fn locked(&self) -> Option<Move> {
        self.candidate.map(|(_, mv)| mv)
    }

    fn start_over(&mut self) {
        // What is known of one move is not known of its position.
        let anchor = self.line.position(self.anchor);
        if let Some((left, _)) = self.candidate.take_if(|(position, _)| *position != anchor) {
            self.panes.remove(&left);
        }
        self.rounds = 0;
        self.agenda.clear();
        if let Some(running) = &mut self.running {
            running.search.stop(&mut self.engine);
            running.ply = None;
        }
    }

    /// Lets the engine work for a while. A search that is under way goes on after that.
    ///
    /// # Errors
    ///
    /// `Engine`, if the engine dies, hangs or talks nonsense.
    pub fn work(&mut self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()) {
            self.step(left.min(4 * MIN_SEARCH), MAX_SLICE)?;
        }
        Ok(())
    }

    /// Lets the engine work for this long, with its slices fitted to the time. Both searches have
    /// a result by then.
    ///
    /// # Errors
    ///
    /// `Engine`, if the engine dies, hangs or talks nonsense.
    pub fn finish_within(&mut self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < time || self.rounds == 0 {
            self.step(4 * MIN_SEARCH, time.saturating_sub(start.elapsed()) / 2)?;
        }
        Ok(())
    }

    /// Plans one round. Half of the scout's slice goes to the cursor, and the rest to the way back.
    fn plan_round(&mut self, max_slice: Duration) {
        let slice = self.first_slice.as_secs_f64() * GROWTH.powi(self.rounds.min(100) as i32);
        let slice = Duration::from_secs_f64(slice.min(max_slice.as_secs_f64()));
        self.agenda.push((self.anchor, slice));
        let between = self.anchor + 1..self.cursor;
        let steps =
            between.len().min((slice / 2).div_duration_f64(MIN_SEARCH).ceil().max(1.0) as usize);
        // If there is no time for every ply, the steps are spread evenly.
        for step in 0..steps {
            self.agenda
                .push((between.start + step * between.len() / steps, slice / 2 / steps as u32));
        }
        if self.cursor > self.anchor {
            self.agenda.push((self.cursor, if steps == 0 { slice } else { slice / 2 }));
        }
    }

    fn step(&mut self, wait: Duration, max_slice: Duration) -> Result<()> {
        self.context.check()?;
        let Some(running) = &mut self.running else { return self.start_search(max_slice) };
        running.search.listen(&mut self.engine, wait)?;
        let pane = self.panes.entry(running.position).or_default();
        let nodes =
            running.search.nodes - std::mem::replace(&mut running.counted, running.search.nodes);
        pane.nodes = pane.nodes.saturating_add(nodes);
        self.total_nodes = self.total_nodes.saturating_add(nodes);
        // An engine that changes its mind as it is stopped leaves one line, of a broken iteration.
        let is_whole = running.search.lines().len() >= pane.lines.len().min(self.lines);
        // A search from before the user moved on may be for another lock.
        if let Some(latest) = running.search.lines().first().filter(|_| running.ply.is_some())
            && is_whole
            && pane.evaluation.as_ref().is_none_or(|kept| latest.depth >= kept.depth)
        {
            if pane.evaluation.as_ref().is_none_or(|kept| kept.line[0] != latest.line[0]) {
                pane.settled_at = self.total_nodes;
            }
            pane.evaluation = Some(latest.clone());
            pane.lines = running.search.lines().to_vec();
            pane.best = Some(latest.line[0]);
        }
        if let Some(best) = running.search.best() {
            pane.best = pane.best.or(running.ply.and(Some(best)));
            std::thread::sleep(MIN_SEARCH.saturating_sub(running.started.elapsed()));
            self.rounds += u32::from(running.ply == Some(self.anchor));
            self.running = None;
        }
        Ok(())
    }

    fn start_search(&mut self, max_slice: Duration) -> Result<()> {
        if self.agenda.is_empty() {
            self.plan_round(max_slice);
        }
        let Some((ply, time)) = self.agenda.pop() else { return Ok(()) };
        let position = self.line.position(ply);
        // A scout that comes back to the position of a locked anchor would write in its pane.
        let is_taken = ply != self.anchor && self.candidate.is_some_and(|(at, _)| at == position);
        if position.count_moves() == 0 || is_taken {
            self.rounds = self.rounds.saturating_add(u32::from(ply == self.anchor));
            std::thread::sleep(MIN_SEARCH);
            return Ok(());
        }
        let mut request = Request { time: time.max(MIN_SEARCH), lines: self.lines, limits: "" };
        let only = self.locked().filter(|_| ply == self.anchor);
        let only = only.map(|mv| format!("searchmoves {}", mv.uci(self.engine.mode)));
        if let Some(limits) = &only {
            request = Request { lines: 1, limits, ..request };
        }
        let search =
            EngineSearch::start(&self.context, &mut self.engine, &self.line, ply, request)?;
        self.running =
            Some(Running { search, ply: Some(ply), position, started: Instant::now(), counted: 0 });
        Ok(())
    }

    /// Fails if [`EngineAnalysis::save`] could not write there. It is for before a long analysis.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file.
    pub fn check_path(&self, file: impl AsRef<Path>) -> Result<()> {
        save::check(&self.game, &lock(&self.text_in_file), file.as_ref(), self.replace)
    }

    /// Writes the game as PGN, with all that it had, each score as an `[%eval]` comment, and the
    /// side lines. In the game's own file, the other games stay.
    ///
    /// # Errors
    ///
    /// `Input`, if the folder is missing, or the name is that of another kind of file. `Space` or
    /// `Io`, if writing fails.
    pub fn save(&self, file: impl AsRef<Path>) -> Result<()> {
        let evaluation = &|position: &Position| self.panes.get(position)?.evaluation.clone();
        let game = AnalysedGame { game: &self.game, side_lines: &self.side_lines, evaluation };
        game.save(&mut lock(&self.text_in_file), file.as_ref(), self.replace)
    }
}
