//! One table of `stats`, as CSV.

use uniqpos::{PlyStats, Result};

use super::args::StatsArgs;
use super::details::Details;
use crate::session::bad_usage;

macro_rules! cells {
    ($($cell:expr),*) => { vec![$($cell.to_string()),*] };
}

#[derive(Clone, Copy)]
pub enum CsvTable {
    Plies,
    PliesWithDiagrams,
    Shards,
    Top,
    Histogram,
    Material,
}

fn or_blank(count: Option<impl ToString>) -> String {
    count.map(|count| count.to_string()).unwrap_or_default()
}

fn encode(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row).expect("a table's rows are of one length");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("memory takes any write")).into()
}

impl CsvTable {
    pub fn asked_for(args: &StatsArgs) -> Result<CsvTable> {
        let tables = [
            (args.diagrams, CsvTable::PliesWithDiagrams),
            (args.shards, CsvTable::Shards),
            (args.top.is_some(), CsvTable::Top),
            (args.histogram, CsvTable::Histogram),
            (args.by.is_some(), CsvTable::Material),
        ];
        let mut asked =
            tables.into_iter().filter_map(|(is_asked, table)| is_asked.then_some(table));
        match (asked.next(), asked.next()) {
            (table, None) => Ok(table.unwrap_or(CsvTable::Plies)),
            _ => Err(bad_usage("CSV holds one table; ask for them one at a time")),
        }
    }

    pub fn header(self) -> &'static str {
        match self {
            CsvTable::Plies => "ply,unique,paths,once,max_weight,shards,bytes,stored\n",
            CsvTable::PliesWithDiagrams => {
                "ply,unique,paths,once,max_weight,shards,bytes,stored,diagrams\n"
            }
            CsvTable::Shards => "ply,index,records,bytes\n",
            CsvTable::Top => "ply,fen,weight\n",
            CsvTable::Histogram => "ply,from,to,positions\n",
            CsvTable::Material => "ply,white,black,positions,paths\n",
        }
    }

    pub fn rows(self, stats: &PlyStats, details: &Details) -> String {
        let PlyStats { ply, unique, once, shards, bytes, stored, .. } = stats;
        let [paths, heaviest] =
            [stats.paths, stats.max_weight].map(|it| or_blank(stats.has_weights.then_some(it)));
        let totals = cells![ply, unique, paths, once, heaviest, shards, bytes, stored];
        let Details { shards, diagrams, top, histogram, material } = details;
        match self {
            CsvTable::Plies => encode([totals]),
            CsvTable::PliesWithDiagrams => encode([[totals, vec![or_blank(*diagrams)]].concat()]),
            CsvTable::Shards => encode(
                shards.iter().flatten().map(|it| cells![ply, it.index, it.records, it.bytes]),
            ),
            CsvTable::Top => {
                encode(top.iter().flatten().map(|(fen, weight)| cells![ply, fen, weight]))
            }
            CsvTable::Histogram => encode(
                histogram.iter().flatten().map(|it| cells![ply, it.from, it.to, it.positions]),
            ),
            CsvTable::Material => encode(
                material
                    .iter()
                    .flatten()
                    .map(|it| cells![ply, it.white, it.black, it.positions, or_blank(it.paths)]),
            ),
        }
    }
}
