//! Makes a perft suite from a stored ply.

use std::path::Path;

use base::error::{Error, Result};
use base::fs::output::{OutputFile, OutputKind};
use base::options::Options;
use plies::enumerate::check_ply;
use plies::perft::{Measure, perft};
use plies::query::rare::rare_positions;
use store::StoreFolder;

const TITLE: &str = "# A perft suite by uniqpos, rich in the rare cases";
const KIND: OutputKind =
    OutputKind::new("a suite that we have made", &["epd", "txt"]).stamped(TITLE, 0);

/// A suite of positions from a stored ply, rich in en passant, castling, pins, checks and promotions.
///
/// ```
/// use uniqpos::uci::{Suite, SuiteMaker};
/// use uniqpos::{Build, Options};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let dir = folder.path();
/// let options = Options::default();
/// Build::to_ply(4).run(dir, &options)?;
/// let file = dir.join("suite.epd");
/// assert_eq!(SuiteMaker::new(10, 4).write(dir, &file, &options)?, 10);
/// assert_eq!(Suite::new(file).check(&options, |_failure| Ok(()))?.passed, 30);
/// # Ok::<(), uniqpos::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SuiteMaker {
    /// The positions to take.
    pub positions: usize,
    /// The ply that they are from.
    pub ply: u32,
    /// Each is counted to every depth up to this; 3 unless changed.
    pub max_depth: u32,
}

impl SuiteMaker {
    /// So many positions from a ply.
    pub fn new(positions: usize, ply: u32) -> SuiteMaker {
        SuiteMaker { positions, ply, max_depth: 3 }
    }

    /// Writes the suite from the store in `dir`, and returns its positions. Those are fewer than
    /// were asked for only if the ply has no more.
    ///
    /// # Errors
    ///
    /// `Input`, if the ply is not stored, the suite would be empty or too large for the memory, or
    /// `out` is another kind of file.
    pub fn write(
        &self,
        dir: impl AsRef<Path>,
        out: impl AsRef<Path>,
        options: &Options,
    ) -> Result<usize> {
        check_ply(self.max_depth)?;
        let ply = StoreFolder::open(dir.as_ref())?.stored_ply(self.ply)?;
        let mut file = OutputFile::create(out.as_ref(), &KIND, options.replace)?;
        options.run(|context| {
            let positions = rare_positions(context, &ply, self.positions)?;
            if positions.is_empty() || self.max_depth == 0 {
                return Err(Error::input("that suite would have no counts"));
            }
            file.write(format!("{TITLE}\n").as_bytes())?;
            for position in &positions {
                let mut line = position.to_string();
                for depth in 1..=self.max_depth {
                    let nodes = perft(context, position, depth, Measure::Nodes)?.nodes();
                    line += &format!(" ;D{depth} {nodes}");
                }
                file.write((line + "\n").as_bytes())?;
            }
            file.commit().map(|()| positions.len())
        })
    }
}
