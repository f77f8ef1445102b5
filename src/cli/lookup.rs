//! `uniqpos lookup`

use clap::Args;
use serde_json::json;

use super::output::LineList;
use super::session::Session;
use super::{Outcome, args};
use crate::chess::{Castling, Position};
use crate::error::{Error, ErrorKind, Result};
use crate::query::lines::{draw, each_line};
use crate::runtime::units::grouped;
use crate::store::Store;

#[derive(Args)]
#[command(
    after_help = "Here --fen and --moves name the position sought; moves alone start from the store's root.

Example:
  uniqpos lookup --ply 5 --moves \"e4 e5 Nf3 Nc6 Bb5\" --lines 10"
)]
pub struct LookupArgs {
    /// The ply to look in
    #[arg(long, value_name = "N", value_parser = args::plies())]
    ply: u32,
    /// List up to this many of the move orders that reach the position
    #[arg(long, value_name = "MAX", num_args = 0..=1, default_missing_value = "1000")]
    lines: Option<u64>,
}

pub fn run(session: &Session, args: &LookupArgs) -> Result<Outcome> {
    if !session.names_position() {
        return Err(Error::input("name the position to look up with --fen or --moves"));
    }
    let store = Store::open(&session.common.dir)?;
    // Opened before the moves are read, which a foreign root would make look illegal.
    let ply = store.stored_ply(args.ply)?;
    let (root, most) = (store.root().position(), args.lines.unwrap_or(0));
    if root.is_none() && most > 0 {
        return Err(Error::input(
            "--lines needs a store with one root, and this one was built from a file",
        ));
    }
    let castling = Castling::chess960_if(session.common.chess960 || store.root().chess960);
    let position = session.position_from(root.unwrap_or(Position::START), castling)?;
    let (weight, bytes_read) = ply.weight_of(&position)?;

    let json = json!({"ply": args.ply, "fen": position.to_string(), "weight": weight.to_string(), "bytes_read": bytes_read});
    let verdict = match weight {
        0 => "is not reached".into(),
        1 => "is reached in 1 way".into(),
        _ => format!("is reached in {} ways", grouped(weight)),
    };
    let text = format!("{}\n{position}\n{verdict} at ply {}\n", draw(&position), args.ply);
    let mut list = LineList::begin(session, json, &text, root.unwrap_or(position), castling);
    let (wanted, mut listed) = (weight.min(most.into()), 0);
    if let Some(root) = root.filter(|_| wanted > 0) {
        each_line(&session.context, &root, &position, args.ply, &mut |line| {
            list.push(line)?;
            listed += 1;
            Ok(listed < wanted)
        })?;
    }
    list.end()?;
    if listed < wanted {
        let message = format!(
            "the store says {weight} ways, but a search finds {listed}; run `uniqpos verify --deep`"
        );
        return Err(Error::new(ErrorKind::Disagreement, message));
    }
    Ok(Outcome::done_if(weight > 0))
}
