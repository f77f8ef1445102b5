//! `uniqpos perft`

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Args;
use serde_json::{Value, json};
use uniqpos::{
    Breakdown, Certificate, Count, Counted, Divide, Origin, Position, PositionFile, Published,
    Recheck, Remedy, Result, Store, units,
};

use crate::commands::stats;
use crate::flags;
use crate::flags::PartArgs;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::{self, Quoted, joined, present};
use crate::ui::{forecast, totals};
use uniqpos::cluster::Task;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos perft --depth 9                      from nothing; leaves nothing behind
  uniqpos perft --from-ply 8 --depth 3         perft(11), resumable, from the store
  uniqpos perft --from-ply 8 --depth 3 --recheck 1%
  uniqpos perft --from-ply 9 --depth 4 --part 0/16 --out part-0.json
  uniqpos perft --depth 4 --each fens.txt      a suite for your own positions
  uniqpos perft --depth 4 --divide --moves \"e2e4 e7e5\"")]
pub struct PerftArgs {
    /// Plies to count, from the root or from --from-ply
    #[arg(long, value_name = "D", value_parser = flags::plies())]
    depth: u32,
    /// Count perft(P + D) from this ply of the store, first building what is missing
    #[arg(long, value_name = "P", value_parser = flags::plies())]
    from_ply: Option<u32>,
    /// Give the count after each first move
    #[arg(long, conflicts_with_all = ["recheck", "standalone"])]
    divide: bool,
    /// Also count captures, checks, mates and so on at the last ply
    #[arg(long)]
    breakdown: bool,
    /// Recount this share of the units (0.01 or 1%) by an independent route
    #[arg(long, value_name = "SHARE", requires = "from_ply", value_parser = flags::share)]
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
    /// Write 4,096 subtotals that anyone can check, with `check` and `diff`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["divide", "breakdown"])]
    certificate: Option<PathBuf>,
    #[command(flatten)]
    part: PartArgs,
    /// Estimate disk and time, and write nothing
    #[arg(long, conflicts_with = "divide")]
    dry_run: bool,
    /// Count each position of this file at depths 1 to D, and print the lines of a suite
    #[arg(long, value_name = "FILE", conflicts_with_all = ["from_ply", "divide", "breakdown", "certificate", "part", "dry_run"])]
    pub each: Option<PathBuf>,
}

/// A count, ready to print.
pub struct CountReport {
    root: Option<Position>,
    /// Whether the store has given the root, which the user may not expect.
    is_root_implied: bool,
    depth: u32,
    nodes: u128,
    divide: Option<Divide>,
    breakdown: Option<Breakdown>,
    /// The keys of a count from a store.
    more: Value,
    is_cached: bool,
    /// False if a recheck has disagreed.
    is_confirmed: bool,
}

pub fn run(session: &Session, args: &PerftArgs) -> Result<Outcome> {
    if let Some(file) = &args.each {
        return each(session, file, args.depth);
    }
    if let Some(part) = args.part.part {
        return run_part(session, args, part);
    }
    if args.dry_run {
        return dry_run(session, args);
    }
    check_certificate(session, args.certificate.as_deref())?;
    let start = Instant::now();
    let report = match args.from_ply {
        Some(from_ply) => from_store(session, args, from_ply)?,
        None if session.has_all_starts() => from_all_starts(session, args)?,
        None => from_nothing(session, args)?,
    };
    let outcome = report.print(session)?;
    let seconds = start.elapsed().as_secs_f64();
    let mut timing = units::duration(seconds);
    if !report.is_cached {
        timing += &format!(", {} nodes/s", units::roughly(report.nodes as f64 / seconds));
    }
    session.inform(&format!("{timing} ({})", session.resources.cpu_path));
    Ok(outcome)
}

fn each(session: &Session, file: &Path, depth: u32) -> Result<Outcome> {
    if depth == 0 {
        return Err(bad_usage("--each needs a --depth of at least 1"));
    }
    let mut listing = Listing::begin(session, &json!({}), "counts", "")?;
    let mut shown = Instant::now();
    PositionFile::new(file, session.castling()).perft(
        depth,
        &session.options,
        |position, nodes| {
            let json =
                json!({"fen": Quoted(position), "nodes": Vec::from_iter(nodes.iter().map(Quoted))});
            listing.push(&json, || {
                let counts =
                    (1..).zip(nodes).map(|(depth, count): (u32, _)| format!(" ;D{depth} {count}"));
                format!("{position}{}\n", String::from_iter(counts))
            })?;
            if shown.elapsed().as_secs() > 0 {
                shown = Instant::now();
                listing.show()?;
            }
            session.check_reader()
        },
    )?;
    listing.end(&json!({}), "")?;
    Ok(Outcome::Done)
}

fn run_part(session: &Session, args: &PerftArgs, part: Task) -> Result<Outcome> {
    if args.recheck.is_some() || args.certificate.is_some() {
        return Err(bad_usage(
            "a part has no --recheck or --certificate; use `cluster sum --certificate`, and then `check`",
        ));
    }
    let count = args.count(args.from_ply.unwrap_or(0), args.depth, session.origin(None)?);
    let dir = &session.common.dir;
    if args.dry_run {
        let foresee = |options: &_| count.forecast_part(dir, part, options);
        return forecast::print(session, foresee).map(|()| Outcome::Done);
    }
    let out = args.part.out()?;
    let counted = count.run_part(dir, part, out, &session.options)?;
    totals::print_part(session, count.from_ply + count.depth, part, out, &counted)
}

/// The position that the flags name, or else the root of any store in `--dir`.
pub fn root_of(session: &Session) -> Result<Position> {
    if session.names_position() {
        return session.position();
    }
    match Store::open(&session.common.dir) {
        Ok(store) => store.root().ok_or_else(|| {
            bad_usage("the store has many roots; count from them with --from-ply 0, or pass --fen")
        }),
        Err(error) if error.message().remedy() == Some(Remedy::BuildStore) => Ok(Position::START),
        Err(error) => Err(error),
    }
}

fn from_all_starts(session: &Session, args: &PerftArgs) -> Result<CountReport> {
    let count = args.count(0, args.depth, session.origin(None)?);
    Ok(CountReport {
        more: Value::Null,
        ..CountReport::new(&count.run_and_forget(&session.options)?)
    })
}

fn from_nothing(session: &Session, args: &PerftArgs) -> Result<CountReport> {
    let root = root_of(session)?;
    let depth = args.depth;
    let options = &session.options;
    let divide = args.divide.then(|| uniqpos::divide(&root, depth, options)).transpose()?;
    let breakdown =
        args.breakdown.then(|| uniqpos::breakdown(&root, depth, options)).transpose()?;
    let nodes = match (&breakdown, &divide, &args.certificate) {
        (Some(breakdown), ..) => breakdown.nodes,
        (_, Some(divide), _) => divide.nodes,
        (.., Some(file)) => {
            let certificate = Certificate::count(&root, depth, options)?;
            write(session, &certificate, file)?;
            certificate.nodes()
        }
        _ => uniqpos::perft(&root, depth, options)?,
    };
    let is_root_implied = root != Position::START && !session.names_position();
    Ok(CountReport {
        is_root_implied,
        divide,
        ..CountReport::of_nodes(Some(root), depth, nodes, breakdown)
    })
}

impl PerftArgs {
    fn count(&self, from_ply: u32, depth: u32, origin: Origin) -> Count {
        let mut count = Count::new(from_ply, depth);
        count.origin = origin;
        count.breakdown = self.breakdown;
        count.certificate = self.certificate.is_some();
        count.divide = self.divide;
        count.standalone = self.standalone;
        count.fresh = self.fresh;
        count
    }
}

fn dry_run(session: &Session, args: &PerftArgs) -> Result<Outcome> {
    let (count, dir) = match args.from_ply {
        Some(ply) => {
            (args.count(ply, args.depth, session.origin(None)?), session.common.dir.clone())
        }
        // A count from nothing has a store of its own, and makes the last plies on the fly.
        None => {
            let on_the_fly = args.depth.min(if args.breakdown { 2 } else { 3 });
            let origin = if session.has_all_starts() {
                Origin::Chess960Starts
            } else {
                Origin::Position(root_of(session)?, session.castling())
            };
            let folder = session.common.tmp.as_deref().unwrap_or(Path::new("."));
            (
                args.count(args.depth - on_the_fly, on_the_fly, origin),
                folder.join("uniqpos-scratch"),
            )
        }
    };
    forecast::print(session, |options| count.forecast(&dir, options))?;
    Ok(Outcome::Done)
}

/// Fails before a long count if its certificate could not be written.
pub fn check_certificate(session: &Session, file: Option<&Path>) -> Result<()> {
    match file.map_or(Ok(()), Certificate::check_path) {
        Err(error) if session.common.force && error.message().remedy() == Some(Remedy::Force) => {
            Ok(())
        }
        checked => checked,
    }
}

pub fn write(session: &Session, certificate: &Certificate, file: &Path) -> Result<()> {
    if session.common.force { certificate.overwrite(file) } else { certificate.write(file) }
}

pub fn write_certificate(session: &Session, counted: &Counted, file: Option<&Path>) -> Result<()> {
    let wanted = counted.certificate.as_ref().zip(file);
    wanted.map_or(Ok(()), |(certificate, file)| write(session, certificate, file))
}

fn from_store(session: &Session, args: &PerftArgs, from_ply: u32) -> Result<CountReport> {
    let count = args.count(from_ply, args.depth, session.origin(None)?);
    let counted = count.run(&session.common.dir, &session.options)?;
    write_certificate(session, &counted, args.certificate.as_deref())?;
    if counted.cached {
        session.say("This count was finished earlier; --fresh counts it again.");
    }
    if counted.breakdown.is_some_and(|breakdown| breakdown.kinds.is_none()) {
        session.say(
            "It was begun before checks and mates were told apart by kind; --fresh adds those.",
        );
    }
    let report = CountReport::new(&counted);
    let Some(share) = args.recheck.filter(|&share| share > 0.0) else { return Ok(report) };
    let found = recheck(session, &count, share, args.seed)?;
    Ok(CountReport { is_confirmed: found.agrees(), ..report.with(json!({"recheck": found})) })
}

fn recheck(session: &Session, count: &Count, share: f64, seed: Option<u64>) -> Result<Recheck> {
    let found = count.recheck(&session.common.dir, share, seed, &session.options)?;
    let ok = found.agrees();
    let seed = found.seed;
    let verdict = if ok {
        "all agree".into()
    } else {
        let units: Vec<u32> = found.disagreeing.iter().map(|unit| unit.0).collect();
        format!("units {units:?} DISAGREE, or do not sum to the result; do not publish it")
    };
    session.say(&format!(
        "Rechecked {} of {} units (seed {seed}): {verdict}.",
        found.checked, found.units
    ));
    Ok(found)
}

impl CountReport {
    pub fn new(counted: &Counted) -> CountReport {
        let Counted { root, from_ply, total_depth, nodes, breakdown, units, cached, .. } = *counted;
        CountReport {
            divide: counted.divide.clone(),
            more: json!({"from_ply": from_ply, "units": units, "cached": cached}),
            is_cached: cached,
            ..CountReport::of_nodes(root, total_depth, nodes, breakdown)
        }
    }

    /// Of a count that no one store has made.
    pub fn of_nodes(
        root: Option<Position>,
        depth: u32,
        nodes: u128,
        breakdown: Option<Breakdown>,
    ) -> CountReport {
        CountReport {
            root,
            is_root_implied: false,
            depth,
            nodes,
            divide: None,
            breakdown,
            more: Value::Null,
            is_cached: false,
            is_confirmed: true,
        }
    }

    pub fn with(self, keys: Value) -> CountReport {
        CountReport { more: joined([self.more, keys]), ..self }
    }

    pub fn print(&self, session: &Session) -> Result<Outcome> {
        let by_uci = |divide: &Divide| -> BTreeMap<_, _> {
            let moves = divide.moves.iter();
            moves.map(|&(mv, count)| (mv.uci(session.castling()), Quoted(count))).collect()
        };
        let published = self.root.and_then(|root| Published::at(&root, self.depth).paths);
        let agrees = published.map(|published| published == self.nodes);
        let json = joined([
            json!({"root": self.root.map(Quoted), "depth": self.depth, "nodes": Quoted(self.nodes)}),
            self.more.clone(),
            present(
                json!({"divide": self.divide.as_ref().map(by_uci), "breakdown": self.breakdown}),
            ),
            json!({"agrees_with_published": agrees}),
        ]);
        session.print(&json, || self.text(session))?;
        match self.root {
            Some(root) if self.is_root_implied => {
                session.say(&format!("From {root}, the store's root"))
            }
            _ if session.common.json => {}
            Some(root) => session.inform(&format!("From {root}")),
            None if session.has_all_starts() => session.inform("From all 960 starts"),
            None => session.inform("From the store's roots"),
        }
        if agrees == Some(true) && !session.common.json {
            session.inform(stats::LEGEND.trim_end());
        }
        if let Some(published) = published.filter(|&published| published != self.nodes) {
            session.say(&format!("error: the published count is {published}"));
            return Ok(Outcome::Negative);
        }
        Ok(Outcome::done_if(self.is_confirmed))
    }

    fn text(&self, session: &Session) -> String {
        let mut text = match &self.divide {
            Some(divide) => divide.listing(session.castling()),
            None => format!("perft({}) = {}\n", self.depth, self.nodes),
        };
        if let Some(columns) = self.breakdown.map(|breakdown| breakdown.named()) {
            let row =
                |&(name, count): &(&str, u128)| vec![name.replace('_', " "), units::grouped(count)];
            text += &output::table(&["<last move", "count"], columns.iter().map(row));
        }
        text
    }
}
