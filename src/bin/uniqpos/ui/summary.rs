//! A store's results as plain text, to paste into a forum.

use std::time::{Duration, SystemTime};

use uniqpos::units::{bytes, duration, grouped};
use uniqpos::{Castling, Comparison, Machine, Options, PlyStats, Position, Result, Store, Summary};

use super::output::table;

fn date(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()[.."2000-01-01".len()].into()
}

/// Forums may show no ✓.
fn checked(count: Comparison) -> String {
    let mark = match count.agrees() {
        None => "",
        Some(true) => " *",
        Some(false) => " DIFFERS",
    };
    grouped(count.ours) + mark
}

pub fn describe(store: &Store, options: &Options) -> Result<String> {
    let summary = store.summary()?;
    let version = env!("CARGO_PKG_VERSION");
    let mut text = format!("# uniqpos {version}, {}\n", date(SystemTime::now()));
    text += &format!("Root: {}\n\n", store.root_name());
    let rows = summary.plies.iter().map(|stats| ply_row(store, stats, options));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    text +=
        &table(&["ply", "positions", "reached once", "perft", "<digest", "time"], rows.into_iter());
    if !summary.census.is_empty() {
        let headings = ["ply", "diagrams", "reached once", "new", "new and once", "mating games"];
        let rows = summary.census.iter().map(|row| {
            let cells = row.comparisons().into_iter().skip(2).map(checked);
            std::iter::once(row.stats.ply.to_string()).chain(cells).collect()
        });
        text += &format!("\n{}", table(&headings, rows));
    }
    text.push('\n');
    for count in &summary.counts {
        let nodes = checked(Comparison::new("paths", count.nodes, count.published));
        let time = count.run.as_ref().map(|(seconds, _)| format!(", in {}", duration(*seconds)));
        let depth = count.from_ply + count.depth;
        text += &format!(
            "perft({depth}) = {nodes}, from ply {}{}\n",
            count.from_ply,
            time.unwrap_or_default()
        );
    }
    if summary.plies.iter().any(|stats| stats.agrees_with_published().is_some()) {
        text += "* agrees with the published count.\n";
    }
    text += "A time is that of the run that finished the work.\n";
    Ok(text + &machines(&summary) + "\nCommands:\n" + &commands(store, &summary))
}

fn ply_row(store: &Store, stats: &PlyStats, options: &Options) -> Result<Vec<String>> {
    let [unique, paths, once] = stats.comparisons().map(checked);
    let digest = stats.stored.then(|| store.ply(stats.ply)?.digest(options)).transpose()?;
    Ok(vec![
        stats.ply.to_string(),
        unique,
        once,
        if stats.has_weights { paths } else { "-".into() },
        digest.map_or("not stored".into(), |digest| format!("{digest:016x}")),
        duration(stats.seconds.total()),
    ])
}

/// A line for each machine and day.
fn machines(summary: &Summary) -> String {
    let of_plies = summary.plies.iter().filter_map(|stats| stats.machine.as_ref());
    let of_counts = summary.counts.iter().filter_map(|count| Some(&count.run.as_ref()?.1));
    let mut lines = Vec::new();
    for Machine { cpu, threads, memory, finished_at, .. } in of_plies.chain(of_counts) {
        let day =
            date(SystemTime::UNIX_EPOCH + Duration::from_secs(*finished_at.min(&u32::MAX.into())));
        let line =
            format!("CPU: {cpu}, {threads} threads. Memory: {}. Date: {day}\n", bytes(*memory));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    if lines.is_empty() {
        "An earlier release kept no CPU, memory or date.\n".into()
    } else {
        lines.concat()
    }
}

/// Commands that give the same results.
fn commands(store: &Store, summary: &Summary) -> String {
    let mut root = match store.root() {
        Some(Position::START) => String::new(),
        Some(root) => format!(" --fen \"{root}\""),
        None => " --roots FILE".into(),
    };
    if store.castling() == Castling::Chess960 {
        root += " --chess960";
    }
    let limits = |machine: Option<&Machine>| {
        let flags =
            machine.map(|it| format!(" --mem {}M --threads {}", it.memory >> 20, it.threads));
        flags.unwrap_or_default()
    };
    let mut text = String::new();
    for alike in summary.plies.chunk_by(|one, next| one.has_weights == next.has_weights) {
        let last = &alike[alike.len() - 1];
        let weights = if last.has_weights { "" } else { " --no-weights" };
        let count_only = if last.stored { "" } else { " --count-only" };
        let limits = limits(last.machine.as_ref());
        text += &format!("  uniqpos build --ply {}{root}{weights}{count_only}{limits}\n", last.ply);
    }
    if let Some(last) = summary.census.last() {
        text += &format!("  uniqpos census --ply {}\n", last.stats.ply);
    }
    for count in &summary.counts {
        let limits = limits(count.run.as_ref().map(|(_, machine)| machine));
        text += &format!(
            "  uniqpos perft --from-ply {} --depth {}{limits}\n",
            count.from_ply, count.depth
        );
    }
    text
}
