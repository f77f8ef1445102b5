//! One self-contained HTML page about a store. It has no scripts and loads nothing.

use base::error::Result;
use base::fs::output::OutputKind;
use base::runtime::Context;
use base::runtime::units::{bytes, duration, grouped};
use chess::{Color, Position, Role};
use store::{FinishedPly, StoreFolder};

use crate::summary::{CertifiedPly, FinishedCount, Summary};
use plies::query::histogram::histogram;
use plies::query::select::heaviest;
use plies::query::stats::{CensusRow, PlyStats};
use plies::verify::digest::digest_of;
use plies::verify::published::{Comparison, Published};

pub const KIND: OutputKind =
    OutputKind::new("a report", &["html", "htm"]).stamped("<!-- uniqpos", 0);
const STYLE: &str = include_str!("report.css");
const VERSION: &str = env!("CARGO_PKG_VERSION");
const BOARDS: u64 = 8;

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Looks closely at `focus`, or else at the last stored ply that has positions.
pub fn report(
    context: &Context,
    store: &StoreFolder,
    summary: &Summary,
    focus: Option<u32>,
) -> Result<String> {
    let plies: Vec<FinishedPly> = store.plies().collect::<Result<_>>()?;
    let last =
        plies.iter().rfind(|ply| ply.manifest.stored && ply.unique() > 0).map(FinishedPly::number);
    let focus = store.stored_ply(focus.or(last).unwrap_or(0))?;
    let root = escape(&store.root().describe());
    let number = focus.number();
    let mut sections = vec![
        ("Counts".into(), counts(context, &plies)?),
        ("Perft".into(), perft_results(&summary.counts)),
        ("Certificates".into(), certificates(&summary.certified)),
        ("Census".into(), census(&summary.census)),
        ("Growth".into(), growth(&plies)),
        ("Time per phase".into(), times(&plies)),
        (format!("Shard balance at ply {number}"), balance(&focus)),
    ];
    if focus.has_weights() {
        sections.push((format!("Weights at ply {number}"), weights(context, &focus)?));
        sections.push((format!("Heaviest positions at ply {number}"), boards(context, &focus)?));
    }
    let body: String = sections
        .iter()
        .map(|(title, body): &(String, _)| format!("<h2>{title}</h2>\n{body}\n"))
        .collect();
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>uniqpos report</title><!-- uniqpos -->\n<style>\n{STYLE}</style>\n\
         <h1>Distinct positions by ply</h1>\n<p>From <code>{root}</code>, by uniqpos {VERSION}</p>\n{body}</html>\n"
    ))
}

fn published(ply: &FinishedPly) -> Published {
    Published::for_store(&ply.manifest.root, ply.number())
}

fn checked_cell(count: Comparison) -> String {
    let ours = grouped(count.ours);
    match count.published {
        Some(known) if known == count.ours => format!("<td>{ours} <span class=good>✓</span>"),
        Some(known) => format!("<td class=bad>{ours} ✗ {}", grouped(known)),
        None => format!("<td>{ours}"),
    }
}

fn table(caption: &str, headings: &str, rows: &str) -> String {
    format!("<p>{caption}</p><div class=scroll><table><tr><th>{headings}\n{rows}</table></div>")
}

fn counts(context: &Context, plies: &[FinishedPly]) -> Result<String> {
    let mut rows = String::new();
    for ply in plies {
        let stats = PlyStats::of(&ply.manifest);
        let [unique, paths, once] = stats.comparisons().map(checked_cell);
        let (paths, heaviest) = if stats.has_weights {
            (paths, grouped(stats.max_weight))
        } else {
            ("<td>-".into(), "-".into())
        };
        let checked = [unique, paths, once].concat();
        rows += &format!("<tr><td>{}{checked}<td>{heaviest}<td>{}", stats.ply, stats.shards);
        if stats.stored {
            let digest = digest_of(context, ply)?;
            rows += &format!("<td>{}<td><code>{digest:016x}</code>\n", bytes(stats.bytes));
        } else {
            rows += "<td>not stored<td>\n";
        }
    }
    let legend = if published(&plies[0]).unique.is_some() {
        "✓ agrees with the published count."
    } else {
        "No counts are published for this root."
    };
    let headings =
        "ply<th>unique<th>paths<th>reached once<th>largest weight<th>shards<th>size<th>digest";
    Ok(table(legend, headings, &rows))
}

fn perft_results(counts: &[FinishedCount]) -> String {
    if counts.is_empty() {
        return "<p>No count has been finished in this store.</p>".into();
    }
    let row = |&FinishedCount { from_ply, depth, nodes, published, units, .. }: &FinishedCount| {
        let nodes = checked_cell(Comparison::new("paths", nodes, published));
        format!("<tr><td>perft({}){nodes}<td>{from_ply}<td>{units}\n", from_ply + depth)
    };
    let rows: String = counts.iter().map(row).collect();
    table(
        "Move sequences, counted from a stored ply.",
        "count<th>nodes<th>from ply<th>units",
        &rows,
    )
}

fn certificates(plies: &[CertifiedPly]) -> String {
    if plies.is_empty() {
        return "<p>No ply has a certificate.</p>".into();
    }
    let row = |ply: &CertifiedPly| {
        format!(
            "<tr><td>{}{}<td>{}\n",
            ply.ply,
            ply.totals.map(checked_cell).concat(),
            ply.formations
        )
    };
    let checks: Vec<String> = plies.iter().map(CertifiedPly::checks).collect();
    let headings = "ply<th>positions<th>reached once<th>diagrams<th>reached once<th>formations";
    table(&checks.join("<br>"), headings, &plies.iter().map(row).collect::<String>())
}

fn census(plies: &[CensusRow]) -> String {
    if plies.is_empty() {
        return "<p>No census has been taken in this store.</p>".into();
    }
    let row = |ply: &CensusRow| {
        let cells = ply.comparisons().map(checked_cell)[2..].concat();
        format!("<tr><td>{}{cells}\n", ply.stats.ply)
    };
    let caption = "A diagram is a piece placement. It is new if no shorter game reaches it.";
    let headings = "ply<th>diagrams<th>reached once<th>new<th>new and reached once<th>mating games";
    table(caption, headings, &plies.iter().map(row).collect::<String>())
}

/// A labelled bar of stacked shares, with a tick at `mark`.
fn bar(label: &str, shares: &[f64], mark: Option<f64>, value: &str) -> String {
    let piece = |(index, share): (usize, &f64)| {
        format!("<i class=p{index} style=\"width:{:.2}%\"></i>", 100.0 * share)
    };
    let pieces: String =
        shares.iter().enumerate().filter(|(_, share)| **share > 0.0).map(piece).collect();
    let mark =
        mark.map(|at| format!("<b style=\"left:{:.2}%\"></b>", 100.0 * at)).unwrap_or_default();
    format!("<span>{label}</span><span class=track>{pieces}{mark}</span><span>{value}</span>\n")
}

fn bars(caption: &str, bars: impl Iterator<Item = String>) -> String {
    format!("<p>{caption}</p><div class=bars>\n{}</div>", bars.collect::<String>())
}

fn growth(plies: &[FinishedPly]) -> String {
    let log = |count: f64| (count + 1.0).ln();
    let most = plies.iter().map(|ply| log(ply.unique() as f64)).fold(1.0, f64::max);
    let row = |ply: &FinishedPly| {
        let mark = published(ply).unique.map(|known| (log(known as f64) / most).min(1.0));
        bar(
            &format!("ply {}", ply.number()),
            &[log(ply.unique() as f64) / most],
            mark,
            &grouped(ply.unique()),
        )
    };
    bars(
        "Distinct positions, on a logarithmic scale. A tick marks a published count.",
        plies.iter().map(row),
    )
}

fn times(plies: &[FinishedPly]) -> String {
    let most = plies.iter().map(|ply| ply.manifest.seconds.total()).fold(1e-9, f64::max);
    let row = |ply: &FinishedPly| {
        let seconds = ply.manifest.seconds;
        let shares =
            [seconds.deduplicate, seconds.partition, seconds.plan].map(|phase| phase / most);
        bar(&format!("ply {}", ply.number()), &shares, None, &duration(seconds.total()))
    };
    let key = ["deduplicate", "partition", "plan"]
        .iter()
        .enumerate()
        .map(|(index, phase)| format!("<span class=key><i class=p{index}></i>{phase}</span> "));
    let key: String = key.collect();
    bars(
        &format!("Wall time of the local run that finished each ply: {key}"),
        plies.iter().map(row),
    )
}

fn balance(ply: &FinishedPly) -> String {
    let records: Vec<u64> = ply.manifest.shards.iter().map(|shard| shard.records).collect();
    let most = records.iter().max().map_or(1.0, |&most| most.max(1) as f64);
    let count = records.len();
    let mean = ply.unique().max(1) as f64 / count as f64;
    let column = |(index, &held): (usize, &u64)| {
        let height = held as f64 / most;
        format!(
            "<rect x=\"{index}.05\" width=\".9\" y=\"{:.3}\" height=\"{height:.3}\"><title>shard {index}: {}</title></rect>",
            1.0 - height,
            grouped(held)
        )
    };
    format!(
        "<p>Records in each of {count} shards. The line is the mean, {}; the largest is {:.2} times that.</p>\
         <svg viewBox=\"0 0 {count} 1\" preserveAspectRatio=\"none\" role=\"img\" aria-label=\"Records in each shard\">\
         {}<line x2=\"{count}\" y1=\"{y:.3}\" y2=\"{y:.3}\"/></svg>",
        grouped(mean as u64),
        most / mean,
        records.iter().enumerate().map(column).collect::<String>(),
        y = 1.0 - mean / most
    )
}

fn weights(context: &Context, ply: &FinishedPly) -> Result<String> {
    let bins = histogram(context, ply)?;
    let most = bins.iter().map(|bin| bin.positions).max().unwrap_or(1) as f64;
    let rows = bins.iter().map(|bin| {
        bar(&bin.label(), &[bin.positions as f64 / most], None, &grouped(bin.positions))
    });
    Ok(bars("Positions, by the number of move orders that reach them.", rows))
}

fn boards(context: &Context, ply: &FinishedPly) -> Result<String> {
    let figures = heaviest(context, ply, BOARDS)?.into_iter().map(|one| {
        let fen = escape(&one.position.to_string());
        let weight = grouped(one.weight);
        let board = board(&one.position);
        format!("<figure><div class=board role=img aria-label=\"{fen}\">{board}</div><figcaption>{weight} ways<br><code>{fen}</code></figcaption></figure>\n")
    });
    Ok(format!("<div class=boards>\n{}</div>", figures.collect::<String>()))
}

fn board(position: &Position) -> String {
    let letters = position.letters();
    let square = |place: usize| {
        let shade = if (place / 8 + place) % 2 == 1 { "d" } else { "" };
        let Some((role, color)) = Role::from_letter(letters[place ^ 56]) else {
            return format!("<span class=\"{shade}\"></span>");
        };
        // The selector keeps the pawn from turning into an emoji.
        let glyph = ['♟', '♞', '♝', '♜', '♛', '♚'][role as usize];
        let ink = if color == Color::White { " w" } else { "" };
        format!("<span class=\"{shade}{ink}\">{glyph}\u{fe0e}</span>")
    };
    (0..64).map(square).collect()
}
