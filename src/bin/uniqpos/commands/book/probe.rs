//! `uniqpos book probe`

use std::path::Path;

use clap::{Args, ValueEnum};
use serde_json::json;
use uniqpos::book::{self, BookMove, BookPosition, MoveFilter, Pick, Standing};
use uniqpos::units::grouped;
use uniqpos::{Position, Result};

use super::args::FilterArgs;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::output::{self, joined, number};

#[derive(Args)]
pub struct PickArgs {
    /// How to choose a book move
    #[arg(long, value_enum, default_value = "safe", requires = "book")]
    pick: PickArg,
    /// For --pick random [default: random]
    #[arg(long, requires = "book")]
    seed: Option<u64>,
    #[command(flatten)]
    filter: FilterArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum PickArg {
    /// The highest score
    Best,
    /// The highest lower bound of the score, at 95% confidence
    Safe,
    /// The most games
    Popular,
    /// At random, in proportion to games
    Random,
}

impl PickArgs {
    pub fn pick(&self) -> Pick {
        match self.pick {
            PickArg::Best => Pick::Best,
            PickArg::Safe => Pick::Safe,
            PickArg::Popular => Pick::Popular,
            PickArg::Random => {
                Pick::Random { seed: self.seed.unwrap_or_else(|| fastrand::u64(..)) }
            }
        }
    }

    pub fn has_filter(&self) -> bool {
        let filter = self.filter.filter();
        filter.min_games > 1 || filter.min_score > 0.0
    }

    pub fn filter_for(&self, book: &Path) -> Result<MoveFilter> {
        if self.seed.is_some() && !matches!(self.pick, PickArg::Random) {
            return Err(bad_usage("--seed is for --pick random"));
        }
        if book::is_polyglot(book) && self.has_filter() {
            return Err(bad_usage(
                "a Polyglot book has weights, not games or scores; set --min-games and --min-score when building it",
            ));
        }
        Ok(self.filter.filter())
    }
}

pub fn run(session: &Session, book: &Path, args: &PickArgs) -> Result<Outcome> {
    let filter = args.filter_for(book)?;
    let at = BookPosition::from(&session.game()?);
    let position = at.position();
    let castling = session.castling();
    let moves = book::probe(book, &at, castling, &session.options)?;
    let choice = args.pick().choose(&moves, position.turn(), &filter);

    let mut listed = Vec::new();
    let mut rows = Vec::new();
    let total_weight = moves.iter().map(|found| found.weight).sum();
    for found in &moves {
        let BookMove { mv, results, weight, standing, .. } = *found;
        rows.push(row(position, found, total_weight)?);
        let always = json!({
            "uci": mv.uci(castling),
            "san": position.san(mv)?,
            "white": results.map(|it| it.white),
            "draws": results.map(|it| it.draws),
            "black": results.map(|it| it.black),
            "unfinished": results.map(|it| it.unfinished),
            "engine": results.is_some_and(|it| it.by_engine),
            "played": standing == Standing::Played,
            "transposes": standing != Standing::Played,
            "passed": standing == Standing::Passed,
        });
        let turn = position.turn();
        let merit = match results {
            Some(it) => json!({"score": it.score(turn), "lower_bound": it.lower_bound(turn)}),
            None => json!({"weight": number(weight)}),
        };
        listed.push(joined([always, merit]));
    }
    let json = json!({"moves": listed, "choice": choice.map(|mv| mv.uci(castling))});
    let table = if book::is_polyglot(book) {
        output::table(&["<move", "weight", "share"], rows.into_iter())
    } else {
        output::table(
            &["<move", "games", "wins", "draws", "losses", "score", "lower bound", "<"],
            rows.into_iter(),
        )
    };
    let text = match choice {
        Some(mv) => format!("{table}Choice: {}\n", position.san(mv)?),
        None if moves.is_empty() => "Out of book\n".into(),
        None => format!("{table}No move was played with enough games and score\n"),
    };
    session.print(&json, || text)?;
    Ok(Outcome::done_if(choice.is_some()))
}

/// Wins, losses and score are those of the side to move.
fn row(position: &Position, found: &BookMove, total_weight: u128) -> Result<Vec<String>> {
    let turn = position.turn();
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let count = found.results.map_or(found.weight, |results| results.games());
    let mut row = vec![position.san(found.mv)?, grouped(count)];
    match found.results {
        Some(results) => {
            row.extend([results.wins(turn), results.draws, results.wins(!turn)].map(grouped));
            let shares = [results.score(turn), results.lower_bound(turn)];
            row.extend(
                shares
                    .map(|share| if results.finished() > 0 { percent(share) } else { "-".into() }),
            );
            let remark = match found.standing {
                Standing::Transposes => "only transposes",
                Standing::Passed => "only transposes; passed by an audit",
                _ if results.by_engine => "the engine's move",
                _ => "",
            };
            row.push(remark.into());
        }
        None => row.push(percent(found.weight as f64 / total_weight.max(1) as f64)),
    }
    Ok(row)
}
