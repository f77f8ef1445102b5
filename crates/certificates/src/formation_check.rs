//! Checks the certificate of a ply, by counting some of its formations by the second method.

use std::collections::BTreeSet;
use std::path::Path;

use base::error::Result;
use base::options::Options;
use base::sort::cold_sort;
use chess::Color;
use recount::Counts;
use serde::{Serialize, Serializer};
use serde_json::json;
use store::StoreFolder;

use crate::recounts::{Confirmation, Recount, Recounts};
use crate::{Formation, PlyCertificate, certify};
use plies::enumerate::formations::PlyCounts;

/// From this share on, it is quicker to count the whole ply than its formations one by one.
const WHOLE_FROM: f64 = 0.5;
/// One formation that the certificate lacks is drawn for each this many small ones.
const SMALL_PER_UNLISTED: usize = 4;

/// A recount of some formations of a ply's certificate, by the second method. It confirms their
/// positions and those reached once, but not their diagrams.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FormationCheck {
    /// What is checked.
    pub certificate: PlyCertificate,
    /// Formations are drawn by their size until they hold this share of the positions, from 0 to 1.
    /// It is 1% unless changed. From a half on, the whole ply is counted.
    pub share: f64,
    /// So many more are drawn evenly from the smaller half, which has the rare play. A quarter as
    /// many are drawn from those that are not listed, and must be empty. It is 20 unless changed.
    pub small: usize,
    /// Picks the formations. Without it they are random, and a stopped check goes on with its own.
    pub seed: Option<u64>,
    /// If there are any, these are recounted, and none are drawn.
    pub formations: Vec<Formation>,
}

/// A formation on which a certificate and the second method disagree.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which formation.
    pub formation: Formation,
    /// What the certificate says.
    pub claimed: PlyCounts,
    /// What the second method has counted.
    pub found: Counts,
}

/// What a [`FormationCheck`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FormationsChecked {
    /// The formations that it has recounted, in alphabetical order.
    pub formations: Vec<Formation>,
    /// What they confirm.
    pub confirmation: Confirmation,
    /// The other formations on which an earlier check has disagreed with this certificate.
    pub earlier_mismatches: Vec<Mismatch>,
    /// Whether the certificate's formations sum to its totals.
    pub adds_up: bool,
    /// Whether its totals are the published ones, if any are published.
    pub agrees_with_published: Option<bool>,
}

impl FormationsChecked {
    /// Whether nothing speaks against the certificate.
    pub fn is_confirmed(&self) -> bool {
        self.adds_up
            && self.confirmation.mismatches.is_empty()
            && self.earlier_mismatches.is_empty()
            && self.agrees_with_published != Some(false)
    }
}

/// With the keys of `uniqpos check --json`.
impl Serialize for FormationsChecked {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Confirmation { positions, share, mismatches, seeds, .. } = &self.confirmation;
        let names =
            |mismatches: &[Mismatch]| Vec::from_iter(mismatches.iter().map(|it| it.formation));
        let object = json!({
            "ok": self.is_confirmed(),
            "checked": self.formations.len(),
            "disagree": names(mismatches),
            "disagreed_earlier": names(&self.earlier_mismatches),
            "adds_up": self.adds_up,
            "positions": positions,
            "share_of_total": share,
            "agrees_with_published": self.agrees_with_published,
            "seed": seeds.first().map(u64::to_string),
            "formations": self.formations,
        });
        object.serialize(serializer)
    }
}

impl FormationCheck {
    /// A recount of 1% of the positions, and of 20 small formations.
    pub fn new(certificate: PlyCertificate) -> FormationCheck {
        FormationCheck { certificate, share: 0.01, small: 20, seed: None, formations: Vec::new() }
    }

    /// Recounts, and records the figures in `dir`, which need not be a store. If it is the store
    /// that has counted a formation wrongly, that ply is marked until it is made again.
    ///
    /// # Errors
    ///
    /// As [`Recount::run`]. A formation that disagrees is in the result, and no error.
    pub fn run(&self, dir: impl AsRef<Path>, options: &Options) -> Result<FormationsChecked> {
        let dir = dir.as_ref();
        let certificate = &self.certificate;
        let mut recount = Recount::new(certificate.root(), certificate.ply());
        let mut own = Recounts::new(certificate);
        options.run(|context| {
            recount.formations = self.formations.clone();
            if self.formations.is_empty() && self.share < WHOLE_FROM {
                let open_seed = Recounts::read(dir, certificate)?.open_seed;
                let seed = self.seed.or(open_seed).unwrap_or_else(|| fastrand::u64(..));
                Recounts::update(context, dir, certificate, |record| {
                    record.open_seed = Some(seed)
                })?;
                recount.formations = self.draw(seed, recount.side());
                own.seeds.push(seed);
            }
            own.is_whole = recount.formations.is_empty();
            own.formations = recount.run_in(context, dir, Some(certificate))?.formations;
            for &formation in &recount.formations {
                own.formations.entry(formation).or_default();
            }
            Recounts::update(context, dir, certificate, |record| record.absorb(&own))
        })?;
        mark_if_wrong(dir, certificate, &own);

        let confirmation = own.compare(certificate);
        let mut formations: BTreeSet<Formation> = own.formations.keys().copied().collect();
        formations.extend(confirmation.mismatches.iter().map(|it| it.formation));
        let mut earlier_mismatches =
            Recounts::read(dir, certificate)?.compare(certificate).mismatches;
        earlier_mismatches.retain(|it| !formations.contains(&it.formation));
        let mut formations = Vec::from_iter(formations);
        cold_sort(&mut formations, Formation::to_string);
        Ok(FormationsChecked {
            formations,
            confirmation,
            earlier_mismatches,
            adds_up: certificate.adds_up(),
            agrees_with_published: certificate.agrees_with_published(),
        })
    }

    /// None at all stands for the whole ply, as only that confirms a certificate that lists nothing.
    fn draw(&self, seed: u64, side: Color) -> Vec<Formation> {
        let certificate = &self.certificate;
        let mut rng = fastrand::Rng::with_seed(seed);
        let size = |formation: &Formation| certificate.counts_of(*formation).unique;
        let can_occur = |formation: &Formation| formation.expect_side(side, 0).is_ok();
        let mut listed: Vec<Formation> = certificate.formations().keys().copied().collect();
        if !listed.iter().all(can_occur) {
            return Vec::new();
        }

        // The soonest of exponential clocks, each ticking at its formation's size.
        let mut clock = |formation: &Formation| -(1.0 - rng.f64()).ln() / size(formation) as f64;
        let mut timed: Vec<(f64, Formation)> = listed.iter().map(|it| (clock(it), *it)).collect();
        cold_sort(&mut timed, |(time, _)| time.abs().to_bits());
        let mut wanted = self.share * certificate.totals().unique as f64;
        let mut drawn = BTreeSet::new();
        for (_, formation) in timed {
            if wanted <= 0.0 && (self.small > 0 || !drawn.is_empty()) {
                break;
            }
            wanted -= size(&formation) as f64;
            drawn.insert(formation);
        }

        listed.retain(|formation| !drawn.contains(formation));
        cold_sort(&mut listed, size);
        listed.truncate(listed.len().div_ceil(2).max(self.small));
        rng.shuffle(&mut listed);
        listed.truncate(self.small);
        for near in listed.iter().step_by(SMALL_PER_UNLISTED) {
            let unlisted: Vec<_> =
                near.neighbours().filter(|it| size(it) == 0 && can_occur(it)).collect();
            drawn.extend(rng.choice(unlisted));
        }
        drawn.into_iter().chain(listed).collect()
    }
}

/// The certificate may have been changed since, so the store answers only for its own figures.
fn mark_if_wrong(dir: &Path, certificate: &PlyCertificate, recounts: &Recounts) {
    let Ok(Some(store)) = StoreFolder::find(dir) else { return };
    let Ok(Some(own)) = certify::stored(&store, certificate.ply()) else { return };
    if own.root() == certificate.root()
        && let Some(Mismatch { formation, .. }) = recounts.compare(&own).mismatches.first()
    {
        store.dispute(
            own.ply(),
            &format!("the second method disagrees on the formation {formation}"),
        );
    }
}
