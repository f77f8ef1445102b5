//! Questions about each position of a file.

use std::path::Path;

use base::error::Result;
use base::options::Options;
use base::runtime::{Context, SharedUse};
use chess::{Castling, Position, Weighted};
use formats::weights::Weights;
use plies::enumerate::check_ply;
use plies::enumerate::roots::RootsFile;
use plies::perft::counter::count_plainly;
use plies::perft::{Measure, Tally, perft};
use plies::query::lookup::weights_in;

use super::Ply;

/// Up to this depth, each thread takes positions of its own. Deeper counts use all threads.
const SHALLOW: u32 = 4;
const SHALLOW_ROUND: usize = 1024;
/// A position that is looked up, in the tables of a scan; and each of its weights.
const LOOKUP_BYTES: usize = 512;

/// A file of positions, in any form that [`Origin::File`](super::Origin) takes, and of any length.
/// It is read through before anything is counted, so that a bad line is found at once.
#[derive(Clone, Copy, Debug)]
pub struct PositionFile<'a> {
    path: &'a Path,
    castling: Castling,
}

impl<'a> PositionFile<'a> {
    /// `-` is the standard input.
    pub fn new(path: &'a Path, castling: Castling) -> PositionFile<'a> {
        PositionFile { path, castling }
    }

    fn open<'c>(&self, context: &'c Context) -> Result<RootsFile<'c>> {
        RootsFile::open(context, self.path, self.castling, Weights::Ignored)
    }

    /// Visits each position in order, with its perft at the depths from 1 to `depth`.
    ///
    /// # Errors
    ///
    /// `Input`, if the file cannot be read. As [`perft`](crate::perft()). Any error of `visit`.
    pub fn perft(
        &self,
        depth: u32,
        options: &Options,
        mut visit: impl FnMut(&Position, &[u128]) -> Result<()>,
    ) -> Result<()> {
        check_ply(depth)?;
        options.run(|context| {
            let shallow = |&position: &Position| {
                let count = |depth| {
                    let mut tally = Tally::default();
                    let root = Weighted { position, weight: 1 };
                    count_plainly(context, Measure::Nodes, &root, depth, &mut tally)?;
                    Ok(tally.nodes())
                };
                (1..=depth.min(SHALLOW)).map(count).collect::<Result<Vec<u128>>>()
            };
            self.open(context)?.each_round(SHALLOW_ROUND, &mut |positions| {
                for (position, mut nodes) in positions.iter().zip(context.map(positions, shallow)?)
                {
                    for depth in SHALLOW + 1..=depth {
                        nodes.push(perft(context, position, depth, Measure::Nodes)?.nodes());
                    }
                    visit(position, &nodes)?;
                }
                Ok(())
            })
        })
    }

    /// Visits each position in order, with its weight in each of some plies, or 0. In a ply without
    /// weights, 2 stands for more than one.
    ///
    /// # Errors
    ///
    /// `Input`, if the file cannot be read. `Damaged` or `Newer`, for a file of the store. Any error
    /// of `visit`.
    pub fn look_up(
        &self,
        plies: &[Ply],
        options: &Options,
        mut visit: impl FnMut(&Position, &[u128]) -> Result<()>,
    ) -> Result<()> {
        options.run(|context| {
            let each = LOOKUP_BYTES + plies.len() * size_of::<u128>();
            let round = context.budget.shared(SharedUse::LookupRound) as usize / each;
            self.open(context)?.each_round(round, &mut |positions| {
                let by_ply = plies.iter().map(|ply| weights_in(context, &ply.0, positions));
                let by_ply = by_ply.collect::<Result<Vec<_>>>()?;
                positions.iter().enumerate().try_for_each(|(place, position)| {
                    visit(position, &Vec::from_iter(by_ply.iter().map(|weights| weights[place])))
                })
            })
        })
    }
}
