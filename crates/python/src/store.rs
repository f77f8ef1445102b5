//! Stores, and their plies.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use uniqpos::{Build, Castling, Column, Condition, Count, Origin};

use crate::arrow::PlyStream;
use crate::limits::Limits;
use crate::{Fen, OrRaise, position_of};

/// The root is a position, or a file with a flag for Chess960, or else the store's own.
#[pyfunction]
pub fn build(
    py: Python,
    dir: PathBuf,
    ply: u32,
    root: (Option<Fen>, Option<(PathBuf, bool)>),
    count_only: bool,
    no_weights: bool,
    limits: &Limits,
) -> PyResult<()> {
    let mut build = Build::to_ply(ply);
    build.count_only = count_only;
    build.no_weights = no_weights;
    build.origin = match root {
        (Some(fen), _) => {
            Origin::Position(position_of(py, &fen, limits)?, Castling::chess960_if(fen.1))
        }
        (_, Some((file, is_chess960))) => Origin::File(file, Castling::chess960_if(is_chess960)),
        _ => Origin::AsStored,
    };
    limits.run(py, |options| build.run(&dir, options).map(drop))
}

fn conditions_of(text: Option<&str>) -> PyResult<Vec<Condition>> {
    text.map_or(Ok(Vec::new()), Condition::parse_list).or_raise()
}

#[pyclass(frozen)]
pub struct Store {
    dir: PathBuf,
    store: uniqpos::Store,
}

#[pymethods]
impl Store {
    #[new]
    fn open(dir: PathBuf) -> PyResult<Store> {
        Ok(Store { store: uniqpos::Store::open(&dir).or_raise()?, dir })
    }

    fn root(&self) -> Option<String> {
        self.store.root().map(|root| root.to_string())
    }

    fn is_chess960(&self) -> bool {
        self.store.castling() == Castling::Chess960
    }

    fn plies(&self) -> PyResult<u32> {
        self.store.plies().or_raise()
    }

    /// As JSON.
    fn stats(&self, ply: u32) -> PyResult<String> {
        Ok(serde_json::json!(self.store.stats(ply).or_raise()?).to_string())
    }

    /// `None` for "more than one", in a ply without weights.
    fn weight(&self, py: Python, ply: u32, fen: Fen, limits: &Limits) -> PyResult<Option<u128>> {
        let position = position_of(py, &fen, limits)?;
        let found = py.detach(|| self.store.ply(ply)?.lookup(&position)).or_raise()?;
        Ok(found.is_exact.then_some(found.weight))
    }

    fn count(
        &self,
        py: Python,
        ply: u32,
        filter: Option<&str>,
        limits: &Limits,
    ) -> PyResult<(u64, u128)> {
        let conditions = conditions_of(filter)?;
        let counted = limits.run(py, |options| self.store.count(ply, &conditions, options))?;
        Ok((counted.positions, counted.paths))
    }

    fn perft(&self, py: Python, from_ply: u32, depth: u32, limits: &Limits) -> PyResult<u128> {
        limits.run(py, |options| Ok(Count::new(from_ply, depth).run(&self.dir, options)?.nodes))
    }

    fn certify(&self, py: Python, ply: u32, file: PathBuf, limits: &Limits) -> PyResult<()> {
        limits.run(py, |options| self.store.certificate(ply, options)?.write(&file, options))
    }

    /// Nothing is read before the first batch is asked for.
    fn stream<'py>(
        &self,
        py: Python<'py>,
        ply: u32,
        columns: Vec<String>,
        filter: Option<&str>,
        limits: &Limits,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let columns: Vec<Column> =
            columns.iter().map(|name| name.parse()).collect::<Result<_, _>>().or_raise()?;
        let fields = self.store.ply(ply).and_then(|ply| ply.fields(&columns)).or_raise()?;
        let conditions = conditions_of(filter)?;
        let options = limits.options.clone();
        PlyStream { store: self.store.clone(), ply, conditions, fields, options }.into_capsule(py)
    }
}
