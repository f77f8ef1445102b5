//! All the results that a store holds, for publishing.

use std::collections::BTreeMap;
use std::path::Path;

use base::error::{Error, ErrorKind, Result};
use base::fs::output::{OldFile, OutputKind};
use base::message::Remedy;
use base::options::Options;
use base::runtime::units::{self, grouped};
use base::sort::cold_sort;
use plies::perft::files::CountFiles;
use plies::query::census::CensusCounts;
use plies::query::stats::{CensusRow, PlyStats};
use plies::verify::published::{Comparison, Published};
use store::StoreFolder;
use store::manifest::Machine;

use crate::recounts::{Confirmation, Recounts};
use crate::{Formation, PlyCertificate, certify};

/// How a summary starts.
const MARK: &str = "# uniqpos";
pub const KIND: OutputKind =
    OutputKind::new("a summary or a b-file", &["txt", "md"]).stamped(MARK, 0).extending(is_bfile);

fn is_bfile(old: &OldFile) -> bool {
    old.head.iter().all(|byte| byte.is_ascii_digit() || byte.is_ascii_whitespace())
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

/// A ply that has a certificate.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CertifiedPly {
    /// Which ply.
    pub ply: u32,
    /// Its four totals, beside the published ones.
    pub totals: [Comparison; 4],
    /// The formations that have any position.
    pub formations: usize,
    /// The formation of median size, with its positions. It is quick to count again.
    pub median: Option<(Formation, u64)>,
    /// What checks have confirmed of it.
    pub confirmation: Confirmation,
}

impl CertifiedPly {
    /// A sentence that says what has been checked.
    pub fn checks(&self) -> String {
        let Confirmation { formations, positions, share, seeds, .. } = &self.confirmation;
        let ply = self.ply;
        if *formations == 0 {
            return format!("Ply {ply} has not been checked by the second method.");
        }
        let seeds: Vec<String> = seeds.iter().map(u64::to_string).collect();
        let drawn = match &seeds[..] {
            [] => String::new(),
            [seed] => format!(" (seed {seed})"),
            several => format!(" (seeds {})", several.join(", ")),
        };
        format!(
            "Ply {ply}: the second method has recounted {} formations{drawn}, with {} positions, or {}. All agree in positions and in those reached once.",
            grouped(*formations as u64),
            grouped(*positions),
            units::percent(*share)
        )
    }
}

fn median_of(certificate: &PlyCertificate) -> Option<(Formation, u64)> {
    let sizes = certificate.formations().iter().map(|(&it, counts)| (counts.unique, it));
    let mut sizes = Vec::from_iter(sizes);
    base::sort::cold_sort(&mut sizes, Clone::clone);
    sizes.get(sizes.len() / 2).map(|&(positions, formation)| (formation, positions))
}

/// The results in a store, and any certificates that have been added to them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// Each finished ply, from ply 0.
    pub plies: Vec<PlyStats>,
    /// Those of them that have a census.
    pub census: Vec<CensusRow>,
    /// Each finished count.
    pub counts: Vec<FinishedCount>,
    /// The plies after ply 0 that have a certificate, in order.
    pub certified: Vec<CertifiedPly>,
    /// The root's FEN, or a description of the roots. It is empty until there is any result.
    pub root_name: String,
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
        store.disputes().into_iter().next().map_or(Ok(()), Err)?;
        let mut summary = Summary { root_name: store.root().describe(), ..Summary::default() };
        for ply in store.plies() {
            let ply = ply?;
            ply.expect_files()?;
            let stats = PlyStats::of(&ply.manifest);
            if let Some(certificate) = certify::stored(store, stats.ply)?.filter(|_| stats.ply > 0)
            {
                summary.add(&certificate, &store.dir)?;
            }
            let counts = CensusCounts::read(store, stats.ply)?;
            summary.census.extend(counts.map(|counts| CensusRow { stats: stats.clone(), counts }));
            summary.plies.push(stats);
        }
        for files in CountFiles::whole(store) {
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

    /// Adds a certificate, with what the checks that were run in `dir` have confirmed of it.
    ///
    /// # Errors
    ///
    /// `Input`, if it has another root. `Disagreement`, if it does not add up, or if a check or
    /// another result disagrees with it.
    pub fn add(&mut self, certificate: &PlyCertificate, dir: impl AsRef<Path>) -> Result<()> {
        let ply = certificate.ply();
        let root_name = certificate.root().to_string();
        if !self.root_name.is_empty() && self.root_name != root_name {
            let cause = format!(
                "the certificate of ply {ply} has the root {root_name}, and not {}",
                self.root_name
            );
            return Err(Error::input(cause).with(Remedy::OtherFolder));
        }
        let refuse = |cause: String| {
            let cause = format!("the certificate of ply {ply} {cause}; do not publish it");
            Err(Error::new(ErrorKind::Disagreement, cause))
        };
        if !certificate.adds_up() {
            return refuse("does not add up".into());
        }
        let confirmation = Recounts::read(dir.as_ref(), certificate)?.compare(certificate);
        if let Some(mismatch) = confirmation.mismatches.first() {
            return refuse(format!("DISAGREES with the second method on {}", mismatch.formation));
        }
        let totals = certificate.comparisons();
        for total in totals {
            if self.all_terms(total.name).iter().any(|&term| term.0 == ply && term.1 != total.ours)
            {
                return refuse(format!("DISAGREES with another count of {}", total.name));
            }
        }
        self.root_name = root_name;
        self.certified.retain(|other| other.ply != ply);
        self.certified.push(CertifiedPly {
            ply,
            totals,
            formations: certificate.formations().len(),
            median: median_of(certificate),
            confirmation,
        });
        cold_sort(&mut self.certified, |certified| certified.ply);
        Ok(())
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
        let found = self.all_terms(column);
        let terms: BTreeMap<u32, u128> = found.iter().copied().collect();
        if let Some((ply, _)) = found.iter().find(|(ply, term)| terms[ply] != *term) {
            let cause =
                format!("the store has two counts of {column} at ply {ply}; publish neither");
            return Err(Error::new(ErrorKind::Disagreement, cause));
        }
        if terms.is_empty() {
            let cause =
                format!("the store has no {column}; that needs weights, a certificate or a census");
            return Err(Error::input(cause));
        }
        Ok(terms)
    }

    fn all_terms(&self, column: &str) -> Vec<(u32, u128)> {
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

        for certified in &self.certified {
            if let Some(total) = certified.totals.iter().find(|total| total.name == column) {
                // A certificate has one root, which is all of ply 0.
                found.extend([(0, 1), (certified.ply, total.ours)]);
            }
        }
        found
    }
}
