//! `uniqpos recount`

use clap::Args;
use serde_json::json;
use uniqpos::units::grouped;
use uniqpos::{Comparison, Formation, Published, Recount, RecountedCounts, Result};

use crate::commands::{perft, stats};
use crate::flags;
use crate::outcome::Outcome;
use crate::session::Session;
use crate::ui::output::{self, Quoted, marked};

#[derive(Args)]
#[command(
    after_help = "It needs no store. A long count keeps one small file in --dir, to resume from.
Examples:
  uniqpos recount --ply 8
  uniqpos recount --ply 12 --formation \"c4 d4 e4 f4 g3\""
)]
pub struct RecountArgs {
    /// The ply to count
    #[arg(long, value_name = "N", value_parser = flags::plies())]
    ply: u32,
    /// Count only the positions in which these are the advanced pawns of the side to move, or
    /// `none`; may be repeated
    #[arg(long = "formation", value_name = "SQUARES")]
    formations: Vec<Formation>,
}

pub fn run(session: &Session, args: &RecountArgs) -> Result<Outcome> {
    let ply = args.ply;
    let root =
        if session.has_all_starts() { session.position()? } else { perft::root_of(session)? };
    let mut recount = Recount::new(root, ply);
    recount.formations = args.formations.clone();
    // Its tables come and go with each formation, and a huge page is cleared whole.
    crate::allocator::use_huge_pages(false);
    let found = recount.run(&session.common.dir, &session.options)?;
    let RecountedCounts { unique, once } = found.totals;
    let published =
        if args.formations.is_empty() { Published::at(&root, ply) } else { Published::default() };
    let totals = [
        Comparison::new("unique", unique, published.unique),
        Comparison::new("once", once, published.once),
    ];
    let agrees = stats::compare(session, ply, totals);
    let json = json!({
        "root": Quoted(root),
        "ply": ply,
        "unique": unique,
        "once": once,
        "agrees_with_published": agrees,
    });
    session.print(&json, || {
        let row = |formation: &Formation| {
            let counts = found.formations.get(formation).copied().unwrap_or_default();
            vec![formation.to_string(), grouped(counts.unique) + "  ", grouped(counts.once) + "  "]
        };
        let [unique, once] = totals.map(marked);
        let total = (args.formations.len() != 1).then(|| vec!["all".into(), unique, once]);
        let table = output::table(
            &["<formation", "positions  ", "reached once  "],
            args.formations.iter().map(row).chain(total),
        );
        let legend = if agrees.is_some() { stats::LEGEND } else { "" };
        format!("Ply {ply} from {root}\n{table}{legend}")
    })?;
    Ok(Outcome::done_if(agrees != Some(false)))
}
