//! What the flags of `stats` ask of one ply, beyond its row in the table.

use serde_json::{Value, json};
use uniqpos::units::grouped;
use uniqpos::{Bin, Comparison, MaterialRow, PlyStats, Position, Result, ShardStats, Store};

use super::args::StatsArgs;
use crate::session::Session;
use crate::ui::output::{self, Quoted, joined, marked, present};

const HISTOGRAM_WIDTH: u64 = 40;

#[derive(Default)]
pub struct Details {
    pub shards: Option<Vec<ShardStats>>,
    pub diagrams: Option<u64>,
    pub top: Option<Vec<(Position, u128)>>,
    pub histogram: Option<Vec<Bin>>,
    pub material: Option<Vec<MaterialRow>>,
}

impl Details {
    pub fn find(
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
        if stats.stored && args.by.is_some() {
            details.material = Some(store.ply(stats.ply)?.by_material(options)?);
        }
        Ok(details)
    }

    pub fn json(&self, stats: &PlyStats, agrees: Option<bool>) -> Value {
        let weighted = |(fen, weight): &_| json!({"fen": Quoted(fen), "weight": Quoted(weight)});
        let details = present(json!({
            "shard_list": self.shards,
            "diagrams": self.diagrams,
            "top": self.top.as_ref().map(|all| Value::from_iter(all.iter().map(weighted))),
            "histogram": self.histogram,
            "material": self.material,
        }));
        joined([json!(stats), details, json!({"agrees_with_published": agrees})])
    }

    pub fn text(&self, stats: &PlyStats) -> String {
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
        if let Some(material) = &self.material {
            let rows = material.iter().map(|row| {
                let paths = row.paths.map_or("-".into(), grouped);
                vec![row.white.to_string(), row.black.to_string(), grouped(row.positions), paths]
            });
            text += &format!("\nMaterial at ply {ply}\n");
            text += &output::table(&["<White", "<Black", "positions", "paths"], rows);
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

pub fn diagrams_beside_published(stats: &PlyStats, diagrams: u64) -> Comparison {
    Comparison::new("diagrams", diagrams, stats.published.diagrams)
}
