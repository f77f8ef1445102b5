//! A store's results as plain text, to paste into a forum.

use std::time::{Duration, SystemTime};

use uniqpos::units::{bytes, duration, grouped};
use uniqpos::{
    Castling, CertifiedPly, Comparison, Machine, Options, PlyStats, Position, Result, Store,
    Summary,
};

use super::output::table;

/// The reader of a forum has not read the manual.
const WORDS: &str = "\
Two positions are the same if they have the same men on the same squares, the same castling rights, \
and the same legal captures en passant. A diagram is the placement of the men alone. \
\"Reached once\" means by exactly one sequence of that many moves. \
A formation is the set of squares of the pawns of the side to move that have left their home rank.
";
const SEQUENCES: &str = "The four counts are OEIS A083276, A089957, A019319 and A090051.\n";
const SECOND_METHOD: &str = "\
The second method shares no move generation, no hashing and no merging with the first. \
It does not count diagrams.
";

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

/// Without a store, the summary has only certificates.
pub fn describe(store: Option<&Store>, summary: &Summary, options: &Options) -> Result<String> {
    let version = env!("CARGO_PKG_VERSION");
    let mut text = format!("# uniqpos {version}, {}\n", date(SystemTime::now()));
    text += &format!("Root: {}\n", summary.root_name);
    if let Some(store) = store {
        let rows = summary.plies.iter().map(|stats| ply_row(store, stats, options));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        let headings = ["ply", "positions", "reached once", "perft", "<digest", "time"];
        text += &format!("\n{}", table(&headings, rows.into_iter()));
    }
    text += &certificates(summary);
    if !summary.census.is_empty() {
        let headings = ["ply", "diagrams", "reached once", "new", "new and once", "mating games"];
        let rows = summary.census.iter().map(|row| {
            let cells = row.comparisons().into_iter().skip(2).map(checked);
            std::iter::once(row.stats.ply.to_string()).chain(cells).collect()
        });
        text += &format!("\n{}", table(&headings, rows));
    }
    if store.is_some() {
        text.push('\n');
    }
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
    if text.contains(" *") {
        text +=
            "* agrees with the published count. uniqpos knows of none for a count without it.\n";
    }
    if store.is_some() {
        text += "A time is by the clock, and is that of the run that finished the work.\n";
        text += &machines(summary);
    }
    text += &format!("\nCommands:\n{}", commands(store, summary));
    Ok(text + &quick_check(store, summary).unwrap_or_default())
}

fn certificates(summary: &Summary) -> String {
    let plies = &summary.certified;
    if plies.is_empty() {
        return String::new();
    }
    let row = |it: &CertifiedPly| {
        let cells = [it.ply.to_string()].into_iter().chain(it.totals.map(checked));
        cells.chain([grouped(it.formations as u64)]).collect()
    };
    let headings = ["ply", "positions", "reached once", "diagrams", "reached once", "formations"];
    let checks: String = plies.iter().map(|ply| ply.checks() + "\n").collect();
    let totals = table(&headings, plies.iter().map(row));
    let is_start = matches!(summary.root_name.parse(), Ok(Position::START));
    let sequences = if is_start { SEQUENCES } else { "" };
    format!("\nCertificates:\n{totals}\n{WORDS}{sequences}\n{checks}{SECOND_METHOD}")
}

/// A command that confirms a piece of the last certificate, with no file and no store.
fn quick_check(store: Option<&Store>, summary: &Summary) -> Option<String> {
    let CertifiedPly { ply, median, .. } = summary.certified.last()?;
    let (formation, positions) = (*median)?;
    let root = root_flags(store, summary);
    Some(format!(
        "\nThis confirms one formation of ply {ply}, which has {} positions:\n  \
         uniqpos recount --ply {ply}{root} --formation \"{formation}\"\n",
        grouped(positions)
    ))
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

fn root_flags(store: Option<&Store>, summary: &Summary) -> String {
    let mut root = match summary.root_name.parse() {
        Ok(Position::START) => String::new(),
        Ok(root) => format!(" --fen \"{root}\""),
        Err(_) => " --roots FILE".into(),
    };
    if store.is_some_and(|store| store.castling() == Castling::Chess960) {
        root += " --chess960";
    }
    root
}

/// Commands that give the same results.
fn commands(store: Option<&Store>, summary: &Summary) -> String {
    let root = root_flags(store, summary);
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
    for CertifiedPly { ply, .. } in &summary.certified {
        text += &format!(
            "  uniqpos build --ply {ply}{root} --no-weights --count-only --certificate ply{ply}.json\n"
        );
        text += &format!("  uniqpos check ply{ply}.json\n");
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
