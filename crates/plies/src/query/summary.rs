//! All the results that a store holds, for publishing.

use std::collections::BTreeMap;

use base::error::{Error, ErrorKind, Result};
use base::fs::output::OutputKind;
use base::options::Options;
use store::StoreFolder;
use store::manifest::Machine;

use super::census::CensusCounts;
use super::stats::{CensusRow, PlyStats};
use crate::perft::files::CountFiles;
use crate::verify::published::Published;

/// How a summary or a b-file that we write starts.
const MARK: &str = "# uniqpos";
pub const KIND: OutputKind = OutputKind {
    name: "a summary or a b-file",
    extensions: &["txt"],
    recognises: |old| old.head.starts_with(MARK.as_bytes()) || is_bfile(&old.head),
};

fn is_bfile(text: &[u8]) -> bool {
    let is_term = |(number, line): (usize, &str)| {
        let term = line.strip_prefix(&format!("{number} "));
        term.is_some_and(|term| term.parse::<u128>().is_ok())
    };
    str::from_utf8(text).is_ok_and(|text| text.lines().enumerate().all(is_term))
}

/// A finished count from a stored ply.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FinishedCount {
    /// The ply that it was counted from.
    pub from_ply: u32,
    /// The plies from there.
    pub depth: u32,
    /// The move sequences.
    pub nodes: u128,
    /// The published count, if there is one.
    pub published: Option<u128>,
    /// The units that it was cut into.
    pub units: u32,
    /// The wall time of the run that finished it, and where that was, if those are known.
    pub run: Option<(f64, Machine)>,
}

/// The results in a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// Each finished ply, from ply 0.
    pub plies: Vec<PlyStats>,
    /// Those of them that have a census.
    pub census: Vec<CensusRow>,
    /// Each finished count.
    pub counts: Vec<FinishedCount>,
}

impl Summary {
    /// The names of the sequences that [`Summary::terms`] gives.
    pub const COLUMNS: [&str; 9] = [
        "unique",
        "paths",
        "once",
        "max_weight",
        "diagrams",
        "diagrams_once",
        "diagrams_new",
        "diagrams_new_once",
        "mating_games",
    ];

    #[doc(hidden)]
    pub fn of(store: &StoreFolder) -> Result<Summary> {
        let mut summary = Summary { plies: Vec::new(), census: Vec::new(), counts: Vec::new() };
        for ply in store.plies() {
            let stats = PlyStats::of(&ply?.manifest);
            let counts = CensusCounts::read(store, stats.ply)?;
            summary.census.extend(counts.map(|counts| CensusRow { stats: stats.clone(), counts }));
            summary.plies.push(stats);
        }
        for files in CountFiles::all(store) {
            summary.counts.extend(files.result()?.map(|result| FinishedCount {
                from_ply: result.spec.from_ply,
                depth: result.spec.depth,
                nodes: result.tally.nodes(),
                published: Published::for_store(store.root(), result.spec.total_depth()).paths,
                units: result.units,
                run: result.run,
            }));
        }
        Ok(summary)
    }

    /// One of the [`Summary::COLUMNS`] as lines of `n value`. OEIS takes no gaps, so it ends
    /// before the first, with a warning.
    ///
    /// # Errors
    ///
    /// As [`Summary::terms`].
    pub fn b_file(&self, column: &str, options: &Options) -> Result<String> {
        let mut text = String::new();
        for (expected, (ply, term)) in (0..).zip(self.terms(column)?) {
            if ply != expected {
                options.context()?.warn(format!(
                    "term {expected} is not known, so term {ply} and any later ones are left out"
                ));
                break;
            }
            text += &format!("{ply} {term}\n");
        }
        Ok(text)
    }

    /// The known terms of one of the [`Summary::COLUMNS`], by ply. `paths` has the counts too.
    ///
    /// # Errors
    ///
    /// `Input`, if the store has no term of that column. `Disagreement`, if it has two for one ply.
    pub fn terms(&self, column: &str) -> Result<BTreeMap<u32, u128>> {
        let mut found = Vec::new();
        for stats in &self.plies {
            let term = match column {
                "unique" => Some(stats.unique.into()),
                "once" => Some(stats.once.into()),
                "paths" => stats.has_weights.then_some(stats.paths),
                "max_weight" => stats.has_weights.then_some(stats.max_weight),
                _ => None,
            };
            found.extend(term.map(|term| (stats.ply, term)));
        }
        for row in &self.census {
            let named = row.comparisons().into_iter().find(|count| count.name == column);
            found.extend(named.map(|count| (row.stats.ply, count.ours)));
        }
        let counts = self.counts.iter().filter(|_| column == "paths");
        found.extend(counts.map(|count| (count.from_ply + count.depth, count.nodes)));

        let terms: BTreeMap<u32, u128> = found.iter().copied().collect();
        if let Some((ply, _)) = found.iter().find(|(ply, term)| terms[ply] != *term) {
            let cause =
                format!("the store has two counts of {column} at ply {ply}; publish neither");
            return Err(Error::new(ErrorKind::Disagreement, cause));
        }
        if terms.is_empty() {
            let cause = format!("the store has no {column}; that needs weights, or a census");
            return Err(Error::input(cause));
        }
        Ok(terms)
    }
}
