//! `uniqpos stats`, and the table that `build` ends with.

use crate::chess::{Weighted};
use std::ops::RangeInclusive;

use clap::Args;
use serde_json::{Value, json};

use super::session::Session;
use super::{Outcome, args, output};
use crate::error::{Error, Result};
use crate::query::diagrams::count_diagrams;
use crate::verify::published::Published;
use crate::query::select::{heaviest, histogram};
use crate::runtime::Context;
use crate::runtime::units::{self, grouped};
use crate::store::manifest::{MAX_PLY, PlyManifest};
use crate::store::{Ply, Store};

/// A listed position is held as text and as JSON until all is printed.
const BYTES_PER_LISTED: u64 = 4096;

#[derive(Args)]
pub struct StatsArgs {
    /// Only this ply
    #[arg(long, value_name = "N", value_parser = args::plies())]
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

pub fn run(session: &Session, args: &StatsArgs) -> Result<Outcome> {
    let store = session.store()?;
    let reads = args.top.is_some() || args.histogram || args.diagrams;
    args.ply
        .map(|ply| if reads { store.stored_ply(ply) } else { store.finished_ply(ply) })
        .transpose()?;
    let mut summary = Summary::of(&store, args.ply.map_or(0..=MAX_PLY, |ply| ply..=ply))?;
    let mut room = session.context.memory / BYTES_PER_LISTED;
    for entry in &mut summary.plies {
        if args.shards {
            entry.list_shards();
        }
        if !entry.ply.manifest.stored {
            continue;
        }
        if args.diagrams {
            entry.count_diagrams(session)?;
        }
        if let Some(count) = args.top {
            entry.list_heaviest(&session.context, count, &mut room)?;
        }
        if args.histogram || args.top.is_some() {
            entry.draw_histogram(&session.context)?;
        }
    }
    summary.print(session)
}

pub struct Summary {
    root: String,
    plies: Vec<PlySummary>,
}

struct PlySummary {
    ply: Ply,
    json: Value,
    /// Printed below the table.
    details: String,
    /// The name of each count, its value, and the published one.
    checks: Vec<(&'static str, u128, Option<u128>)>,
}

impl Summary {
    pub fn of(store: &Store, plies: RangeInclusive<u32>) -> Result<Summary> {
        let plies = plies.map_while(|ply| store.ply(ply).transpose());
        let plies = plies.map(|ply| ply.map(PlySummary::new)).collect::<Result<_>>()?;
        Ok(Summary { root: store.root().describe(), plies })
    }

    pub fn print(mut self, session: &Session) -> Result<Outcome> {
        let mut verdict = None;
        for entry in &mut self.plies {
            let mut agrees = None;
            for &(name, ours, published) in &entry.checks {
                let Some(published) = published else { continue };
                agrees = Some(agrees != Some(false) && ours == published);
                if ours != published {
                    let ply = entry.ply.number();
                    session.say(&format!(
                        "error: ply {ply} has {name} {ours}, but {published} is published"
                    ));
                }
            }
            entry.json["agrees_with_published"] = json!(agrees);
            verdict = verdict.into_iter().chain(agrees).min();
        }
        let plies: Vec<Value> = self.plies.iter_mut().map(|entry| entry.json.take()).collect();
        session.print(json!({"root": self.root, "plies": plies}), || {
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
            let table = output::table(&headings, self.plies.iter().map(PlySummary::row));
            let legend = verdict.map_or("", |_| "✓ agrees with the published count\n");
            let details: String = self.plies.iter().map(|entry| entry.details.as_str()).collect();
            format!("root: {}\n{table}{legend}{details}", self.root)
        })?;
        Ok(Outcome::done_if(verdict != Some(false)))
    }
}

fn marked(ours: u128, published: Option<u128>) -> String {
    let mark = published.map_or(' ', |published| if published == ours { '✓' } else { '✗' });
    format!("{} {mark}", grouped(ours))
}

impl PlySummary {
    fn new(ply: Ply) -> PlySummary {
        let PlyManifest { root, totals, layout, stored, seconds, .. } = &ply.manifest;
        let json = json!({
            "ply": ply.number(),
            "unique": totals.unique,
            "paths": totals.paths.to_string(),
            "once": totals.once,
            "max_weight": totals.max_weight.to_string(),
            "shards": layout.shards,
            "bytes": ply.manifest.bytes(),
            "stored": stored,
            "seconds": seconds,
        });
        let checks = Published::at(root, ply.number()).beside(totals).to_vec();
        PlySummary { ply, json, details: String::new(), checks }
    }

    fn row(&self) -> Vec<String> {
        let (manifest, bytes) = (&self.ply.manifest, self.ply.manifest.bytes());
        let mut row = vec![manifest.ply.to_string()];
        row.extend(self.checks[..3].iter().map(|&(_, ours, published)| marked(ours, published)));
        row.extend([grouped(manifest.totals.max_weight), grouped(manifest.layout.shards)]);
        row.extend(match (manifest.stored, manifest.totals.unique) {
            (false, _) => ["not stored".into(), "-".into()],
            (true, 0) => [units::bytes(bytes), "-".into()],
            (true, unique) => [units::bytes(bytes), format!("{:.2}", bytes as f64 / unique as f64)],
        });
        row
    }

    fn count_diagrams(&mut self, session: &Session) -> Result<()> {
        let (ply, diagrams) =
            (self.ply.number(), count_diagrams(&session.context, &self.ply, &session.disk)?);
        let published = Published::at(&self.ply.manifest.root, ply).diagrams;
        self.checks.push(("diagrams", diagrams.into(), published));
        self.json["diagrams"] = json!(diagrams);
        self.details +=
            &format!("Diagrams at ply {ply}: {}\n", marked(diagrams.into(), published).trim_end());
        Ok(())
    }

    fn list_heaviest(&mut self, context: &Context, count: u32, room: &mut u64) -> Result<()> {
        *room = room.checked_sub(self.ply.unique().min(count.into())).ok_or_else(|| {
            Error::input("--top lists one position for each 4 KiB of --mem; for more, use `export --where weight>=N`")
        })?;
        let top = heaviest(context, &self.ply, count.into())?;
        let entry = |one: &Weighted| json!({"fen": one.position.to_string(), "weight": one.weight.to_string()});
        self.json["top"] = top.iter().map(entry).collect();
        let rows = top.iter().map(|one| vec![grouped(one.weight), one.position.to_string()]);
        self.details += &format!(
            "\nHeaviest positions at ply {}\n{}",
            self.ply.number(),
            output::table(&["weight", "<fen"], rows)
        );
        Ok(())
    }

    fn draw_histogram(&mut self, context: &Context) -> Result<()> {
        let bins = histogram(context, &self.ply)?;
        self.json["histogram"] = json!(bins);
        let most = bins.iter().map(|bin| bin.positions).max().unwrap_or(1);
        let bar = |positions: u64| "#".repeat((40 * positions).div_ceil(most) as usize);
        let rows =
            bins.iter().map(|bin| vec![bin.label(), grouped(bin.positions), bar(bin.positions)]);
        self.details += &format!(
            "\nWeights at ply {}\n{}",
            self.ply.number(),
            output::table(&["weight", "positions", "<"], rows)
        );
        Ok(())
    }

    fn list_shards(&mut self) {
        let shards = || self.ply.manifest.shards.iter().enumerate();
        let entries = shards().map(|(index, shard)| json!({"index": index, "records": shard.records, "bytes": shard.bytes}));
        self.json["shard_list"] = entries.collect();
        let mean = self.ply.unique().max(1) as f64 / shards().len() as f64;
        let balance = |records: u64| format!("{:.2}", records as f64 / mean);
        let rows = shards().map(|(index, shard)| {
            vec![
                index.to_string(),
                grouped(shard.records),
                grouped(shard.bytes),
                balance(shard.records),
            ]
        });
        let largest = balance(shards().map(|(_, shard)| shard.records).max().unwrap_or(0));
        let table = output::table(&["shard", "records", "bytes", "balance"], rows);
        self.details += &format!(
            "\nShards of ply {}; the largest is {largest} times the mean\n{table}",
            self.ply.number()
        );
    }
}
