//! Confirms a mate by playing it out against every defence. It trusts only the move generator.

use chess::hash::{QuickMap, entry_bytes};
use chess::{Position, RawMove};

use super::search::Proved;

/// Names a move that is said to mate within some moves. It may be wrong.
pub type Advisor<'a> = &'a mut dyn FnMut(&Position, u8) -> Proved<Option<RawMove>>;

pub struct Replay<'a> {
    advisor: Advisor<'a>,
    /// The length of the mates that are confirmed.
    confirmed: QuickMap<Position, u8>,
    memory: usize,
}

impl<'a> Replay<'a> {
    pub fn new(advisor: Advisor<'a>, memory: usize) -> Replay<'a> {
        Replay { advisor, confirmed: QuickMap::default(), memory }
    }

    /// The length of the mate that a move forces, if following the advice keeps it within `moves`.
    /// Each step leaves one move less, so advice that goes in circles fails.
    pub fn after(&mut self, position: &Position, mv: RawMove, moves: u8) -> Proved<Option<u8>> {
        if moves == 0 || !position.raw_moves().contains(&mv) {
            return Ok(None);
        }
        let next = position.apply(mv);
        if next.is_stalemate() {
            return Ok(None);
        }
        let mut longest = 0;
        for defence in next.raw_moves() {
            let Some(length) = self.length(&next.apply(defence), moves - 1)? else {
                return Ok(None);
            };
            longest = longest.max(length);
        }
        Ok(Some(longest + 1))
    }

    fn length(&mut self, position: &Position, moves: u8) -> Proved<Option<u8>> {
        if let Some(&length) = self.confirmed.get(position).filter(|&&length| length <= moves) {
            return Ok(Some(length));
        }
        let Some(mv) = (self.advisor)(position, moves)? else { return Ok(None) };
        let length = self.after(position, mv, moves)?;
        if self.confirmed.len() * entry_bytes::<Position, u8>() > self.memory {
            self.confirmed.clear();
        }
        self.confirmed.extend(length.map(|length| (*position, length)));
        Ok(length)
    }

    /// A confirmed key, the longest defence to it, and so on to the mate.
    pub fn main_line(&mut self, root: &Position, key: RawMove, moves: u8) -> Proved<Vec<RawMove>> {
        let mut line = vec![key];
        let mut position = root.apply(key);
        for left in (1..moves).rev() {
            let mut defences = Vec::new();
            for mv in position.raw_moves() {
                defences.push((self.length(&position.apply(mv), left)?, mv));
            }
            let Some(&(_, defence)) = defences.iter().max_by_key(|(length, _)| length) else {
                break;
            };
            position = position.apply(defence);
            let Some(attack) = (self.advisor)(&position, left)? else { break };
            position = position.apply(attack);
            line.extend([defence, attack]);
        }
        Ok(line)
    }
}
