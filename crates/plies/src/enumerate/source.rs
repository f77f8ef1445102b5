//! What a step starts from.

use base::error::Result;
use chess::{Visit, Weighted};
use store::FinishedPly;

use super::overlay::Overlay;

/// The positions of a ply that has no parents, such as ply 0. They may repeat, and can be gone
/// through more than once.
pub trait Roots: Sync {
    fn count(&self) -> u64;
    fn each(&self, visit: Visit) -> Result<()>;
}

impl Roots for Vec<Weighted> {
    fn count(&self) -> u64 {
        self.len() as u64
    }

    fn each(&self, visit: Visit) -> Result<()> {
        visit(self)
    }
}

/// What a shuffle deduplicates.
pub enum Source<'a> {
    Roots(Box<dyn Roots + 'a>),
    /// Every move of every position of some plies. Each is a *branch*, which a merge can tell apart.
    Children(Vec<FinishedPly>),
    Overlay(Overlay),
}

impl<R: Roots + ?Sized> Roots for &R {
    fn count(&self) -> u64 {
        R::count(self)
    }

    fn each(&self, visit: Visit) -> Result<()> {
        R::each(self, visit)
    }
}

impl Source<'_> {
    pub fn plies(&self) -> Vec<&FinishedPly> {
        match self {
            Source::Roots(_) => Vec::new(),
            Source::Children(plies) => plies.iter().collect(),
            Source::Overlay(overlay) => overlay.layers.iter().map(|layer| &layer.ply).collect(),
        }
    }

    pub fn branches(&self) -> u32 {
        if let Source::Children(plies) = self { plies.len() as u32 } else { 1 }
    }

    pub fn len(&self) -> u64 {
        match self {
            Source::Roots(roots) => roots.count(),
            _ => self.plies().into_iter().map(FinishedPly::unique).sum(),
        }
    }
}
