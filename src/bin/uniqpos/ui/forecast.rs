//! What `--dry-run` prints.

use serde::Serialize;
use uniqpos::{CountForecast, Forecast, PlyForecast, Result, units};

use crate::session::Session;
use crate::ui::output;

#[derive(Serialize)]
struct ForecastJson<'a> {
    root: &'a str,
    dry_run: bool,
    fits: bool,
    plies: &'a [PlyForecast],
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<&'a CountForecast>,
    /// Of all the work together.
    seconds: f64,
    peak_disk: u64,
    /// What each is likely to lie between.
    seconds_range: [f64; 2],
    peak_disk_range: [u64; 2],
}

/// The real figure is mostly between these times its estimate.
const LIKELY: [f64; 2] = [0.5, 1.6];

pub fn print(session: &Session, forecast: &Forecast) -> Result<()> {
    let mut json = ForecastJson {
        root: &forecast.root_name,
        dry_run: true,
        fits: forecast.plies.iter().all(|ply| ply.fits),
        plies: &forecast.plies,
        count: forecast.count.as_ref(),
        seconds: forecast.plies.iter().map(|ply| ply.seconds).sum(),
        peak_disk: forecast.plies.iter().map(|ply| ply.peak_disk).max().unwrap_or(0),
        seconds_range: [0.0; 2],
        peak_disk_range: [0; 2],
    };
    let mut rows: Vec<Vec<String>> = forecast.plies.iter().map(row).collect();
    if let Some(CountForecast { depth, peak_disk, passes, seconds, fits, .. }) = forecast.count {
        json.fits &= fits;
        json.seconds += seconds;
        json.peak_disk = json.peak_disk.max(peak_disk);
        let mut row = vec![
            format!("perft({depth})"),
            String::new(),
            String::new(),
            String::new(),
            units::bytes(peak_disk),
        ];
        row.extend(effort(passes, seconds, fits));
        rows.push(row);
    }
    if forecast.checking_seconds > 0.0 {
        json.seconds += forecast.checking_seconds;
        let mut row = vec![String::new(); 6];
        row[0] = "checks".into();
        row.push(units::duration(forecast.checking_seconds));
        rows.push(row);
    }
    json.seconds_range = LIKELY.map(|factor| (factor * json.seconds).min(f64::MAX));
    json.peak_disk_range = LIKELY.map(|factor| (factor * json.peak_disk as f64) as u64);
    session.print(&json, || {
        let headings = ["ply", "positions", "shards", "size", "peak disk", "passes", "time", "<"];
        let table = output::table(&headings, rows.into_iter());
        let advice = if json.fits {
            ""
        } else {
            "Try --count-only, --keep last, or --tmp on another disk.\n"
        };
        let time = json.seconds_range.map(units::duration).join(" to ");
        let disk = json.peak_disk_range.map(units::bytes).join(" to ");
        format!("Estimates for {}\n{table}In all: {time}, and {disk} of disk.\n{advice}", json.root)
    })
}

fn effort(passes: u64, seconds: f64, fits: bool) -> [String; 3] {
    [passes.to_string(), units::duration(seconds), if fits { "" } else { "does not fit" }.into()]
}

fn row(ply: &PlyForecast) -> Vec<String> {
    let unique = if ply.estimated {
        format!("~{}", units::roughly(ply.unique as f64))
    } else {
        units::grouped(ply.unique)
    };
    let mut row = vec![ply.ply.to_string(), unique, ply.shards.to_string()];
    row.extend([ply.bytes, ply.peak_disk].map(units::bytes));
    if ply.estimated {
        row.extend(effort(ply.passes, ply.seconds, ply.fits));
    } else {
        row.extend(["", "", "built"].map(String::from));
    }
    row
}
