//! `uniqpos lookup`

use clap::Args;
use serde_json::json;
use uniqpos::units::grouped;
use uniqpos::{Castling, Lookup, Position, Result, Store};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::Quoted;

#[derive(Args)]
#[command(
    after_help = "Here --fen and --moves name the position sought; moves alone start from the store's root.

Example:
  uniqpos lookup --ply 5 --moves \"e4 e5 Nf3 Nc6 Bb5\" --lines 10"
)]
pub struct LookupArgs {
    /// The ply to look in
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: u32,
    /// List up to this many of the move orders that reach the position
    #[arg(long, value_name = "MAX", num_args = 0..=1, default_missing_value = "1000")]
    lines: Option<u64>,
}

pub fn run(session: &Session, args: &LookupArgs) -> Result<Outcome> {
    if !session.names_position() {
        return Err(bad_usage("name the position to look up with --fen or --moves"));
    }
    let store = Store::open(&session.common.dir)?;
    // Opened before the moves are read, which a foreign root would make look illegal.
    let ply = store.ply(args.ply)?;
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
    let json = json!({"ply": args.ply, "fen": Quoted(position), "weight": exact, "bytes_read": bytes_read});
    let verdict = match weight {
        0 => "is not reached".into(),
        1 => "is reached in 1 way".into(),
        _ if !is_exact => "is reached in more than 1 way".into(),
        _ => format!("is reached in {} ways", grouped(weight)),
    };
    let text = format!("{}\n{position}\n{verdict} at ply {}\n", position.diagram(), args.ply);
    let mut listing = Listing::begin(session, &json, "lines", &text)?;
    if most > 0 {
        let list = |line: &[_]| listing.push_line(line, castling, || root.san_line(line));
        ply.each_line(&position, most, &session.options, list)?;
    }
    listing.end(&json!({}), "")?;
    Ok(Outcome::done_if(weight > 0))
}
