//! `uniqpos check`

use std::path::{Path, PathBuf};

use clap::Args;
use uniqpos::uci::PerftCommand;
use uniqpos::{
    AnyCertificate, Certificate, Check, Confirmation, Formation, FormationCheck, FormationsChecked,
    Mismatch, PlyCertificate, Position, Record, Result, Store, units,
};

use crate::flags::{self, EngineArgs};
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::totals;

#[derive(Args)]
#[command(after_help = "Examples:
  uniqpos check ply10.json --share 5%
  uniqpos check ply10.json --formation \"d4 e4\"
  uniqpos check perft10.json --share 0.1%
  uniqpos check perft7.json --class 1234 --engine stockfish")]
pub struct CheckArgs {
    /// A certificate, as `build`, `perft` or `cluster sum` writes it
    pub file: PathBuf,
    /// Recount this share of a ply's positions, or of a count's classes: 0.01 or 1%
    #[arg(long, default_value = "1%", value_parser = flags::share)]
    pub share: f64,
    /// Picks what is recounted [default: random]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Recount this class instead; may be repeated
    #[arg(long = "class", value_name = "I", value_delimiter = ',', conflicts_with_all = ["share", "seed"])]
    pub classes: Vec<usize>,
    /// Recount this formation of a ply instead, such as "d4 e4"; may be repeated
    #[arg(long = "formation", value_name = "SQUARES", conflicts_with_all = ["share", "seed", "small"])]
    formations: Vec<Formation>,
    /// Recount this many small formations of a ply as well [default: 20]
    #[arg(long, value_name = "N")]
    small: Option<usize>,
    #[command(flatten)]
    pub engine: EngineArgs,
    /// What makes the engine count
    #[arg(long, value_name = "TEXT", requires = "engine", default_value_t)]
    pub perft_command: PerftCommand,
}

impl CheckArgs {
    pub fn check(&self, session: &Session) -> Result<Check> {
        self.of_count(session, Certificate::read(&self.file, &session.options)?)
    }

    fn of_count(&self, session: &Session, certificate: Certificate) -> Result<Check> {
        if !self.formations.is_empty() || self.small.is_some() {
            return Err(bad_usage("--formation and --small are for the certificate of a ply"));
        }
        let mut check = Check::new(certificate);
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
    match AnyCertificate::read(&args.file, &session.options)? {
        AnyCertificate::Count(certificate) => {
            check_count(session, args, &args.of_count(session, certificate)?)
        }
        AnyCertificate::Ply(certificate) => check_ply(session, args, certificate),
    }
}

fn check_ply(session: &Session, args: &CheckArgs, certificate: PlyCertificate) -> Result<Outcome> {
    if !args.classes.is_empty() || args.engine.engine.is_some() {
        return Err(bad_usage("--class and --engine are for the certificate of a count"));
    }
    let mut check = FormationCheck::new(certificate);
    check.share = args.share;
    check.seed = args.seed;
    check.small = args.small.unwrap_or(check.small);
    check.formations = args.formations.clone();
    crate::allocator::use_huge_pages(false);
    let checked = check.run(&session.common.dir, &session.options)?;
    let certificate = &check.certificate;
    totals::compare(session, certificate);
    session.print(&checked, || {
        format!("root: {}\n{}{}", certificate.root(), totals::text(certificate), describe(&checked))
    })?;
    Ok(Outcome::done_if(checked.is_confirmed()))
}

pub fn describe(checked: &FormationsChecked) -> String {
    let Confirmation { positions, share, mismatches, seeds, .. } = &checked.confirmation;
    let mut text = String::new();
    for (recount, mismatches) in
        [("an earlier recount", &checked.earlier_mismatches), ("the recount", mismatches)]
    {
        for Mismatch { formation, claimed, found, .. } in mismatches {
            text += &format!(
                "{formation}: the certificate has {} positions and {} reached once, but {recount} {} and {}\n",
                claimed.unique, claimed.once, found.unique, found.once
            );
        }
    }
    if !checked.adds_up {
        text += "The formations do NOT add up to the totals, or one has figures that cannot be.\n";
    }
    let seed = seeds.first().map(|seed| format!(" (seed {seed})")).unwrap_or_default();
    let verdict = match mismatches.len() {
        0 => "all agree".into(),
        count => format!("{count} DISAGREE"),
    };
    let formations = units::counted(checked.formations.len() as u64, "formation");
    text += &format!("Recounted {formations}{seed}: {verdict}.\n");
    if !checked.is_confirmed() {
        return text + "The certificate is NOT confirmed.\n";
    }
    text + &format!(
        "That confirms {} positions, or {} of the ply, and how many of them are reached once.\n",
        units::grouped(*positions),
        units::percent(*share)
    )
}

fn check_count(session: &Session, args: &CheckArgs, check: &Check) -> Result<Outcome> {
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
