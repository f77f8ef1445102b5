//! `uniqpos stats`, and the table that `build` ends with.

use clap::Args;
use serde::Serialize;
use uniqpos::units::{self, grouped};
use uniqpos::{Bin, Comparison, PlyStats, Position, Result, ShardStats, Store};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::{Listing, Nothing};
use crate::ui::output;
use crate::ui::output::Quoted;

/// A listed position is held as text and as JSON until its ply is printed.
const BYTES_PER_LISTED: u64 = 4096;
pub const LEGEND: &str = "✓ agrees with the published count\n";
const HISTOGRAM_WIDTH: u64 = 40;

#[derive(Args, Default)]
pub struct StatsArgs {
    /// Only this ply
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: Option<u32>,
    /// List each shard
    #[arg(long)]
    shards: bool,
    /// List the N heaviest positions, and the histogram (reads the ply)
    #[arg(long, value_name = "N")]
    top: Option<u32>,
    /// Show how many positions have each weight (reads the ply)
    #[arg(long)]
    histogram: bool,
    /// Count distinct piece placements (deduplicates the ply once more)
    #[arg(long)]
    diagrams: bool,
}

#[derive(Serialize)]
struct StoreJson {
    root: String,
}

#[derive(Serialize)]
struct PlyJson<'a> {
    #[serde(flatten)]
    stats: &'a PlyStats,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard_list: Option<&'a [ShardStats]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagrams: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top: Option<Vec<WeightedJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    histogram: Option<&'a [Bin]>,
    agrees_with_published: Option<bool>,
}

#[derive(Serialize)]
struct WeightedJson {
    fen: Quoted<Position>,
    weight: Quoted<u128>,
}

/// What the flags ask of one ply, beyond its row in the table.
#[derive(Default)]
struct Details {
    shards: Option<Vec<ShardStats>>,
    diagrams: Option<u64>,
    top: Option<Vec<(Position, u128)>>,
    histogram: Option<Vec<Bin>>,
}

pub fn run(session: &Session, args: &StatsArgs) -> Result<Outcome> {
    let store = session.store()?;
    let Some(ply) = args.ply else { return print(session, &store, 0..store.plies()?, args) };
    if args.top.is_some() || args.histogram || args.diagrams {
        store.ply(ply)?;
    }
    print(session, &store, ply..ply + 1, args)
}

pub fn print_up_to(session: &Session, store: &Store, last: u32) -> Result<Outcome> {
    print(session, store, 0..last + 1, &StatsArgs::default())
}

fn print(
    session: &Session,
    store: &Store,
    plies: std::ops::Range<u32>,
    args: &StatsArgs,
) -> Result<Outcome> {
    let plies: Vec<PlyStats> = plies.map(|ply| store.stats(ply)).collect::<Result<_>>()?;
    let listed = plies.iter().map(|stats| stats.unique.min(args.top.unwrap_or(0).into())).max();
    if listed > Some(session.resources.memory / BYTES_PER_LISTED) {
        return Err(bad_usage(
            "--top lists one position for each 4 KiB of --mem; for more, use `export --where weight>=N`",
        ));
    }
    let root = store.root_name();
    let text = format!("root: {root}\n{}", table(&plies));
    let mut listing = Listing::begin(session, &StoreJson { root }, "plies", &text)?;
    let mut outcome = Outcome::Done;
    for stats in &plies {
        let details = Details::find(session, store, stats, args)?;
        let diagrams = details.diagrams.map(|diagrams| diagrams_beside_published(stats, diagrams));
        let agrees = compare(session, stats.ply, stats.comparisons().into_iter().chain(diagrams));
        if agrees == Some(false) {
            outcome = Outcome::Negative;
        }
        listing.push(&details.json(stats, agrees), || details.text(stats))?;
    }
    listing.end(&Nothing {}, "")?;
    Ok(outcome)
}

fn diagrams_beside_published(stats: &PlyStats, diagrams: u64) -> Comparison {
    Comparison::new("diagrams", diagrams, stats.published.diagrams)
}

/// A count, with a mark if one is published.
pub fn marked(count: Comparison) -> String {
    let mark = match count.agrees() {
        None => ' ',
        Some(true) => '✓',
        Some(false) => '✗',
    };
    format!("{} {mark}", grouped(count.ours))
}

/// Whether a ply's counts agree with what is published, if anything is. It names those that do not.
pub fn compare(
    session: &Session,
    ply: u32,
    counts: impl IntoIterator<Item = Comparison>,
) -> Option<bool> {
    let mut agrees = None;
    for Comparison { name, ours, published, .. } in counts {
        let Some(published) = published else { continue };
        agrees = Some(agrees != Some(false) && ours == published);
        if ours != published {
            session
                .say(&format!("error: ply {ply} has {name} {ours}, but {published} is published"));
        }
    }
    agrees
}

fn table(plies: &[PlyStats]) -> String {
    let headings = [
        "ply",
        "unique  ",
        "paths  ",
        "reached once  ",
        "largest weight",
        "shards",
        "size",
        "B/position",
    ];
    let mut text = output::table(&headings, plies.iter().map(row));
    if plies.iter().flat_map(PlyStats::comparisons).any(|count| count.published.is_some()) {
        text += LEGEND;
    }
    text
}

fn row(stats: &PlyStats) -> Vec<String> {
    let mut row = vec![stats.ply.to_string()];
    row.extend(stats.comparisons().map(marked));
    row.extend([grouped(stats.max_weight), grouped(stats.shards)]);
    row.push(if stats.stored { units::bytes(stats.bytes) } else { "not stored".into() });
    if stats.stored && stats.unique > 0 {
        row.push(format!("{:.2}", stats.bytes as f64 / stats.unique as f64));
    } else {
        row.push("-".into());
    }
    row
}

impl Details {
    fn find(
        session: &Session,
        store: &Store,
        stats: &PlyStats,
        args: &StatsArgs,
    ) -> Result<Details> {
        let options = &session.options;
        let mut details = Details::default();
        if args.shards {
            details.shards = Some(store.shards(stats.ply)?);
        }
        if stats.stored && args.diagrams {
            details.diagrams = Some(store.ply(stats.ply)?.diagrams(options)?);
        }
        if let Some(count) = args.top.filter(|_| stats.stored) {
            details.top = Some(store.ply(stats.ply)?.heaviest(count.into(), options)?);
        }
        if stats.stored && (args.histogram || args.top.is_some()) {
            details.histogram = Some(store.ply(stats.ply)?.histogram(options)?);
        }
        Ok(details)
    }

    fn json<'a>(&'a self, stats: &'a PlyStats, agrees_with_published: Option<bool>) -> PlyJson<'a> {
        let weighted =
            |&(fen, weight): &_| WeightedJson { fen: Quoted(fen), weight: Quoted(weight) };
        PlyJson {
            stats,
            shard_list: self.shards.as_deref(),
            diagrams: self.diagrams,
            top: self.top.as_ref().map(|all| all.iter().map(weighted).collect()),
            histogram: self.histogram.as_deref(),
            agrees_with_published,
        }
    }

    fn text(&self, stats: &PlyStats) -> String {
        let ply = stats.ply;
        let mut text =
            self.shards.as_ref().map(|shards| shard_table(stats, shards)).unwrap_or_default();
        if let Some(diagrams) = self.diagrams {
            let count = marked(diagrams_beside_published(stats, diagrams));
            text += &format!("Diagrams at ply {ply}: {}\n", count.trim_end());
        }
        if let Some(top) = &self.top {
            let rows =
                top.iter().map(|&(position, weight)| vec![grouped(weight), position.to_string()]);
            text += &format!("\nHeaviest positions at ply {ply}\n");
            text += &output::table(&["weight", "<fen"], rows);
        }
        if let Some(bins) = &self.histogram {
            let most = bins.iter().map(|bin| bin.positions).max().unwrap_or(1);
            let bar =
                |positions: u64| "#".repeat((HISTOGRAM_WIDTH * positions).div_ceil(most) as usize);
            let rows = bins
                .iter()
                .map(|bin| vec![bin.label(), grouped(bin.positions), bar(bin.positions)]);
            text += &format!("\nWeights at ply {ply}\n");
            text += &output::table(&["weight", "positions", "<"], rows);
        }
        text
    }
}

fn shard_table(stats: &PlyStats, shards: &[ShardStats]) -> String {
    let mean = stats.unique.max(1) as f64 / shards.len() as f64;
    let balance = |records: u64| format!("{:.2}", records as f64 / mean);
    let rows = shards.iter().map(|shard| {
        vec![
            shard.index.to_string(),
            grouped(shard.records),
            grouped(shard.bytes),
            balance(shard.records),
        ]
    });
    let largest = balance(shards.iter().map(|shard| shard.records).max().unwrap_or(0));
    let table = output::table(&["shard", "records", "bytes", "balance"], rows);
    format!("\nShards of ply {}; the largest is {largest} times the mean\n{table}", stats.ply)
}
