//! `uniqpos lookup`

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use uniqpos::units::grouped;
use uniqpos::{Castling, Lookup, Position, PositionFile, Result, Store};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::Quoted;

#[derive(Args)]
#[command(
    after_help = "Here --fen and --moves name the position sought; moves alone start from the store's root.

Examples:
  uniqpos lookup --ply 5 --moves \"e4 e5 Nf3 Nc6 Bb5\" --lines 10
  uniqpos lookup --each openings.epd"
)]
pub struct LookupArgs {
    /// The ply to look in [default with --each: all that are stored]
    #[arg(long, value_name = "N", value_parser = flags::plies(), required_unless_present = "each")]
    ply: Option<u32>,
    /// Look up each position of this file
    #[arg(long, value_name = "FILE", conflicts_with = "lines")]
    pub each: Option<PathBuf>,
    /// List up to this many of the move orders that reach the position
    #[arg(long, value_name = "MAX", num_args = 0..=1, default_missing_value = "1000")]
    lines: Option<u64>,
}

pub fn run(session: &Session, args: &LookupArgs) -> Result<Outcome> {
    if let Some(file) = &args.each {
        return each(session, file, args.ply);
    }
    let number = args.ply.unwrap_or_default();
    if !session.names_position() {
        return Err(bad_usage("name the position to look up with --fen or --moves"));
    }
    let store = Store::open(&session.common.dir)?;
    // Opened before the moves are read, which a foreign root would make look illegal.
    let ply = store.ply(number)?;
    let most = args.lines.unwrap_or(0);
    if store.root().is_none() && most > 0 {
        return Err(bad_usage(
            "--lines needs a store with one root, and this one was built from a file",
        ));
    }
    let root = store.root().unwrap_or(Position::START);
    let castling = if session.common.chess960 { Castling::Chess960 } else { store.castling() };
    let position = session.position_from(root, castling)?;
    let Lookup { weight, is_exact, bytes_read, .. } = ply.lookup(&position)?;

    let exact = is_exact.then_some(Quoted(weight));
    let json =
        json!({"ply": number, "fen": Quoted(position), "weight": exact, "bytes_read": bytes_read});
    let verdict = match weight {
        0 => "is not reached".into(),
        1 => "is reached in 1 way".into(),
        _ if !is_exact => "is reached in more than 1 way".into(),
        _ => format!("is reached in {} ways", grouped(weight)),
    };
    let text = format!("{}\n{position}\n{verdict} at ply {number}\n", position.diagram());
    let mut listing = Listing::begin(session, &json, "lines", &text)?;
    if most > 0 {
        let list = |line: &[_]| listing.push_line(line, castling, || root.san_line(line));
        ply.each_line(&position, most, &session.options, list)?;
    }
    listing.end(&json!({}), "")?;
    Ok(Outcome::done_if(weight > 0))
}

fn each(session: &Session, file: &Path, only: Option<u32>) -> Result<Outcome> {
    let store = Store::open(&session.common.dir)?;
    let mut stats = Vec::new();
    for number in only.map_or(0..store.plies()?, |ply| ply..ply + 1) {
        stats.extend(Some(store.stats(number)?).filter(|it| it.stored || only.is_some()));
    }
    let plies = stats.iter().map(|it| store.ply(it.ply)).collect::<Result<Vec<_>>>()?;
    let numbers = Vec::from_iter(stats.iter().map(|it| it.ply));
    let names: String = numbers.iter().map(|ply| format!("\tply {ply}")).collect();
    let header = format!("fen\tfirst ply{names}\n");
    let mut listing = Listing::begin(session, &json!({"plies": numbers}), "positions", &header)?;
    let castling = if session.common.chess960 { Castling::Chess960 } else { store.castling() };
    PositionFile::new(file, castling).look_up(&plies, &session.options, |position, weights| {
        let first = weights.iter().position(|&weight| weight > 0).map(|place| numbers[place]);
        let exact =
            weights.iter().zip(&stats).map(|(&it, ply)| (ply.has_weights || it < 2).then_some(it));
        let quoted = Vec::from_iter(exact.clone().map(|weight| weight.map(Quoted)));
        let json = json!({"fen": Quoted(position), "first_ply": first, "weights": quoted});
        listing.push(&json, || {
            let cell =
                |it: Option<u128>| it.map_or("\tmany".into(), |weight| format!("\t{weight}"));
            let first = first.map_or("-".into(), |ply| ply.to_string());
            format!("{position}\t{first}{}\n", String::from_iter(exact.map(cell)))
        })?;
        session.check_reader()
    })?;
    listing.end(&json!({}), "")?;
    Ok(Outcome::Done)
}
