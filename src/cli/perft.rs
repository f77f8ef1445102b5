//! `uniqpos perft`

use std::time::Instant;

use clap::Args;
use serde_json::{Map, Value, json};

use super::session::Session;
use super::{Outcome, args, output};
use crate::enumerate::Goal;
use crate::enumerate::plan::PlanHints;
use crate::chess::Position;
use crate::error::{Error, ErrorKind, Result};
use crate::verify::published::Published;
use crate::perft::ledger::{CountResult, Ledger};
use crate::perft::plan::CountSpec;
use crate::verify::recheck::recheck;
use crate::perft::stored::Count;
use crate::perft::{self, COLUMNS, Measure, Tally};
use crate::runtime::{add, units};
use crate::store::Store;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos perft --depth 9                      from nothing; leaves nothing behind
  uniqpos perft --from-ply 8 --depth 3         perft(11), resumable, from the store
  uniqpos perft --from-ply 8 --depth 3 --recheck 1%
  uniqpos perft --depth 4 --divide --moves \"e2e4 e7e5\"")]
pub struct PerftArgs {
    /// Plies to count, from the root or from --from-ply
    #[arg(long, value_name = "D", value_parser = args::plies())]
    depth: u32,
    /// Count perft(P + D) from this ply of the store, first building what is missing
    #[arg(long, value_name = "P", value_parser = args::plies())]
    from_ply: Option<u32>,
    /// Give the count after each first move
    #[arg(long, conflicts_with = "from_ply")]
    divide: bool,
    /// Also count captures, checks, mates and so on at the last ply
    #[arg(long)]
    breakdown: bool,
    /// Recount this share of the units (0.01 or 1%) by an independent route
    #[arg(long, value_name = "SHARE", requires = "from_ply", value_parser = args::share)]
    recheck: Option<f64>,
    /// Picks the units to recheck [default: random]
    #[arg(long, requires = "recheck")]
    seed: Option<u64>,
    /// Count everything again, and compare with any earlier result
    #[arg(long, requires = "from_ply")]
    fresh: bool,
    /// Count each shard on its own: no spill, but slower at depth 3 and more
    #[arg(long, requires = "from_ply")]
    standalone: bool,
}

pub fn measure(breakdown: bool) -> Measure {
    if breakdown { Measure::Breakdown } else { Measure::Nodes }
}

/// A count, ready to print.
pub struct Answer {
    root: Option<Position>,
    depth: u32,
    measure: Measure,
    tally: Tally,
    divide: Option<Vec<(String, u128)>>,
    pub extra: Value,
}

pub fn run(session: &Session, args: &PerftArgs) -> Result<Outcome> {
    let start = Instant::now();
    let mut agrees = true;
    let answer = if let Some(from_ply) = args.from_ply {
        let question = CountSpec {
            from_ply,
            depth: args.depth,
            measure: measure(args.breakdown),
            standalone: args.standalone,
        };
        let (store, mut found) = from_store(session, question.checked()?, args.fresh)?;
        if let Some(share) = args.recheck {
            agrees = check_again(session, &store, question, share, args.seed, &mut found)?;
        }
        found
    } else {
        from_nothing(session, args)?
    };
    let outcome = answer.print(session)?;
    let seconds = start.elapsed().as_secs_f64();
    let rate = match answer.extra["cached"] == true {
        true => String::new(),
        false => format!(", {} nodes/s", units::roughly(answer.tally.nodes() as f64 / seconds)),
    };
    session.inform(&format!("{}{rate} ({})", units::duration(seconds), session.context.cpu.name()));
    Ok(if agrees { outcome } else { Outcome::Negative })
}

fn from_nothing(session: &Session, args: &PerftArgs) -> Result<Answer> {
    let (root, depth, measure) = (session.position()?, args.depth, measure(args.breakdown));
    let (mut tally, mut divide) = (Tally::default(), args.divide.then(Vec::new));
    if let Some(lines) = divide.as_mut().filter(|_| depth > 0) {
        let mut nodes = 0;
        for (mv, count) in perft::divide(&session.context, &root, depth, &session.disk)? {
            add(&mut nodes, count)?;
            lines.push((root.uci(mv, session.castling()), count));
        }
        lines.sort();
        tally = Tally::of_nodes(nodes);
    }
    if !args.divide || args.breakdown || depth == 0 {
        tally = perft::perft(&session.context, &root, depth, measure, &session.disk)?;
    }
    Ok(Answer { root: Some(root), depth, measure, tally, divide, extra: json!({}) })
}

fn from_store(session: &Session, question: CountSpec, fresh: bool) -> Result<(Store, Answer)> {
    let (context, root) = (&session.context, session.root()?);
    if let Some(store) = Store::find(&session.common.dir)?.filter(|_| !fresh) {
        root.as_ref().map_or(Ok(()), |root| store.expect_root(root))?;
        if let Some(finished) = Ledger::new(&store, question).result()? {
            session.say("This count was finished earlier; --fresh counts it again.");
            return Ok((store, Answer::of(&finished, true)));
        }
    }
    session.write(root.as_ref(), |writer| {
        let ply = Goal { ply: question.from_ply, ..Goal::default() }.reach(context, writer)?;
        let finished =
            Count::open(context, writer, &ply, question, PlanHints::default(), fresh)?.run()?;
        Ok((writer.store.clone(), Answer::of(&finished, false)))
    })
}

fn check_again(
    session: &Session,
    store: &Store,
    question: CountSpec,
    share: f64,
    seed: Option<u64>,
    answer: &mut Answer,
) -> Result<bool> {
    let (ply, ledger) = (store.stored_ply(question.from_ply)?, Ledger::new(store, question));
    let plan = ledger.plan()?.ok_or_else(|| {
        let path = ledger.plan_path();
        let cause =
            "is missing, or no longer fits the stored ply, so its units cannot be rechecked";
        Error::new(
            ErrorKind::Damaged,
            format!("{} {cause}; count again with --fresh", path.display()),
        )
    })?;
    let adds_up = ledger.sum(&plan)? == answer.tally;
    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    let found = recheck(&session.context, &ply, &ledger, &plan, share, seed)?;
    let agrees = adds_up && found.disagreeing.is_empty();
    let verdict = match agrees {
        true => "all agree".into(),
        false => format!(
            "units {:?} DISAGREE, or do not sum to the result; do not publish it",
            found.disagreeing
        ),
    };
    session.say(&format!(
        "Rechecked {} of {} units (seed {seed}): {verdict}.",
        found.units,
        plan.units()
    ));
    answer.extra["recheck"] = json!({"ok": agrees, "units": found.units, "seed": seed.to_string(), "disagreeing": found.disagreeing});
    Ok(agrees)
}

impl Answer {
    pub fn of(finished: &CountResult, cached: bool) -> Answer {
        let CountSpec { from_ply, depth, measure, .. } = finished.question;
        let extra = json!({"from_ply": from_ply, "units": finished.units, "cached": cached});
        Answer {
            root: finished.root.position(),
            depth: from_ply + depth,
            measure,
            tally: finished.tally,
            divide: None,
            extra,
        }
    }

    pub fn print(&self, session: &Session) -> Result<Outcome> {
        let nodes = self.tally.nodes();
        let columns =
            || COLUMNS.iter().zip(self.tally.0).skip(1).map(|(&name, count)| (name, count.0));
        let strings = |pairs: &mut dyn Iterator<Item = (&str, u128)>| {
            Value::Object(
                pairs
                    .map(|(key, count)| (key.into(), count.to_string().into()))
                    .collect::<Map<_, _>>(),
            )
        };
        let mut json = json!({"depth": self.depth, "nodes": nodes.to_string()});
        let mut text = format!("perft({}) = {nodes}\n", self.depth);
        output::extend(&mut json, &self.extra);
        if let Some(lines) = &self.divide {
            json["divide"] = strings(&mut lines.iter().map(|(uci, count)| (uci.as_str(), *count)));
            text = divide_text(lines, nodes);
        }
        if self.measure == Measure::Breakdown {
            json["breakdown"] = strings(&mut columns());
            let rows =
                columns().map(|(name, count)| vec![name.replace('_', " "), units::grouped(count)]);
            text += &output::table(&["<last move", "count"], rows);
        }
        session.print(json, || text)?;
        let wrong =
            Published::from(self.root, self.depth).paths.filter(|&published| published != nodes);
        if let Some(published) = wrong {
            session.say(&format!("error: the published count is {published}"));
        }
        Ok(Outcome::done_if(wrong.is_none()))
    }
}

/// Stockfish's form, which perft tools parse.
pub fn divide_text(lines: &[(String, u128)], nodes: u128) -> String {
    let lines: String = lines.iter().map(|(uci, count)| format!("{uci}: {count}\n")).collect();
    format!("{lines}\nNodes searched: {nodes}\n")
}
