//! The compiled part of the Python package. It takes and gives plain values, and the package's
//! Python code makes documented types of them.

mod arrow;
mod limits;
mod store;

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use uniqpos::solve::{HelpedSearch, MateSearch, Stipulation};
use uniqpos::{AnyCertificate, Castling, Check, ErrorKind, FormationCheck, Move, Position};

use self::limits::Limits;

pyo3::import_exception!(uniqpos._errors, Error);
pyo3::import_exception!(uniqpos._errors, InputError);

/// Up to this depth a count takes milliseconds at most, and needs no thread that can be stopped.
const SHORT_DEPTH: u32 = 3;

/// Turns the library's errors into the package's exceptions.
trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for uniqpos::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error.kind() {
            ErrorKind::Input => InputError::new_err(error.to_string()),
            _ => Error::new_err(error.to_string()),
        })
    }
}

/// A FEN, and whether it is read as Chess960.
type Fen = (String, bool);

fn position_of(py: Python, (text, is_chess960): &Fen, limits: &Limits) -> PyResult<Position> {
    let read = Position::from_fen(text, Castling::chess960_if(*is_chess960));
    let (position, warnings) = read.or_raise()?;
    warnings.iter().try_for_each(|warning| limits.warn(py, warning))?;
    Ok(position)
}

#[pyfunction]
fn perft(py: Python, fen: Fen, depth: u32, limits: &Limits) -> PyResult<u128> {
    let root = position_of(py, &fen, limits)?;
    if depth <= SHORT_DEPTH {
        return py.detach(|| uniqpos::perft(&root, depth, &limits.options)).or_raise();
    }
    limits.run(py, |options| uniqpos::perft(&root, depth, options))
}

#[pyfunction]
fn divide(py: Python, fen: Fen, depth: u32, limits: &Limits) -> PyResult<Vec<(String, u128)>> {
    let root = position_of(py, &fen, limits)?;
    let divide = limits.run(py, |options| uniqpos::divide(&root, depth, options))?;
    let castling = Castling::chess960_if(fen.1);
    Ok(divide.moves.iter().map(|&(mv, nodes)| (mv.uci(castling), nodes)).collect())
}

#[pyfunction]
fn breakdown(
    py: Python,
    fen: Fen,
    depth: u32,
    limits: &Limits,
) -> PyResult<Vec<(&'static str, u128)>> {
    let root = position_of(py, &fen, limits)?;
    let breakdown = limits.run(py, |options| uniqpos::breakdown(&root, depth, options))?;
    Ok([vec![("nodes", breakdown.nodes)], breakdown.named()].concat())
}

/// Whether the search has ended, the keys, the shortest length, the solutions, and their lines.
type Solved = (bool, Vec<String>, Option<f64>, u128, Vec<Vec<String>>);

#[pyfunction]
fn solve(
    py: Python,
    fen: Fen,
    stipulation: &str,
    seconds: Option<f64>,
    limits: &Limits,
) -> PyResult<Solved> {
    let castling = Castling::chess960_if(fen.1);
    let stipulation: Stipulation = stipulation.parse().or_raise()?;
    let (diagram, warnings) = stipulation.read_position(&fen.0, castling).or_raise()?;
    warnings.iter().try_for_each(|warning| limits.warn(py, warning))?;
    let time = seconds.map(Duration::try_from_secs_f64).transpose();
    let time = time.map_err(|_| InputError::new_err("time is a number of seconds"))?;
    let spell = |moves: &[Move]| Vec::from_iter(moves.iter().map(|mv| mv.uci(castling)));
    limits.run(py, |options| match (stipulation, HelpedSearch::of(stipulation)) {
        (Stipulation::Forced(aim, moves), _) => {
            let mut search = MateSearch::within(moves);
            search.aim = aim;
            search.time = time;
            let mate = search.run(&diagram, options)?;
            let keys = spell(&Vec::from_iter(mate.proof.keys.iter().map(|key| key.mv)));
            let lines =
                mate.tree.iter().map(|tree| spell(&tree.main_line())).filter(|it| !it.is_empty());
            let solutions = keys.len() as u128;
            Ok((
                mate.proof.is_complete,
                keys,
                mate.proof.length().map(f64::from),
                solutions,
                lines.collect(),
            ))
        }
        (_, Some(mut search)) => {
            search.time = time;
            let Some(play) = search.run(&diagram, options)? else { return Ok(Solved::default()) };
            let proof = play.proof;
            let lines = proof.lines.iter().map(|line| spell(line)).collect();
            let moves = proof.shortest.map(|plies| search.aim.moves(plies));
            Ok((true, spell(&proof.keys), moves, proof.solutions, lines))
        }
        _ => Err(uniqpos::Error::new(
            ErrorKind::Input,
            format!("{stipulation} cannot be solved here"),
        )),
    })
}

/// The verdict, as JSON.
#[pyfunction]
fn check(
    py: Python,
    file: PathBuf,
    dir: PathBuf,
    share: f64,
    seed: Option<u64>,
    limits: &Limits,
) -> PyResult<String> {
    let verdict = limits.run(py, |options| match AnyCertificate::read(&file, options)? {
        AnyCertificate::Count(certificate) => {
            let mut check = Check::new(certificate);
            check.share = share;
            check.seed = seed;
            Ok(serde_json::json!(check.run(&dir, options)?))
        }
        AnyCertificate::Ply(certificate) => {
            let mut check = FormationCheck::new(certificate);
            check.share = share;
            check.seed = seed;
            Ok(serde_json::json!(check.run(&dir, options)?))
        }
    })?;
    Ok(verdict.to_string())
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::limits::Limits;
    #[pymodule_export]
    use super::store::{Store, build};
    #[pymodule_export]
    use super::{breakdown, check, divide, perft, solve};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
