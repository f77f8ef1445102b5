//! Where a store's ply 0 comes from.

use std::path::{Path, PathBuf};

use base::error::Result;
use base::runtime::Context;
use chess::{Castling, Position};
use formats::weights::Weights;
use plies::enumerate::Roots;
use plies::enumerate::roots::{AllStarts, RootsFile};
use store::StoreFolder;
use store::manifest::Root;

/// Where a store's ply 0 comes from. A store that has another root is refused.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Origin {
    /// Whatever the store has; for a new store, the start position.
    #[default]
    AsStored,
    /// One position.
    Position(Position, Castling),
    /// A file of positions, with weights or without: FEN, EPD, CSV or any export. Of games and
    /// lines of moves, the last positions are taken.
    File(PathBuf, Castling),
    /// All 960 starts of Chess960.
    Chess960Starts,
}

/// An origin whose file, if it has one, has been read through.
pub struct OpenOrigin<'a> {
    pub root: Option<Root>,
    roots: Option<Box<dyn Roots + 'a>>,
}

impl Origin {
    pub(crate) fn open<'a>(&self, context: &'a Context) -> Result<OpenOrigin<'a>> {
        Ok(match self {
            Origin::AsStored => OpenOrigin { root: None, roots: None },
            Origin::Position(position, castling) => {
                OpenOrigin { root: Some(Root::single(position, *castling)), roots: None }
            }
            Origin::File(path, castling) => {
                let file = RootsFile::open(context, path, *castling, Weights::Read)?;
                OpenOrigin { root: Some(file.root.clone()), roots: Some(Box::new(file)) }
            }
            Origin::Chess960Starts => {
                let starts = AllStarts::new()?;
                OpenOrigin { root: Some(starts.root()), roots: Some(Box::new(starts)) }
            }
        })
    }
}

impl OpenOrigin<'_> {
    pub fn roots(&self) -> Option<&dyn Roots> {
        self.roots.as_deref()
    }

    pub fn check(&self, store: &StoreFolder) -> Result<()> {
        self.root.as_ref().map_or(Ok(()), |root| store.expect_root(root))
    }

    /// The store in a folder, if there is one. It must have this origin.
    pub fn find_store(&self, dir: &Path) -> Result<Option<StoreFolder>> {
        let Some(store) = StoreFolder::find(dir)? else { return Ok(None) };
        self.check(&store)?;
        Ok(Some(store))
    }

    /// The root that a store in this folder has, or would get.
    pub fn root_in(&self, dir: &Path) -> Result<Root> {
        let stored = self.find_store(dir)?.map(|store| store.manifest.root);
        let root = self.root.clone().or(stored);
        Ok(root.unwrap_or_else(|| Root::single(&Position::START, Castling::Standard)))
    }

    pub fn open_store(&self, dir: &Path) -> Result<StoreFolder> {
        let store = StoreFolder::open(dir)?;
        self.check(&store)?;
        Ok(store)
    }
}
