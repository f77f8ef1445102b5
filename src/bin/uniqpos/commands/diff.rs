//! `uniqpos diff`

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use uniqpos::{Certificate, Difference, Position, Result, Store};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::output::{self, Quoted};

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos diff ours.json theirs.json
  uniqpos diff store-a store-b --ply 7")]
pub struct DiffArgs {
    /// A certificate, or a store
    a: PathBuf,
    /// Another of the same kind
    b: PathBuf,
    /// Compare only this ply of two stores [default: all that both have]
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: Option<u32>,
    /// List at most this many positions
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: u32,
}

#[derive(Serialize)]
struct CertificatesJson {
    same: bool,
    classes: Vec<usize>,
}

#[derive(Serialize)]
struct StoresJson {
    same: bool,
    ply: Option<u32>,
    differences: Vec<DifferenceJson>,
    more: bool,
}

#[derive(Serialize)]
struct DifferenceJson {
    fen: Quoted<Position>,
    a: Quoted<u128>,
    b: Quoted<u128>,
}

pub fn run(session: &Session, args: &DiffArgs) -> Result<Outcome> {
    match (args.a.is_dir(), args.b.is_dir()) {
        (false, false) if args.ply.is_some() => {
            Err(bad_usage("--ply is for two stores, which are folders"))
        }
        (false, false) => certificates(session, args),
        _ if args.a.is_file() || args.b.is_file() => {
            Err(bad_usage("name two certificates, or two stores"))
        }
        _ => stores(session, args),
    }
}

fn certificates(session: &Session, args: &DiffArgs) -> Result<Outcome> {
    let a = Certificate::read(&args.a, &session.options)?;
    let b = Certificate::read(&args.b, &session.options)?;
    let json = CertificatesJson { same: a == b, classes: a.differences(&b)? };
    session.print(&json, || {
        if json.same {
            return "The certificates are the same.\n".into();
        }
        let row =
            |name: String, one: u128, other: u128| vec![name, one.to_string(), other.to_string()];
        let rows = json
            .classes
            .iter()
            .map(|&class| row(class.to_string(), a.classes()[class], b.classes()[class]));
        let table = output::table(
            &["class", "a", "b"],
            rows.chain([row("total".into(), a.nodes(), b.nodes())]),
        );
        format!("{table}The certificates DIFFER, in {} classes.\n", json.classes.len())
    })?;
    Ok(Outcome::done_if(json.same))
}

fn stores(session: &Session, args: &DiffArgs) -> Result<Outcome> {
    let found = Store::open(&args.a)?.diff(
        &Store::open(&args.b)?,
        args.ply,
        args.limit as usize,
        &session.options,
    )?;
    if found.ply.is_none() && found.same_plies.is_empty() {
        return Err(bad_usage("no ply to compare is stored in both; build one, or name another"));
    }
    let difference = |&Difference { position, weights: [a, b], .. }: &_| DifferenceJson {
        fen: Quoted(position),
        a: Quoted(a),
        b: Quoted(b),
    };
    let json = StoresJson {
        same: found.ply.is_none(),
        ply: found.ply,
        differences: found.differences.iter().map(difference).collect(),
        more: found.has_more,
    };
    session.print(&json, || {
        let Some(ply) = found.ply else {
            return format!(
                "The stores are the same, position by position in plies {:?}.\n",
                found.same_plies
            );
        };
        let rows = json
            .differences
            .iter()
            .map(|it| vec![it.a.0.to_string(), it.b.0.to_string(), it.fen.0.to_string()]);
        let more = if found.has_more { " More positions differ; raise --limit." } else { "" };
        format!(
            "{}The stores DIFFER at ply {ply}.{more}\n",
            output::table(&["a", "b", "<fen"], rows)
        )
    })?;
    Ok(Outcome::done_if(json.same))
}
