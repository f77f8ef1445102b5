//! Many positions as ply 0: a table of them, one of our own exports, or the starts of Chess960.

use std::path::Path;

use base::error::{Error, Result};
use base::message::Message;
use base::runtime::{Context, SharedUse, add};
use chess::chess960::STARTS;
use chess::{Castling, Position, Visit, Weighted};
use formats::input::{self, Rereadable};
use formats::unpack::{self, Member};
use formats::weights::{self, Weights};
use formats::{binary, parquet};
use store::manifest::Root;

use super::source::Roots;

pub struct RootsFile<'a> {
    context: &'a Context,
    file: Rereadable,
    weights: Weights,
    count: u64,
    pub root: Root,
}

impl<'a> RootsFile<'a> {
    /// Reads the file through once, so that a bad line is found before anything is written.
    pub fn open(
        context: &'a Context,
        path: &Path,
        castling: Castling,
        weights: Weights,
    ) -> Result<RootsFile<'a>> {
        let file = Rereadable::new(path, &context.budget)?;
        let root =
            Root { fen: None, chess960: castling == Castling::Chess960, digest: 0, paths: 0 };
        let unread = RootsFile { context, file, weights, count: 0, root };
        let (count, root) = unread.read(&|warning| context.warn(warning), &mut |_| Ok(()))?;
        if count == 0 {
            return Err(Error::input(format!("{} holds no positions", path.display())));
        }
        Ok(RootsFile { count, root, ..unread })
    }

    /// Visits its positions in order, so many at a time.
    pub fn each_round(
        &self,
        size: usize,
        visit: &mut dyn FnMut(&[Position]) -> Result<()>,
    ) -> Result<()> {
        let mut round = Vec::new();
        self.each(&mut |batch| {
            for one in batch {
                round.push(one.position);
                if round.len() >= size {
                    visit(&round)?;
                    round.clear();
                }
            }
            Ok(())
        })?;
        visit(&round)
    }

    fn read(&self, warn: &dyn Fn(Message), visit: Visit) -> Result<(u64, Root)> {
        let mut count = 0;
        let mut root = Root { digest: 0, paths: 0, ..self.root.clone() };
        let mut take = |batch: &[Weighted]| {
            for one in batch {
                count += 1;
                root.digest = root.digest.wrapping_add(one.digest());
                add(&mut root.paths, one.weight)?;
            }
            self.context.check()?;
            visit(batch)
        };
        let budget = &self.context.budget;
        let castling = self.root.castling();
        for member in input::open_members(&self.file.name, &self.file.path, budget.memory())? {
            let Member { name, is_packed, mut reader } = member?;
            let head =
                unpack::peek(&mut reader).map_err(|cause| Error::reading_input(&name, cause))?;
            if head.starts_with(parquet::MAGIC) {
                // Parquet is read from its end.
                let copy =
                    is_packed.then(|| Rereadable::copy_of(&name, reader, budget)).transpose()?;
                let page_bytes = budget.shared(SharedUse::ParquetPage);
                parquet::read(
                    copy.as_ref().unwrap_or(&self.file),
                    castling,
                    page_bytes,
                    warn,
                    &mut take,
                )?;
            } else if binary::starts_file(&head) {
                binary::read(&name, reader, &mut take)?;
            } else {
                weights::read(
                    &name,
                    unpack::decode(reader),
                    castling,
                    self.weights,
                    warn,
                    &mut take,
                )?;
            }
        }
        Ok((count, root))
    }
}

impl Roots for RootsFile<'_> {
    fn count(&self) -> u64 {
        self.count
    }

    fn each(&self, visit: Visit) -> Result<()> {
        if self.read(&drop, visit)? != (self.count, self.root.clone()) {
            return Err(Error::input(format!(
                "{} changed while it was being read",
                self.file.name.display()
            )));
        }
        Ok(())
    }
}

/// All starts of Chess960.
pub struct AllStarts(Vec<Weighted>);

impl AllStarts {
    pub fn new() -> Result<AllStarts> {
        let start =
            |number| Ok(Weighted { position: Position::chess960(number, number)?, weight: 1 });
        (0..STARTS).map(start).collect::<Result<_>>().map(AllStarts)
    }

    /// The same as that of a file which has them.
    pub fn root(&self) -> Root {
        let digest = self.0.iter().fold(0u64, |sum, one| sum.wrapping_add(one.digest()));
        Root { fen: None, chess960: true, digest, paths: STARTS.into() }
    }
}

impl Roots for AllStarts {
    fn count(&self) -> u64 {
        STARTS.into()
    }

    fn each(&self, visit: Visit) -> Result<()> {
        visit(&self.0)
    }
}
