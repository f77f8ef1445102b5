//! Counts a ply's distinct piece placements, by deduplicating it once more without its rights.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use base::error::Result;
use base::fs::disk::parent;
use base::runtime::Context;
use store::{FinishedPly, Writer};
use tiles::Discard;

use crate::enumerate::overlay::Overlay;

pub fn count_diagrams(context: &Context, ply: &FinishedPly) -> Result<u64> {
    let scratch = Writer::scratch(&ply.manifest.root, parent(&ply.folder), &context.budget)?;
    let diagrams = AtomicU64::new(0);
    let title = format!("diagrams of ply {}", ply.number());
    Overlay::diagrams_of(ply).merge_all(context, &scratch, title, &|merge| {
        diagrams.fetch_add(merge.run(&mut Discard)?.totals.unique, Relaxed);
        Ok(())
    })?;
    Ok(diagrams.into_inner())
}
