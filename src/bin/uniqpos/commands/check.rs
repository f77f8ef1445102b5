//! `uniqpos check`

use std::path::{Path, PathBuf};

use clap::Args;
use uniqpos::uci::PerftCommand;
use uniqpos::{Certificate, Check, Position, Record, Result, Store};

use crate::flags::{self, EngineArgs};
use crate::outcome::Outcome;
use crate::session::Session;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos check perft10.json --share 0.1%
  uniqpos check perft7.json --class 1234 --engine stockfish")]
pub struct CheckArgs {
    /// A certificate, as `perft --certificate` writes it
    pub file: PathBuf,
    /// Recount this share of the classes: 0.01 or 1%
    #[arg(long, default_value = "1%", value_parser = flags::share)]
    pub share: f64,
    /// Picks the classes [default: random]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Recount this class instead; may be repeated
    #[arg(long = "class", value_name = "I", value_delimiter = ',', conflicts_with_all = ["share", "seed"])]
    pub classes: Vec<usize>,
    #[command(flatten)]
    pub engine: EngineArgs,
    /// What makes the engine count
    #[arg(long, value_name = "TEXT", requires = "engine", default_value_t)]
    pub perft_command: PerftCommand,
}

impl CheckArgs {
    pub fn check(&self, session: &Session) -> Result<Check> {
        let mut check = Check::new(Certificate::read(&self.file, &session.options)?);
        check.share = self.share;
        check.seed = self.seed;
        check.classes = self.classes.clone();
        check.engine = self.engine.setup(session.castling());
        check.perft_command = self.perft_command.clone();
        Ok(check)
    }
}

/// `--dir`, unless that is for another root. The default store is the start position's until the
/// user builds another there.
pub fn store_for(session: &Session, root: Position) -> PathBuf {
    let dir = &session.common.dir;
    let is_usable = match Store::open(dir) {
        Ok(store) => store.root() == Some(root),
        Err(_) => root == Position::START || dir != Path::new(flags::DEFAULT_DIR),
    };
    let name: String =
        Record::from(&root).as_bytes().iter().map(|byte| format!("{byte:02x}")).collect();
    if is_usable { dir.clone() } else { dir.join(format!("check-{name}")) }
}

pub fn run(session: &Session, args: &CheckArgs) -> Result<Outcome> {
    let check = args.check(session)?;
    let certificate = &check.certificate;
    let dir = store_for(session, certificate.root());
    let checked = check.run(&dir, &session.options)?;
    session.print(&checked, || {
        let mut text = format!(
            "perft({}) = {} from {}\n",
            certificate.depth(),
            certificate.nodes(),
            certificate.root()
        );
        for &(class, found) in &checked.disagreeing {
            text += &format!(
                "class {class}: the certificate says {}, but the recount {found}\n",
                certificate.classes()[class]
            );
        }
        if !checked.adds_up {
            text += "The classes do NOT add up to the total.\n";
        }
        if let Some(published) = checked.published.filter(|&it| it != certificate.nodes()) {
            text += &format!("The total DISAGREES with the published {published}.\n");
        }
        let seed = if args.classes.is_empty() {
            format!(" (seed {})", checked.seed)
        } else {
            String::new()
        };
        let verdict = if checked.disagreeing.is_empty() {
            "all agree".into()
        } else {
            format!("{} DISAGREE", checked.disagreeing.len())
        };
        text + &format!(
            "Recounted {} of {} classes{seed}, with {:.2}% of the total: {verdict}.\n",
            checked.classes.len(),
            Certificate::CLASSES,
            100.0 * checked.share_of_total
        )
    })?;
    session.inform(&format!("The plies for this check are kept in {}.", dir.display()));
    Ok(Outcome::done_if(checked.is_confirmed()))
}
