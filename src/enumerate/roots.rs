//! A file of positions as ply 0: FEN or EPD lines, CSV, or any of our own exports.

use crate::chess::{Visit, Weighted};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::formats::{binary, parquet};
use crate::enumerate::Roots;
use crate::chess::Castling;
use crate::error::{Error, Result};
use crate::runtime::{Context, add};
use crate::store::manifest::Root;
use crate::store::{DiskOptions};
use crate::formats::table::Table;
use crate::formats::{Line, Lines};

pub struct RootsFile<'a> {
    context: &'a Context,
    path: PathBuf,
    count: u64,
    pub root: Root,
    /// Holds the copy of a pipe, which could be read only once.
    _copy: Option<TempDir>,
}

impl<'a> RootsFile<'a> {
    /// Reads the file through once, so that a bad line is found before anything is written.
    pub fn open(
        context: &'a Context,
        path: &Path,
        castling: Castling,
        options: &DiskOptions,
    ) -> Result<RootsFile<'a>> {
        let (mut path, mut copy) = (path.to_owned(), None);
        if !path.is_file() {
            let mut pipe = crate::formats::open(&path, 1)?;
            let kept = copy.insert(options.scratch_folder(Path::new("."))?).path().join("input");
            let copied =
                std::fs::File::create(&kept).and_then(|mut file| io::copy(&mut pipe, &mut file));
            copied.map_err(|cause| Error::io("copy the roots to", &kept, cause))?;
            path = kept;
        }
        let root =
            Root { fen: None, chess960: castling == Castling::Chess960, digest: 0, paths: 0 };
        let mut file = RootsFile { context, path, count: 0, root, _copy: copy };
        (file.count, file.root) = file.read(&mut |_| Ok(()))?;
        if file.count == 0 {
            return Err(Error::input(format!("{} holds no positions", file.path.display())));
        }
        Ok(file)
    }

    fn read(&self, visit: Visit) -> Result<(u64, Root)> {
        let (mut count, mut root) = (0, Root { digest: 0, paths: 0, ..self.root.clone() });
        let mut take = |batch: &[Weighted]| {
            for one in batch {
                count += 1;
                root.digest = root.digest.wrapping_add(one.digest());
                add(&mut root.paths, one.weight)?;
            }
            self.context.check()?;
            visit(batch)
        };
        let mut head = Vec::new();
        let opened =
            std::fs::File::open(&self.path).and_then(|file| file.take(24).read_to_end(&mut head));
        opened.map_err(|cause| Error::reading_input(&self.path, cause))?;
        if head.starts_with(parquet::MAGIC) {
            parquet::read(&self.path, &mut take)?;
        } else if binary::starts_file(&head) {
            binary::read(&self.path, &mut take)?;
        } else {
            self.read_text(&mut take)?;
        }
        Ok((count, root))
    }

    fn read_text(&self, visit: Visit) -> Result<()> {
        let mut table =
            Table::new([&["weight", "weights", "paths", "count"]], self.root.castling());
        let mut lines = Lines::open(&self.path)?;
        while let Some(line) = lines.next_line()? {
            if let Some(row) = table.row(self.context, &line)? {
                visit(&[Weighted { position: row.position, weight: weight(&line, row.counts)? }])?;
            }
        }
        table.finish()
    }
}

fn weight(line: &Line, counts: Option<[u128; 1]>) -> Result<u128> {
    match counts {
        Some([0]) => {
            Err(line.error("a weight is at least 1; of a FEN's two clocks, give both or none"))
        }
        Some([weight]) => Ok(weight),
        None => Ok(1),
    }
}

impl Roots for RootsFile<'_> {
    fn count(&self) -> u64 {
        self.count
    }

    fn each(&self, visit: Visit) -> Result<()> {
        if self.read(visit)? != (self.count, self.root.clone()) {
            return Err(Error::input(format!(
                "{} changed while it was being read",
                self.path.display()
            )));
        }
        Ok(())
    }
}
