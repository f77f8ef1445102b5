//! `uniqpos stats`, and the table that `build` ends with.

mod args;
mod as_csv;
mod details;

use serde_json::json;
use uniqpos::units::{self, counted, grouped};
use uniqpos::{Comparison, PlyCertificate, PlyStats, Result, Store};

use self::args::TableFormat;
use self::as_csv::CsvTable;
use self::details::{Details, diagrams_beside_published};
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::{self, marked};
use crate::ui::totals;

pub use self::args::StatsArgs;

/// A listed position is held as text and as JSON until its ply is printed.
const BYTES_PER_LISTED: u64 = 4096;
pub const LEGEND: &str = "✓ agrees with the published count\n";

pub fn run(session: &Session, args: &StatsArgs) -> Result<Outcome> {
    let store = session.store()?;
    let Some(ply) = args.ply else { return print(session, &store, 0..store.plies()?, args, None) };
    if args.top.is_some() || args.histogram || args.diagrams || args.by.is_some() {
        store.ply(ply)?;
    }
    print(session, &store, ply..ply + 1, args, None)
}

pub fn print_up_to(
    session: &Session,
    store: &Store,
    last: u32,
    certificate: Option<&PlyCertificate>,
) -> Result<Outcome> {
    print(session, store, 0..last + 1, &StatsArgs::default(), certificate)
}

fn print(
    session: &Session,
    store: &Store,
    plies: std::ops::Range<u32>,
    args: &StatsArgs,
    certificate: Option<&PlyCertificate>,
) -> Result<Outcome> {
    let plies: Vec<PlyStats> = plies.map(|ply| store.stats(ply)).collect::<Result<_>>()?;
    let listed = plies.iter().map(|stats| stats.unique.min(args.top.unwrap_or(0).into())).max();
    if listed > Some(session.resources.memory / BYTES_PER_LISTED) {
        return Err(bad_usage(
            "--top lists one position for each 4 KiB of --mem; for more, use `export --where weight>=N`",
        ));
    }
    let root = store.root_name();
    let csv = (args.format == TableFormat::Csv).then(|| CsvTable::asked_for(args)).transpose()?;
    if csv.is_some() && session.common.json {
        return Err(bad_usage("ask for either CSV or JSON"));
    }
    let text =
        csv.map_or_else(|| format!("root: {root}\n{}", table(&plies)), |it| it.header().into());
    let mut listing = Listing::begin(session, &json!({"root": root}), "plies", &text)?;
    let mut outcome = Outcome::Done;
    for stats in &plies {
        let details = Details::find(session, store, stats, args)?;
        let diagrams = details.diagrams.map(|diagrams| diagrams_beside_published(stats, diagrams));
        let agrees = compare(session, stats.ply, stats.comparisons().into_iter().chain(diagrams));
        if agrees == Some(false) {
            outcome = Outcome::Negative;
        }
        listing.push(&details.json(stats, agrees), || {
            csv.map_or_else(|| details.text(stats), |it| it.rows(stats, &details))
        })?;
    }
    let Some(certificate) = certificate else {
        return listing.end(&json!({}), "").map(|()| outcome);
    };
    let text = format!(
        "\nThe certificate has {}.\n{}",
        counted(certificate.formations().len() as u64, "formation"),
        totals::text(certificate)
    );
    listing.end(&json!({"certificate": certificate.totals_json()}), &text)?;
    Ok(outcome.max(totals::compare(session, certificate)))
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
    if !stats.has_weights {
        row[2] = "-  ".into();
        row[4] = "-".into();
    }
    row.push(if stats.stored { units::bytes(stats.bytes) } else { "not stored".into() });
    if stats.stored && stats.unique > 0 {
        row.push(format!("{:.3}", stats.bytes as f64 / stats.unique as f64));
    } else {
        row.push("-".into());
    }
    row
}
