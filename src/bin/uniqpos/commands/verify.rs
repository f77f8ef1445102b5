//! `uniqpos verify`

use std::path::PathBuf;

use clap::Args;
use uniqpos::{PlyCheck, Result, Verify};

use crate::flags;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output;

#[derive(Args)]
pub struct VerifyArgs {
    /// Only this ply
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    pub ply: Option<u32>,
    /// Also derive each digest from the ply before, without deduplicating, and compare
    #[arg(long)]
    pub deep: bool,
    /// Rebuild the damaged files, and only those
    #[arg(long)]
    pub repair: bool,
    /// The file that ply 0 came from, if that ply needs repair
    #[arg(long, value_name = "FILE", requires = "repair")]
    roots: Option<PathBuf>,
}

impl VerifyArgs {
    pub fn verify(&self, session: &Session) -> Result<Verify> {
        let mut verify = Verify::default();
        verify.origin = session.origin(self.roots.as_deref())?;
        verify.ply = self.ply;
        verify.deep = self.deep;
        verify.repair = self.repair;
        Ok(verify)
    }
}

pub fn run(session: &Session, args: &VerifyArgs) -> Result<Outcome> {
    let findings = args.verify(session)?.run(&session.common.dir, &session.options)?;
    for error in findings.damage.iter().chain(&findings.in_doubt) {
        session.complain(error);
    }

    session.print(&findings, || {
        let rows = findings.plies.iter().map(|found| {
            vec![
                found.ply.to_string(),
                found.digest.map_or("-".into(), hex),
                state(found, args.deep),
            ]
        });
        let repaired: String =
            findings.repaired.iter().map(|file| format!("repaired {}\n", file.display())).collect();
        let subject = args.ply.map_or("The store".into(), |ply| format!("Ply {ply}"));
        let verdict = match findings.plies.iter().filter(|found| found.digest.is_none()).count() {
            _ if !findings.is_sound() => format!("{subject} is NOT sound."),
            0 => format!("{subject} is sound."),
            _ if args.ply.is_some() => {
                format!("{subject} is not stored, so nothing of it could be read.")
            }
            _ => "The stored plies are sound. Nothing could be read of the others.".into(),
        };
        format!("{repaired}{}{verdict}\n", output::table(&["ply", "<digest", "<state"], rows))
    })?;
    Ok(if findings.damage.is_empty() {
        Outcome::done_if(findings.is_sound())
    } else {
        Outcome::Damaged
    })
}

fn hex(digest: u64) -> String {
    format!("{digest:016x}")
}

fn state(found: &PlyCheck, is_deep: bool) -> String {
    match (found.digest, found.derived.map(hex)) {
        _ if found.damaged => "DAMAGED".into(),
        (Some(_), Some(derived)) if found.disagrees() => {
            format!("DISAGREES with the derived {derived}")
        }
        (Some(_), Some(_)) => "ok, and equals the derived digest".into(),
        (Some(_), None) if is_deep => "ok; the ply before is not there to derive from".into(),
        (Some(_), None) => "ok".into(),
        (None, Some(derived)) => format!("not stored; derived as {derived}"),
        (None, None) => "not stored".into(),
    }
}
