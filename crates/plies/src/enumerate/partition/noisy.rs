//! The moves that merging cannot make for itself: captures, which change the mover, and the rare
//! moves.
//!
//! Whether one of the movers' men can take on a square is a test of the row's occupied squares:
//! the target must be taken, and the way there free. That test is made for a group of rows at once,
//! as a loop without branches, which becomes a few vector instructions. Only the rows with a check
//! or a pin are then looked at one by one.

use base::simd::Cpu;
use chess::bitboard::{Bitboard, beside, rank, squares};
use chess::{Half, MoveKind, RawMove, Role, Slide, Square, attacks};
use tiles::{LaneSet, TILE_LANES};

use super::actions::{Action, ByAction};
use super::batch::Entry;
use super::one_row::{Castle, OneRow};
use crate::enumerate::tile_men::{Attacker, Facing, TileMen};

const GROUP_ROWS: usize = 64;

/// The bits of a set of lanes or squares, for each row of a group.
type ByRow = [u64; GROUP_ROWS];

/// Some rows of a tile. Their opponents are as the movers see them.
#[repr(align(64))]
pub struct RowGroup {
    planes: [ByRow; 3],
    occupied: ByRow,
    /// The men that may be taken.
    victims: ByRow,
    /// Rows that are not in use have no lanes.
    lanes: ByRow,
    /// The lanes in which the king is in check, or has a pinned man.
    at_risk: ByRow,
    entries: Vec<Entry>,
    /// Over all rows: the men that may be taken, and the sliders of each kind.
    all_victims: Bitboard,
    all_sliders: [Bitboard; 2],
}

impl RowGroup {
    pub fn new() -> Box<RowGroup> {
        Box::new(RowGroup {
            planes: [[0; GROUP_ROWS]; 3],
            occupied: [0; GROUP_ROWS],
            victims: [0; GROUP_ROWS],
            lanes: [0; GROUP_ROWS],
            at_risk: [0; GROUP_ROWS],
            entries: Vec::new(),
            all_victims: 0,
            all_sliders: [0; 2],
        })
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() == GROUP_ROWS
    }

    /// Captures are looked for only on the squares of `victims`.
    #[inline(always)]
    pub fn push(&mut self, entry: Entry, them: Half, victims: Bitboard) {
        let row = self.entries.len() % GROUP_ROWS;
        self.entries.push(entry);
        for (plane, men) in self.planes.iter_mut().zip(them.planes()) {
            plane[row] = men;
        }
        self.occupied[row] = them.all();
        self.victims[row] = victims & them.all() & !them.kings();
        self.lanes[row] = entry.lanes.0;
        self.all_victims |= self.victims[row];
        for slide in Slide::BOTH {
            self.all_sliders[slide as usize] |= slide.men(&them);
        }
    }

    #[inline(always)]
    fn them(&self, row: usize) -> Half {
        Half::from_planes([self.planes[0][row], self.planes[1][row], self.planes[2][row]])
    }

    /// Marks some lanes as at risk in the rows whose opponents pass a test.
    #[inline(always)]
    fn add_risk(&mut self, lanes: LaneSet, test: impl Fn(Half) -> bool) {
        for row in 0..GROUP_ROWS {
            self.at_risk[row] |= if test(self.them(row)) { lanes.0 } else { 0 };
        }
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.lanes = [0; GROUP_ROWS];
        self.at_risk = [0; GROUP_ROWS];
        self.entries.clear();
        self.all_victims = 0;
        self.all_sliders = [0; 2];
    }
}

pub struct NoisyMoves {
    cpu: Cpu,
    movers: Vec<Half>,
    men: TileMen,
    castles: Vec<Castle>,
    /// The squares on which a capture is possible at all.
    reach: Bitboard,
}

impl NoisyMoves {
    pub fn new(cpu: Cpu) -> NoisyMoves {
        let men = TileMen::new(Facing::Up);
        NoisyMoves { cpu, movers: Vec::new(), men, castles: Vec::new(), reach: 0 }
    }

    pub fn movers(&self) -> &[Half] {
        &self.movers
    }

    pub fn reach(&self) -> Bitboard {
        self.reach
    }

    pub fn set_movers(&mut self, movers: impl Iterator<Item = Half>) {
        self.movers.clear();
        self.movers.extend(movers);
        self.men.load(&self.movers);
        self.castles = Castle::all_of(&self.men);
        self.reach = self.men.reach(&self.movers);
    }

    /// Works out the opponents that the movers of some lanes become by an action.
    #[inline(always)]
    pub fn play(&self, action: Action, lanes: LaneSet, opponents: &mut [Half; TILE_LANES]) {
        let mut play = |mv: RawMove, lanes: LaneSet| {
            let marks = if mv.kind == MoveKind::Passing { mv.to.bit() } else { 0 };
            for lane in lanes.iter() {
                opponents[lane] = self.movers[lane].after(mv).with_marks(marks);
            }
        };
        match action {
            Action::Move(mv) => play(mv, lanes),
            Action::Captures { on, tier } => {
                for attacker in self.men.attackers(on) {
                    if attacker.tier == tier {
                        play(RawMove::ordinary(attacker.from, on), attacker.lanes & lanes);
                    }
                }
            }
        }
    }

    /// Adds an entry for each action that is legal in any lane of a row, and empties the group.
    #[inline(never)]
    pub fn find(&mut self, group: &mut RowGroup, found: &mut ByAction) {
        if group.entries.is_empty() {
            return;
        }
        let victims = group.all_victims & self.reach;
        self.men.prepare(victims);
        self.cpu.tuned(
            #[inline(always)]
            || {
                self.find_risks(group);
                for to in squares(victims) {
                    let attackers = self.men.attackers(to);
                    // A pawn changes its signature, so its capture is an action of its own.
                    let are_one = |one: &Attacker, next: &Attacker| {
                        one.tier == next.tier && one.role != Role::Pawn
                    };
                    for attackers in attackers.chunk_by(are_one) {
                        self.add_captures(group, to, attackers, found);
                    }
                }
            },
        );
        self.add_rare_moves(group, found);
        group.clear();
    }

    #[inline(always)]
    fn row(&self, group: &RowGroup, row: usize) -> OneRow<'_> {
        OneRow {
            movers: &self.movers,
            men: &self.men,
            them: group.them(row),
            entry: group.entries[row],
            at_risk: LaneSet(group.at_risk[row]),
        }
    }

    #[inline(always)]
    fn find_risks(&self, group: &mut RowGroup) {
        for king in squares(self.men.kings.used) {
            let with_king = self.men.kings.at(king);
            let knights = attacks::knight(king);
            let pawns = beside(king.bit()) << 8;
            group.add_risk(with_king, |them| them.knights() & knights | them.pawns() & pawns != 0);
            for slide in Slide::BOTH {
                for from in squares(slide.attacks(king, 0) & group.all_sliders[slide as usize]) {
                    let gap = attacks::between(king, from);
                    let lanes = with_king & !self.men.occupied.on_several(gap);
                    if lanes.any() {
                        group.add_risk(lanes, |them| {
                            them.all() & gap | !slide.men(&them) & from.bit() == 0
                        });
                    }
                }
            }
        }
    }

    /// The attackers have no lane in common.
    #[inline(always)]
    fn add_captures(
        &self,
        group: &RowGroup,
        to: Square,
        attackers: &[Attacker],
        found: &mut ByAction,
    ) {
        let mut lanes: ByRow = [0; GROUP_ROWS];
        let mut by_king = LaneSet::NONE;
        for attacker in attackers {
            by_king |= attacker.lanes.when(attacker.role == Role::King);
            for (lanes, &occupied) in lanes.iter_mut().zip(&group.occupied) {
                *lanes |= if occupied & attacker.gap == 0 { attacker.lanes.0 } else { 0 };
            }
        }
        let mut doubtful: ByRow = [0; GROUP_ROWS];
        for row in 0..GROUP_ROWS {
            lanes[row] &= if group.victims[row] & to.bit() != 0 { group.lanes[row] } else { 0 };
            doubtful[row] = lanes[row] & (group.at_risk[row] | by_king.0);
        }
        let mut rows = self.cpu.words_in_use(&lanes);
        if rows == 0 {
            return;
        }
        for row in squares(self.cpu.words_in_use(&doubtful)).map(Square::index) {
            let rules = self.row(group, row);
            lanes[row] = 0;
            for attacker in attackers {
                lanes[row] |= rules.legal_lanes(attacker, to).0;
            }
            rows ^= u64::from(lanes[row] == 0) << row;
        }

        let Attacker { from, role, tier, .. } = attackers[0];
        let promotes = role == Role::Pawn && to.bit() & rank(7) != 0;
        for &promoted in &Role::PROMOTIONS[..if promotes { Role::PROMOTIONS.len() } else { 1 }] {
            let kind = if promotes { MoveKind::Promotion(promoted) } else { MoveKind::Ordinary };
            let action = match role {
                Role::Pawn => Action::Move(RawMove { from, to, kind }),
                _ => Action::Captures { on: to, tier },
            };
            let list = found.list_for(action, rows.count_ones() as usize);
            for row in squares(rows).map(Square::index) {
                list.push(Entry { lanes: LaneSet(lanes[row]), ..group.entries[row] });
            }
        }
    }

    #[inline(never)]
    fn add_rare_moves(&self, group: &RowGroup, found: &mut ByAction) {
        let may_have_any = !self.castles.is_empty() || self.men.pawns.used & rank(6) != 0;
        self.cpu.scalar(
            #[inline(always)]
            || {
                for row in 0..group.entries.len() {
                    let them = group.them(row);
                    if may_have_any || them.pawns() & rank(3) | them.passant_pawn() != 0 {
                        self.row(group, row).add_rare_moves(&self.castles, found);
                    }
                }
            },
        );
    }
}
