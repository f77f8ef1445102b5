//! `uniqpos solve`

mod collection;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args};
use serde_json::json;
use uniqpos::Result;
use uniqpos::solve::{
    Aim, Collection, HelpedAim, HelpedSearch, MAX_MATE_LENGTH, MateSearch, Review, SplitProblem,
    Stipulation,
};

use self::collection::ProofReport;
use crate::flags;
use crate::outcome::Outcome;
use crate::session::{Session, bad_usage};
use crate::ui::listing::Listing;
use crate::ui::output::{Quoted, joined, present};
use crate::ui::verdict::{HelpedVerdict, Verdict, in_uci, review_json, tries_json};

// What is asked, on one machine or on a cluster. A doc comment would replace the command's help.
#[derive(Args)]
#[command(group(ArgGroup::new("problems").required(true).multiple(true).args(["file", "stip", "mate", "helpmate"])))]
#[command(group(ArgGroup::new("stipulation").args(["stip", "mate", "helpmate"])))]
pub struct ProblemArgs {
    /// Problems in EPD, PGN, a table or Popeye's language; answers are kept under --dir, so it resumes
    file: Option<PathBuf>,
    /// #N, =N, s#N, r#N, semi-r#N, exact-#N, h#N, h=N, hs#N, hr#N, diaN, or a series such as ser-#N, ser-h#N, ser-h=N, ser-s#N, ser-r#N or ser-diaN; helped play and proof games take half moves, as in h#2.5
    #[arg(long)]
    stip: Option<Stipulation>,
    /// The same as --stip "#N": find every first move that forces mate within N moves
    #[arg(long, value_name = "N", value_parser = flags::moves())]
    mate: Option<u8>,
    /// The same as --stip "h#N": list every line of exactly N moves that ends in mate
    #[arg(long, value_name = "N", value_parser = half_moves)]
    helpmate: Option<u32>,
    /// Stop at the first mate that is proved, whether it is the shortest or not
    #[arg(long, conflicts_with = "sound")]
    pub any: bool,
    /// Judge it as a composer would: cooks, short solutions, duals, set play and tries
    #[arg(long)]
    pub sound: bool,
    /// The solutions that the composer intends; more are a cook [default: 1 for Popeye or with --sound]
    #[arg(long, value_name = "N", conflicts_with = "any", value_parser = clap::value_parser!(u64).range(1..))]
    pub solutions: Option<u64>,
    /// Give up on a problem after this long, with what is proved by then
    #[arg(long, value_name = "SECONDS", value_parser = flags::seconds)]
    pub time: Option<Duration>,
}

#[derive(Args)]
#[command(after_help = "With --stip, --fen may be a bare placement.
Examples:
  uniqpos solve --stip \"#2\" --sound --fen kbK5/pp6/1P6/8/8/8/8/R7
  uniqpos solve problems.inp
  uniqpos solve long-mates.epd --any --time 10
  uniqpos solve --stip h#2")]
pub struct SolveArgs {
    #[command(flatten)]
    pub problem: ProblemArgs,
    /// Also list the moves that fail to exactly one defence
    #[arg(long, conflicts_with_all = ["helpmate", "any"])]
    tries: bool,
    /// Show every defence and each quickest answer, to this many plies
    #[arg(long, value_name = "PLIES", conflicts_with = "helpmate")]
    tree: Option<u32>,
    /// Write the solution tree as PGN with variations
    #[arg(long, value_name = "FILE", conflicts_with = "helpmate")]
    pgn: Option<PathBuf>,
    /// List only this many solutions of helped play [default: all]
    #[arg(long, value_name = "MAX", conflicts_with = "mate")]
    lines: Option<u64>,
}

fn half_moves(text: &str) -> Result<u32, String> {
    let plies = text.parse::<f64>().map(|moves| 2.0 * moves).ok();
    let plies = plies.filter(|plies| {
        plies.fract() == 0.0 && (1.0..=2.0 * f64::from(MAX_MATE_LENGTH)).contains(plies)
    });
    plies
        .map(|plies| plies as u32)
        .ok_or_else(|| format!("expected whole or half moves from 0.5 to {MAX_MATE_LENGTH}"))
}

impl ProblemArgs {
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn positions(&self) -> flags::Positions {
        flags::Positions::from_file_if(self.file.is_some())
    }

    pub fn stipulation(&self) -> Option<Stipulation> {
        let mate = self.mate.map(|moves| Stipulation::Forced(Aim::Mate, moves));
        self.stip
            .or(mate)
            .or(self.helpmate.map(|plies| Stipulation::Helped(HelpedAim::Mate, plies)))
    }

    pub fn collection(&self, session: &Session, file: &Path) -> Collection {
        let mut collection = Collection::new(file);
        collection.castling = session.castling();
        collection.stipulation = self.stipulation();
        collection.any = self.any;
        collection.review = self.sound;
        collection.solutions = self.solutions.map(u128::from);
        collection.time = self.time;
        collection
    }

    fn wants_review(&self) -> bool {
        self.sound || self.solutions.is_some()
    }

    fn intended_solutions(&self) -> u128 {
        self.solutions.map_or(1, u128::from)
    }

    /// A problem that breaks the composer's own number of solutions has failed.
    fn outcome(&self, solved: Outcome, review: Option<&Review>) -> Outcome {
        let is_cooked = self.solutions.is_some() && review.is_some_and(|review| review.is_cooked);
        if is_cooked { Outcome::done_if(false) } else { solved }
    }

    pub fn split(&self, session: &Session) -> Result<SplitProblem> {
        let stipulation =
            self.stipulation().ok_or_else(|| bad_usage("--fen needs --stip, and no file"))?;
        if self.wants_review() {
            return Err(bad_usage(
                "--sound and --solutions need the whole problem; on a cluster, put it in a file",
            ));
        }
        let mut split = SplitProblem::new(session.diagram(stipulation)?, stipulation);
        split.any = self.any;
        split.time = self.time;
        Ok(split)
    }
}

pub fn run(session: &Session, args: &SolveArgs) -> Result<Outcome> {
    let has_forced_flags =
        args.problem.any || args.tries || args.tree.is_some() || args.pgn.is_some();
    match (args.problem.file(), args.problem.stipulation()) {
        (Some(file), _) => {
            let mut collection = args.problem.collection(session, file);
            collection.tries = args.tries;
            collection.tree_plies = args.tree;
            collection.lines = args.lines;
            collection.pgn = args.pgn.clone();
            collection::run(session, &collection)
        }
        (_, Some(Stipulation::Forced(aim, moves))) if args.lines.is_none() => {
            forced(session, args, aim, moves)
        }
        (_, stipulation) => match stipulation.and_then(HelpedSearch::of) {
            Some(search) if !has_forced_flags => helped(session, args, search),
            _ => Err(bad_usage(
                "--lines is for helped play, and --any, --tries, --tree and --pgn are for forced play",
            )),
        },
    }
}

/// The result of what a cluster has solved.
pub fn print_shared(session: &Session, args: &ProblemArgs) -> Result<Outcome> {
    if let Some(file) = args.file() {
        return collection::run(session, &args.collection(session, file));
    }
    let split = args.split(session)?;
    let proof = split.solve(&session.common.dir, &session.options)?;
    let report = ProofReport::new(&split.position, split.stipulation, &proof, session.castling())?;
    session.print(&report, || format!("{}\n{}", report.headline(), report.listed))?;
    Ok(report.outcome())
}

fn forced(session: &Session, args: &SolveArgs, aim: Aim, moves: u8) -> Result<Outcome> {
    let root = session.diagram(Stipulation::Forced(aim, moves))?;
    let castling = session.castling();
    let mut search = MateSearch::within(moves);
    search.aim = aim;
    search.any = args.problem.any;
    search.review = args.problem.wants_review();
    search.solutions = args.problem.intended_solutions();
    search.time = args.problem.time;
    search.tries = args.tries;
    search.layout = args.tree.is_none() && !session.common.json;
    search.tree_plies = args.tree.unwrap_or(search.tree_plies);
    search.pgn = args.pgn.clone();
    let mate = search.run(&root, &session.options)?;

    let verdict = Verdict::new(&root, castling, &mate.proof)?;
    // A review lists its own.
    let tries = mate.tries.as_ref().filter(|tries| tries.is_empty() || mate.review.is_none());
    let own = present(json!({
        "nodes": Quoted(mate.nodes),
        "main_line": mate.tree.as_ref().map(|tree| in_uci(&tree.main_line(), castling)),
        "tries": tries.map(|tries| tries_json(tries, castling)),
    }));
    let json = joined([json!(verdict), own, review_json(mate.review.as_ref(), castling)]);
    let mut text = format!("{}\n{}", verdict.text, mate.text);
    match &mate.tree {
        Some(tree) if mate.proof.shortest().is_none() && !mate.proof.keys.is_empty() => {
            text += &(root.san_line(&tree.main_line())? + "\n");
        }
        Some(tree) if args.tree.is_some() => text += &tree.outline(),
        None if mate.proof.is_complete => {
            session.warn("the time ran out before the tries and the tree were done");
        }
        _ => {}
    }
    session.print(&json, || text)?;
    Ok(args.problem.outcome(verdict.outcome(), mate.review.as_ref()))
}

fn helped(session: &Session, args: &SolveArgs, mut search: HelpedSearch) -> Result<Outcome> {
    let HelpedSearch { aim, plies, .. } = search;
    let stipulation = Stipulation::Helped(aim, plies);
    let diagram = session.diagram(stipulation)?;
    let castling = session.castling();
    search.time = args.problem.time;
    search.review = args.problem.wants_review();
    search.solutions = args.problem.intended_solutions();
    let found = search.run(&diagram, &session.options)?;

    let verdict = HelpedVerdict::new(found.as_ref().map(|it| &it.proof), aim, plies, castling);
    let review = found.as_ref().and_then(|it| it.review.as_ref());
    let json = joined([json!(verdict), review_json(review, castling)]);
    let text = format!("{}\n", verdict.text);
    let Some(found) = &found else {
        return session.print(&json, || text).map(|()| verdict.outcome());
    };
    let mut listing = Listing::begin(session, &json, "lines", &text)?;
    let mut room = args.lines.unwrap_or(u64::MAX);
    if room > 0 {
        found.each_line(&session.options, |line| {
            listing.push_line(line, castling, || stipulation.spell(&diagram, line))?;
            room -= 1;
            Ok(room > 0)
        })?;
    }
    listing.end(&json!({}), &review.map(ToString::to_string).unwrap_or_default())?;
    Ok(args.problem.outcome(verdict.outcome(), review))
}
