//! Which move of a node to look into next, and what the answer means for the node.

use chess::RawMove;

use super::graph::{Edge, Node, Numbers, Outcome};

/// No sum of a node's numbers can wrap.
pub const MAX_NUMBER: u32 = 1 << 22;
/// How many eighths dearer a move looks for each thread that is in it. One attack is enough, but
/// every defence has to be answered, so threads part far sooner among those.
const CROWDED_ATTACK: u32 = 1;
const CROWDED_DEFENCE: u32 = 24;
/// Moves transpose, so the work of answering all is less than the sum. Beside the hardest, each
/// counts for this many quarters.
const FURTHER_ATTACK: u32 = 1;
const FURTHER_DEFENCE: u32 = 3;

/// What a node calls for.
pub enum Choice {
    Leave(Numbers),
    /// A move to look into, and the limits for that.
    Enter(RawMove, Numbers),
}

/// Picks the cheapest move, unless one of the node's numbers has reached its limit.
pub fn choose(edges: &mut [Edge], is_attack: bool, limits: Numbers) -> Choice {
    let crowding = if is_attack { CROWDED_ATTACK } else { CROWDED_DEFENCE };
    let quarters = if is_attack { FURTHER_ATTACK } else { FURTHER_DEFENCE };
    let mut cheapest = u32::MAX;
    let mut hardest = 0;
    let mut sum = 0;
    let mut best = 0;
    let mut prices = [u32::MAX; 2];
    for (index, edge) in edges.iter().enumerate() {
        let Numbers { own, other } = edge.numbers;
        cheapest = cheapest.min(own);
        hardest = hardest.max(other);
        sum += other;
        let price = own.saturating_mul(8 + crowding * u32::from(edge.visitors)) / 8;
        if price < prices[0] && own < limits.own {
            best = index;
            prices = [price, prices[0]];
        } else if own < limits.own {
            prices[1] = prices[1].min(price);
        }
    }
    let further = ((sum - hardest) * quarters).div_ceil(4);
    let numbers = Numbers { own: cheapest, other: hardest + further };
    if numbers.own >= limits.own || numbers.other >= limits.other {
        return Choice::Leave(numbers);
    }
    let Edge { mv, visitors, numbers: of_edge } = &mut edges[best];
    *visitors = visitors.saturating_add(1);
    // Staying a little longer than the next best would allow saves much going to and fro.
    let next_best = prices[1].saturating_add(1 + prices[1] / 4);
    let other = (limits.other - numbers.other).saturating_add(of_edge.other);
    Choice::Enter(*mv, Numbers { own: limits.own.min(next_best), other })
}

/// Takes in what was found after a move. It returns the node's outcome, if that settles it.
pub fn learn(
    node: &mut Node,
    edges: &mut [Edge],
    is_attack: bool,
    mv: RawMove,
    found: Outcome,
) -> Option<Outcome> {
    let index = edges.iter().position(|edge| edge.mv == mv)?;
    match found {
        Outcome::Open(Numbers { own, other }) => {
            let edge = &mut edges[index];
            edge.visitors = edge.visitors.saturating_sub(1);
            edge.numbers = Numbers { own: other.min(MAX_NUMBER), other: own.min(MAX_NUMBER) };
            return None;
        }
        Outcome::Mate(length) if is_attack => return Some(Outcome::Mate(length + 1)),
        Outcome::NoMate if !is_attack => return Some(Outcome::NoMate),
        Outcome::Mate(length) => node.longest = node.longest.max(length),
        Outcome::NoMate => {}
    }
    edges[index] = edges[edges.len() - 1];
    node.edges.end -= 1;
    without_edges(node, is_attack)
}

/// The outcome of a node that has no move left to look into.
pub fn without_edges(node: &Node, is_attack: bool) -> Option<Outcome> {
    let outcome = if is_attack { Outcome::NoMate } else { Outcome::Mate(node.longest) };
    node.edges.is_empty().then_some(outcome)
}
