//! `uniqpos diff`

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};
use uniqpos::units::counted;
use uniqpos::{
    AnyCertificate, Certificate, Difference, Formation, PlyCertificate, PlyCounts, Result, Store,
};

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
    /// Compare only this ply of two stores [default: all]
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: Option<u32>,
    /// List at most this many positions
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: u32,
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
    let read = |file| AnyCertificate::read(file, &session.options);
    match (read(&args.a)?, read(&args.b)?) {
        (AnyCertificate::Count(a), AnyCertificate::Count(b)) => counts(session, &a, &b),
        (AnyCertificate::Ply(a), AnyCertificate::Ply(b)) => plies(session, &a, &b),
        _ => Err(bad_usage("one certificate is of a ply, and the other of a count")),
    }
}

fn plies(session: &Session, a: &PlyCertificate, b: &PlyCertificate) -> Result<Outcome> {
    let same = a == b;
    let formations = a.differences(b)?;
    session.print(&json!({"same": same, "formations": formations}), || {
        if same {
            return "The certificates are the same.\n".into();
        }
        let cell = |counts: PlyCounts| format!("{:?}", <[u64; 4]>::from(counts));
        let row =
            |&it: &Formation| vec![it.to_string(), cell(a.counts_of(it)), cell(b.counts_of(it))];
        let total = vec!["total".into(), cell(a.totals()), cell(b.totals())];
        let table =
            output::table(&["<formation", "<a", "<b"], formations.iter().map(row).chain([total]));
        let differing = counted(formations.len() as u64, "formation");
        format!("{table}The certificates DIFFER, in {differing}.\n")
    })?;
    Ok(Outcome::done_if(same))
}

fn counts(session: &Session, a: &Certificate, b: &Certificate) -> Result<Outcome> {
    let same = a == b;
    let classes = a.differences(b)?;
    session.print(&json!({"same": same, "classes": classes}), || {
        if same {
            return "The certificates are the same.\n".into();
        }
        let row =
            |name: String, one: u128, other: u128| vec![name, one.to_string(), other.to_string()];
        let rows = classes
            .iter()
            .map(|&class| row(class.to_string(), a.classes()[class], b.classes()[class]));
        let table = output::table(
            &["class", "a", "b"],
            rows.chain([row("total".into(), a.nodes(), b.nodes())]),
        );
        format!("{table}The certificates DIFFER, in {} classes.\n", classes.len())
    })?;
    Ok(Outcome::done_if(same))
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
    let differences = found.differences.iter().map(|&Difference { position, weights: [a, b], .. }| {
        json!({"fen": Quoted(position), "a": Quoted(a), "b": Quoted(b)})
    });
    let differences = Value::from_iter(differences);
    let same = found.ply.is_none();
    let json =
        json!({"same": same, "ply": found.ply, "differences": differences, "more": found.has_more});
    session.print(&json, || {
        let Some(ply) = found.ply else {
            return format!(
                "The stores are the same, position by position in plies {:?}.\n",
                found.same_plies
            );
        };
        if found.is_in_one_store {
            return format!("The stores DIFFER: only one has ply {ply}. They agree up to there.\n");
        }
        let row = |&Difference { position, weights: [a, b], .. }: &_| {
            vec![a.to_string(), b.to_string(), position.to_string()]
        };
        let rows = found.differences.iter().map(row);
        let more = if found.has_more { " More positions differ; raise --limit." } else { "" };
        format!(
            "{}The stores DIFFER at ply {ply}.{more}\n",
            output::table(&["a", "b", "<fen"], rows)
        )
    })?;
    Ok(Outcome::done_if(same))
}
