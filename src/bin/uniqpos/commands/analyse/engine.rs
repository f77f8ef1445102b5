//! `uniqpos analyse --engine`: for a time, or steered by lines of commands.

use std::io::IsTerminal;

use serde::Serialize;
use uniqpos::analysis::{EngineAnalysis, Searcher};
use uniqpos::uci::{EngineSetup, Evaluation, Score};
use uniqpos::{Castling, Result, Scoresheet};

use super::args::AnalyseArgs;
use super::console::{converse, has_screen};
use super::steered::Steered;
use super::steering::Steering;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::verdict::in_uci;

#[derive(Serialize)]
struct EngineAnalysisJson {
    anchor: PaneJson,
    scout: PaneJson,
    total_nodes: u64,
}

#[derive(Serialize)]
struct PaneJson {
    fen: String,
    #[serde(flatten)]
    first: LineJson,
    depth: u32,
    nodes: u64,
    settled_at: u64,
    lines: Vec<LineJson>,
}

#[derive(Serialize)]
struct LineJson {
    best: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score_cp: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mate: Option<i32>,
    pv: Vec<String>,
}

impl LineJson {
    fn new(evaluation: Option<&Evaluation>, castling: Castling) -> LineJson {
        let pv = evaluation.map(|it| in_uci(&it.line, castling)).unwrap_or_default();
        let (score_cp, mate) = match evaluation.map(|it| it.score) {
            Some(Score::Centipawns(value)) => (Some(value), None),
            Some(Score::Mate(moves)) => (None, Some(moves)),
            None => (None, None),
        };
        LineJson { best: pv.first().cloned(), score_cp, mate, pv }
    }
}

impl PaneJson {
    fn new(analysis: &EngineAnalysis, searcher: Searcher, castling: Castling) -> PaneJson {
        let ply = analysis.ply(searcher);
        let pane = analysis.pane(ply);
        let evaluation = pane.evaluation.as_ref();
        let best = pane.best.map(|mv| mv.uci(castling));
        PaneJson {
            fen: analysis.line().fen(ply),
            first: LineJson { best, ..LineJson::new(evaluation, castling) },
            depth: evaluation.map_or(0, |it| it.depth),
            nodes: pane.nodes,
            settled_at: pane.settled_at,
            lines: pane.lines.iter().map(|line| LineJson::new(Some(line), castling)).collect(),
        }
    }
}

pub fn run(
    session: &Session,
    args: &AnalyseArgs,
    mut setup: EngineSetup,
    (game, anchor): (Scoresheet, usize),
) -> Result<Outcome> {
    let is_typed = std::io::stdin().is_terminal();
    let converses = args.interactive
        || args.time.is_none() && (is_typed || args.line.is_none()) && !session.common.json;
    let line = game.position(anchor).parse_line(args.line.as_deref().unwrap_or_default())?;
    setup.shows_errors = !(converses && has_screen(session));
    let mut analysis = EngineAnalysis::start(&setup, game, anchor, &session.options)?;
    args.save.as_ref().map_or(Ok(()), |file| analysis.check_path(file))?;
    analysis.first_slice = args.slice.unwrap_or(analysis.first_slice);
    analysis.move_cursor(args.cursor.unwrap_or(anchor));
    analysis.play(&line)?;
    analysis.lines = args.lines.into();
    if let Some(text) = &args.lock {
        analysis.lock(Some(analysis.line().position(anchor).parse_move(text)?))?;
    }

    let mut steering = Steering { analysis: &mut analysis, file: args.save.clone() };
    if converses {
        converse(session, &mut steering, args.time)?;
    } else {
        steering.finish(args.time)?;
    }
    let text = steering.describe()?;
    args.save.as_ref().map_or(Ok(()), |file| analysis.save(file))?;

    let [anchor, scout] = [Searcher::Anchor, Searcher::Scout]
        .map(|it| PaneJson::new(&analysis, it, session.castling()));
    session.print(
        &EngineAnalysisJson { anchor, scout, total_nodes: analysis.total_nodes() },
        || text,
    )?;
    Ok(Outcome::Done)
}
