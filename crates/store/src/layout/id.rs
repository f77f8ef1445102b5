//! A layout's part of an id. The text must never change for anything that is stored.

use std::fmt::Write;

use base::id::list;

use super::{Cut, LargeClass, Layout, Pieces};

impl Layout {
    pub fn id_text(&self) -> String {
        let mut item = format!("{{\"shards\":{}", self.shards);
        match &self.cut {
            Cut::ByBlock(cut) => {
                let _ = write!(item, ",\"large\":{}", list(cut.large.iter().map(large_class)));
                let _ = write!(item, ",\"reserved\":{}", cut.reserved);
                if cut.coarse {
                    item += ",\"coarse\":true";
                }
            }
            Cut::ByGroup(cut) => {
                let heavy = cut.heavy.iter().map(|group| list(group.0.planes()));
                let _ = write!(item, ",\"heavy\":{}", list(heavy));
                if let Some(crowded) = &cut.crowded {
                    let _ = write!(item, ",\"crowded\":{}", list(crowded.iter()));
                }
            }
        }
        if self.capped {
            item += ",\"capped\":true";
        }
        item + "}"
    }
}

fn large_class(large: &LargeClass) -> String {
    let class = large.class.counts().to_string();
    match &large.pieces {
        Pieces::Stripes { bounds, shifts } => list([class, list(bounds), list(shifts)]),
        Pieces::Members { shifts } => list([class, list(shifts)]),
    }
}
