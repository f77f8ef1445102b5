//! A layout's part of an id. The text must never change for anything that is stored.

use std::fmt::Write;

use base::id::list;

use super::{Cut, LargeSignature, Layout, Pieces};
use tiles::Restriction;

impl Layout {
    pub fn id_text(&self) -> String {
        let mut item = format!("{{\"shards\":{}", self.shards);
        match &self.cut {
            Cut::ByBlock(cut) => {
                let _ = write!(item, ",\"large\":{}", list(cut.large.iter().map(large_signature)));
                let _ = write!(item, ",\"reserved\":{}", cut.reserved);
                if cut.coarse {
                    item += ",\"coarse\":true";
                }
            }
            Cut::ByMover(cut) => {
                let heavy = cut.heavy.iter().map(|mover| list(mover.0.planes()));
                let _ = write!(item, ",\"heavy\":{}", list(heavy));
                if let Some(crowded) = &cut.crowded {
                    let _ = write!(item, ",\"crowded\":{}", list(crowded.iter()));
                }
            }
        }
        if self.no_weights {
            item += ",\"capped\":true";
        }
        if let Some(Restriction { range, is_of_parents, .. }) = self.restriction {
            let _ = write!(item, ",\"only\":[{},{},{is_of_parents}]", range.start, range.end);
        }
        item + "}"
    }
}

fn large_signature(large: &LargeSignature) -> String {
    let signature = large.signature.counts().to_string();
    match &large.pieces {
        Pieces::Stripes { bounds, shifts } => list([signature, list(bounds), list(shifts)]),
        Pieces::Opponents { shifts } => list([signature, list(shifts)]),
    }
}
