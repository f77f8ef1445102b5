//! What is proved of a direct mate, ready to print.

use serde::Serialize;
use uniqpos::solve::MateProof;
use uniqpos::{Castling, Position, Result};

use crate::Outcome;

#[derive(Serialize)]
pub struct Verdict {
    result: MateResult,
    moves: Option<u8>,
    keys: Vec<String>,
    key_lengths: Vec<u8>,
    no_mate_within: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    mated_in: Option<u8>,
    #[serde(skip)]
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MateResult {
    Mate,
    None,
    Unknown,
}

impl Verdict {
    pub fn new(position: &Position, castling: Castling, proof: &MateProof) -> Result<Verdict> {
        let mut keys = proof.keys.clone();
        keys.sort_by_cached_key(|key| (key.moves, key.mv.uci(castling)));
        let mut names = Vec::new();
        for key in &keys {
            let mut name = position.san(key.mv)?;
            if Some(key.moves) != proof.shortest() {
                name += &format!(" (in {})", key.moves);
            }
            names.push(name);
        }
        let result = match proof.shortest().or(proof.mated_in) {
            _ if !proof.is_complete => MateResult::Unknown,
            Some(_) => MateResult::Mate,
            None => MateResult::None,
        };
        Ok(Verdict {
            result,
            moves: proof.shortest(),
            keys: keys.iter().map(|key| key.mv.uci(castling)).collect(),
            key_lengths: keys.iter().map(|key| key.moves).collect(),
            no_mate_within: proof.no_mate_within,
            mated_in: proof.mated_in,
            text: describe(position, proof, &names),
        })
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::done_if(self.result == MateResult::Mate)
    }
}

fn describe(position: &Position, proof: &MateProof, keys: &[String]) -> String {
    match proof.mated_in {
        Some(0) => return format!("{} is mated", position.turn()),
        Some(moves) => return format!("{} is mated in {moves}", position.turn()),
        None => {}
    }
    let listed = keys.join(", ");
    match (proof.shortest(), proof.is_complete) {
        (Some(moves), true) if keys.len() == 1 => format!("Mate in {moves}. Key: {listed}"),
        (Some(moves), true) => format!("Mate in {moves}. {} keys: {listed}", keys.len()),
        (Some(moves), false) => {
            format!("Unknown. Mate in {moves} by {listed}, but there may be more keys")
        }
        (None, true) => format!("No mate within {}", proof.no_mate_within),
        (None, false) => format!("Unknown. No mate within {} so far", proof.no_mate_within),
    }
}
