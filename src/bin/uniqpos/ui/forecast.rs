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
}

pub fn print(session: &Session, forecast: &Forecast) -> Result<()> {
    let mut json = ForecastJson {
        root: &forecast.root_name,
        dry_run: true,
        fits: forecast.plies.iter().all(|ply| ply.fits),
        plies: &forecast.plies,
        count: forecast.count.as_ref(),
        seconds: forecast.plies.iter().map(|ply| ply.seconds).sum(),
        peak_disk: forecast.plies.iter().map(|ply| ply.peak_disk).max().unwrap_or(0),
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
    session.print(&json, || {
        let headings = ["ply", "positions", "shards", "size", "peak disk", "passes", "time", "<"];
        let table = output::table(&headings, rows.into_iter());
        let advice = if json.fits {
            ""
        } else {
            "Try --count-only, --keep last, or --tmp on another disk.\n"
        };
        format!("Estimates for {}\n{table}{advice}", json.root)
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
