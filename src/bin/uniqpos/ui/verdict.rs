//! What is proved of a problem, ready to print.

use serde::Serialize;
use serde_json::{Value, json};
use uniqpos::solve::{Continuation, HelpedAim, HelpedProof, MateProof, Review, Try};
use uniqpos::units::grouped;
use uniqpos::{Castling, Move, Position, Result};

use super::output::present;
use crate::outcome::Outcome;
use crate::ui::output::Quoted;

#[derive(Serialize)]
pub struct Verdict {
    result: MateResult,
    moves: Option<u8>,
    keys: Vec<String>,
    shortest: bool,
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
            if Some(key.moves) != proof.length() {
                name += &format!(" (in {})", key.moves);
            }
            names.push(name);
        }
        let result = match proof.length().or(proof.mated_in) {
            _ if !proof.is_complete => MateResult::Unknown,
            Some(_) => MateResult::Mate,
            None => MateResult::None,
        };
        Ok(Verdict {
            result,
            moves: proof.length(),
            shortest: proof.shortest().or(proof.mated_in).is_some(),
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
    let aim = proof.aim;
    let bound = if aim.is_exact() { "in" } else { "within" };
    let none = format!("No {} {bound} {}", aim.to_string().to_lowercase(), proof.no_mate_within);
    let doubt = if proof.shortest().is_some() { "more keys" } else { "a shorter one" };
    match (proof.length(), proof.is_complete) {
        (Some(moves), true) if !proof.has_all_keys => {
            format!("{aim} in {moves} by {listed}, and there may be {doubt}")
        }
        (Some(moves), true) if keys.len() == 1 => format!("{aim} in {moves}. Key: {listed}"),
        (Some(moves), true) => format!("{aim} in {moves}. {} keys: {listed}", keys.len()),
        (Some(moves), false) => {
            format!("Unknown. {aim} in {moves} by {listed}, but there may be {doubt}")
        }
        (None, true) => none,
        (None, false) => format!("Unknown. {none} so far"),
    }
}

pub fn in_uci(moves: &[Move], castling: Castling) -> Vec<String> {
    moves.iter().map(|mv| mv.uci(castling)).collect()
}

#[derive(Serialize)]
pub struct HelpedVerdict {
    result: MateResult,
    moves: Option<Length>,
    keys: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    solutions: Option<Quoted<u128>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    #[serde(skip)]
    pub text: String,
}

/// The moves of helped play.
#[derive(Serialize)]
#[serde(untagged)]
enum Length {
    Whole(u32),
    WithHalf(f64),
}

impl Length {
    fn of(moves: f64) -> Length {
        if moves.fract() == 0.0 { Length::Whole(moves as u32) } else { Length::WithHalf(moves) }
    }
}

impl HelpedVerdict {
    /// There is no proof if the time ran out.
    pub fn new(
        proof: Option<&HelpedProof>,
        aim: HelpedAim,
        plies: u32,
        castling: Castling,
    ) -> HelpedVerdict {
        let Some(proof) = proof else {
            let text = "Unknown: the time ran out".into();
            return HelpedVerdict {
                result: MateResult::Unknown,
                moves: None,
                keys: Vec::new(),
                solutions: None,
                partial: false,
                text,
            };
        };
        let mut keys = in_uci(&proof.keys, castling);
        keys.sort_unstable();
        let unit = if aim.is_series() { "moves" } else { "plies" };
        let length = |plies: u32| if aim.is_series() { aim.moves(plies) } else { plies.into() };
        let found = match (proof.is_partial, proof.solutions) {
            (true, 0) => "not searched for".into(),
            (true, solutions) => format!("at least {}", grouped(solutions)),
            (false, solutions) => grouped(solutions),
        };
        let mut text = format!("Solutions of {} {unit}: {found}", length(plies));
        if let Some(shortest) = proof.shortest.filter(|&shortest| shortest < plies) {
            text += &format!("; the shortest has {}", length(shortest));
        }
        HelpedVerdict {
            result: match proof.solutions {
                0 if proof.is_partial => MateResult::Unknown,
                0 => MateResult::None,
                _ => MateResult::Mate,
            },
            partial: proof.is_partial,
            moves: proof.shortest.map(|plies| Length::of(aim.moves(plies))),
            keys,
            solutions: Some(Quoted(proof.solutions)),
            text,
        }
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::done_if(self.result == MateResult::Mate)
    }
}

pub fn tries_json(tries: &[Try], castling: Castling) -> Value {
    let one = |it: &Try| json!({"move": it.mv.uci(castling), "defence": it.defence.uci(castling)});
    tries.iter().map(one).collect()
}

pub fn review_json(review: Option<&Review>, castling: Castling) -> Value {
    let Some(review) = review else { return Value::Null };
    let continuation = |it: &Continuation| json!({"line": in_uci(&it.line, castling), "moves": in_uci(&it.moves, castling)});
    present(json!({
        "tries": (!review.tries.is_empty()).then(|| tries_json(&review.tries, castling)),
        "sound": review.is_sound,
        "cooks": in_uci(&review.cooks, castling),
        "duals": Value::from_iter(review.duals.iter().map(continuation)),
        "short": in_uci(&review.short, castling),
        "short_lines": Value::from_iter(review.short_lines.iter().map(|line| in_uci(line, castling))),
        "threats": in_uci(&review.threats, castling),
        "zugzwang": review.is_zugzwang,
        "set_play": Value::from_iter(review.set_play.iter().map(continuation)),
    }))
}
