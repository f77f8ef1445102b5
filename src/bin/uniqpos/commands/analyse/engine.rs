//! `uniqpos analyse --engine`: for a time, or steered by lines of commands.

use std::io::IsTerminal;

use serde_json::{Value, json};
use uniqpos::analysis::{EngineAnalysis, Searcher};
use uniqpos::uci::{EngineSetup, Evaluation, Score};
use uniqpos::{Castling, Result, Scoresheet};

use super::args::AnalyseArgs;
use super::console::{converse, has_screen};
use super::steered::Steered;
use super::steering::Steering;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output::joined;
use crate::ui::verdict::in_uci;

fn line_json(evaluation: Option<&Evaluation>, castling: Castling) -> Value {
    let pv = evaluation.map(|it| in_uci(&it.line, castling)).unwrap_or_default();
    let score = match evaluation.map(|it| it.score) {
        Some(Score::Centipawns(value)) => json!({"score_cp": value}),
        Some(Score::Mate(moves)) => json!({"mate": moves}),
        None => Value::Null,
    };
    joined([json!({"best": pv.first()}), score, json!({"pv": pv})])
}

fn pane_json(analysis: &EngineAnalysis, searcher: Searcher, castling: Castling) -> Value {
    let ply = analysis.ply(searcher);
    let pane = analysis.pane(ply);
    let evaluation = pane.evaluation.as_ref();
    let lines: Value = pane.lines.iter().map(|line| line_json(Some(line), castling)).collect();
    let own = json!({
        "fen": analysis.line().fen(ply),
        "best": pane.best.map(|mv| mv.uci(castling)),
        "depth": evaluation.map_or(0, |it| it.depth),
        "nodes": pane.nodes,
        "settled_at": pane.settled_at,
        "lines": lines,
    });
    joined([line_json(evaluation, castling), own])
}

pub fn run(
    session: &Session,
    args: &AnalyseArgs,
    mut setup: EngineSetup,
    game: Scoresheet,
    anchor: usize,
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

    let [anchor, scout] =
        [Searcher::Anchor, Searcher::Scout].map(|it| pane_json(&analysis, it, session.castling()));
    let json = json!({"anchor": anchor, "scout": scout, "total_nodes": analysis.total_nodes()});
    session.print(&json, || text)?;
    Ok(Outcome::Done)
}
