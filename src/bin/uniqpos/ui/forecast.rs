//! What `--dry-run` prints.

use serde_json::json;
use uniqpos::{CountForecast, Forecast, Options, PlyForecast, Result, units};

use crate::session::Session;
use crate::ui::output;

/// Work that fits `--max-disk` better than the disk that is here is planned for the former.
pub fn print(session: &Session, foresee: impl Fn(&Options) -> Result<Forecast>) -> Result<()> {
    let here = foresee(&session.options)?;
    let mut elsewhere = None;
    if session.common.max_disk.is_some() {
        let quiet = session.options.clone().on_note(|_| {});
        // Work takes more disk only to save passes, or to merge another ply.
        let is_better =
            |it: &Forecast| it.fits() && (!here.fits() || it.peak_disk() > here.peak_disk());
        elsewhere = Some(foresee(&quiet.assume_max_disk())?).filter(is_better);
    }
    let forecast = elsewhere.as_ref().unwrap_or(&here);
    let mut object = json!(forecast);
    object["assumes_max_disk"] = json!(elsewhere.is_some());
    object["fits"] = json!(here.fits());
    object["fits_max_disk"] = json!(forecast.fits());
    let mut rows: Vec<Vec<String>> = forecast.plies.iter().map(row).collect();
    if let Some(CountForecast { depth, peak_disk, passes, seconds, fits, .. }) = forecast.count {
        let mut row = vec![String::new(); 4];
        row[0] = format!("perft({depth})");
        row.push(units::bytes(peak_disk));
        row.extend(effort(passes, seconds, fits));
        rows.push(row);
    }
    if forecast.checking_seconds > 0.0 {
        let mut row = vec![String::new(); 6];
        row[0] = "checks".into();
        row.push(units::duration(forecast.checking_seconds));
        rows.push(row);
    }
    session.print(&object, || {
        let headings = ["ply", "positions", "shards", "size", "peak disk", "passes", "time", "<"];
        let table = output::table(&headings, rows.into_iter());
        let assumed = "That is for a disk as large as --max-disk, and a core for each thread.";
        let advice = match (elsewhere.is_some(), here.fits()) {
            (false, true) => String::new(),
            (false, false) => "It needs more disk, or fewer stored plies.\n".into(),
            (true, false) => format!("{assumed} This disk has too little free.\n"),
            (true, true) => {
                format!("{assumed} Here it takes about {}.\n", units::duration(here.seconds()))
            }
        };
        let time = forecast.seconds_range().map(units::duration).join(" to ");
        let disk = forecast.peak_disk_range().map(units::bytes).join(" to ");
        let root = &forecast.root_name;
        format!("Estimates for {root}\n{table}In all: {time}, and {disk} of disk.\n{advice}")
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
