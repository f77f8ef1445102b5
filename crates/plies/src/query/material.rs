//! How many positions of a ply have which men.

use std::cmp::Reverse;
use std::collections::HashMap;

use base::error::{Error, Result};
use base::fs::sealed::decimal;
use base::message::Remedy;
use base::runtime::{Context, WorkerUse, add};
use base::sort::cold_sort;
use chess::hash::entry_bytes;
use serde::Serialize;
use store::FinishedPly;

use super::condition::Material;

/// A row as text and as JSON.
const PRINTED_BYTES: usize = 256;

/// The positions in which White and Black have exactly these men.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct MaterialRow {
    /// White's men.
    pub white: Material,
    /// Black's men.
    pub black: Material,
    /// The number of positions.
    pub positions: u64,
    /// The sum of their weights, unless the ply has none.
    #[serde(serialize_with = "decimal::serialize_if_known")]
    pub paths: Option<u128>,
}

type Sums = HashMap<[Material; 2], (u64, u128)>;

fn add_to(sums: &mut Sums, men: [Material; 2], positions: u64, paths: u128) -> Result<()> {
    let sum = sums.entry(men).or_default();
    sum.0 += positions;
    add(&mut sum.1, paths)
}

/// The most positions come first.
pub fn by_material(context: &Context, ply: &FinishedPly) -> Result<Vec<MaterialRow>> {
    let row_bytes = entry_bytes::<[Material; 2], (u64, u128)>() + PRINTED_BYTES;
    let most_rows = context.budget.for_worker(WorkerUse::Scan) / row_bytes;
    let parts = ply.fold(context, "material", Sums::new, |sums, batch| {
        let men: Vec<_> = context.cpu.scalar(
            #[inline(always)]
            || {
                batch
                    .iter()
                    .map(|one| one.position.sides().map(|half| Material::of(&half)))
                    .collect()
            },
        );
        let mut rest = batch;
        for alike in men.chunk_by(|one, next| one == next) {
            let positions;
            (positions, rest) = rest.split_at(alike.len());
            // No sum passes that of the ply.
            let paths = positions.iter().map(|one| one.weight).sum();
            add_to(sums, alike[0], alike.len() as u64, paths)?;
        }
        if sums.len() > most_rows {
            let cause = format!("the ply has over {most_rows} kinds of material");
            return Err(Error::input(cause).with(Remedy::MoreMemory));
        }
        Ok(())
    })?;
    let mut all = Sums::new();
    for (men, (positions, paths)) in parts.into_iter().flatten() {
        add_to(&mut all, men, positions, paths)?;
    }
    let row = |([white, black], (positions, paths)): ([Material; 2], (u64, u128))| MaterialRow {
        white,
        black,
        positions,
        paths: ply.has_weights().then_some(paths),
    };
    let mut rows: Vec<MaterialRow> = all.into_iter().map(row).collect();
    cold_sort(&mut rows, |row| Reverse((row.positions, row.white, row.black)));
    Ok(rows)
}
