//! `uniqpos verify`

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::session::Session;
use super::{Outcome, args, output};
use crate::enumerate::Roots;
use crate::error::{Error, ErrorKind, Result};
use crate::verify::repair::{open_for_repair, repair};
use crate::verify::check::{Verification, PlyCheck, verify};

#[derive(Args)]
pub struct VerifyArgs {
    /// Only this ply
    #[arg(long, value_name = "N", value_parser = args::plies())]
    ply: Option<u32>,
    /// Also derive each digest from the ply before, without deduplicating, and compare
    #[arg(long)]
    deep: bool,
    /// Rebuild the damaged files, and only those
    #[arg(long)]
    repair: bool,
    /// The file that ply 0 came from, if that ply needs repair
    #[arg(long, value_name = "FILE", requires = "repair")]
    roots: Option<PathBuf>,
}

fn files(findings: &Verification) -> Vec<String> {
    findings.damage.iter().filter_map(Error::file).map(|file| file.display().to_string()).collect()
}

pub fn run(session: &Session, args: &VerifyArgs) -> Result<Outcome> {
    let (context, dir) = (&session.context, &session.common.dir);
    if let Some(refusal) = session.store().err().filter(|error| error.kind() != ErrorKind::Damaged)
    {
        return Err(refusal);
    }
    let mut findings = verify(context, dir, args.ply, args.deep)?;
    let mut repaired = Vec::new();
    if args.repair && !findings.damage.is_empty() {
        let writer = open_for_repair(dir, &session.disk)?;
        let file = session.roots(args.roots.as_deref())?;
        file.as_ref().map_or(Ok(()), |file| writer.store.expect_root(&file.root))?;
        repair(context, &writer, &findings, file.as_ref().map(|file| file as &dyn Roots))?;
        repaired = files(&findings);
        findings = verify(context, dir, args.ply, args.deep)?;
    }

    findings.damage.iter().for_each(|error| session.say(&format!("error: {error}")));
    let agrees = !findings.plies.iter().any(PlyCheck::disagrees);
    let ok = agrees && findings.damage.is_empty();
    let hex = |digest: Option<u64>| digest.map(|digest| format!("{digest:016x}"));
    let plies = findings.plies.iter().map(|found| {
        json!({"ply": found.ply, "digest": hex(found.digest), "derived_digest": hex(found.derived)})
    });
    let json = json!({"ok": ok, "plies": plies.collect::<Vec<_>>(), "damaged": files(&findings), "repaired": repaired});
    session.print(json, || {
        let rows = findings.plies.iter().map(|found| {
            let state = match (found.digest, hex(found.derived)) {
                _ if found.damaged => "DAMAGED".into(),
                (Some(_), Some(derived)) if found.disagrees() => {
                    format!("DISAGREES with the derived {derived}")
                }
                (Some(_), Some(_)) => "ok, and equals the derived digest".into(),
                (Some(_), None) if args.deep => {
                    "ok; the ply before is not there to derive from".into()
                }
                (Some(_), None) => "ok".into(),
                (None, Some(derived)) => format!("not stored; derived as {derived}"),
                (None, None) => "not stored".into(),
            };
            vec![found.ply.to_string(), hex(found.digest).unwrap_or("-".into()), state]
        });
        let repaired: String = repaired.iter().map(|file| format!("repaired {file}\n")).collect();
        let verdict = if ok { "The store is sound." } else { "The store is NOT sound." };
        format!("{repaired}{}{verdict}\n", output::table(&["ply", "<digest", "<state"], rows))
    })?;
    Ok(if findings.damage.is_empty() { Outcome::done_if(agrees) } else { Outcome::Damaged })
}
