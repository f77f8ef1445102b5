//! Stored plies laid over each other: equal positions, or equal diagrams, meet and add up.
//!
//! Each layer recodes its weights first, so that a sum tells which layers it came from. The merge
//! is given the waiting half in the mover's place, since a stored row can then be sent as it is.

use base::error::Result;
use chess::{Color, Half, Position};
use store::FinishedPly;
use tiles::{LaneSet, Mover, Row, Rows, TILE_LANES, TileVisitor, Weight};

use super::parcel::Kind;
use super::partition::{Batch, Cells, Entry, Router, Turns};

/// Bounds the memory for recoded weights.
const ROWS_AT_A_TIME: usize = 1 << 10;

/// What makes two positions meet.
#[derive(Clone, Copy)]
pub enum Likeness {
    /// Being the same.
    Position,
    /// Having the same men on the same squares. The men of this side make the mover.
    Diagram(Color),
}

impl Likeness {
    /// For an overlay whose largest layer is this ply.
    pub fn diagrams_of(ply: &FinishedPly) -> Likeness {
        let first = ply.manifest.root.position().map_or(Color::White, |root| root.turn);
        Likeness::Diagram(if ply.number().is_multiple_of(2) { !first } else { first })
    }

    fn compared(self, half: &Half) -> Half {
        match self {
            Likeness::Position => *half,
            Likeness::Diagram(_) => half.placement(),
        }
    }

    /// The mover that a waiting half makes, unless the own is to make it.
    fn mover_of(self, waiting: &Half, turn: Color) -> Option<Mover> {
        match self {
            Likeness::Position => Some(Mover::new(*waiting, turn)),
            Likeness::Diagram(side) => (side != turn).then(|| Mover(self.compared(waiting))),
        }
    }

    /// The mover and the opponent as which a position is merged.
    pub fn place(self, position: &Position) -> (Mover, Half) {
        let own = self.compared(&position.us);
        let waiting = position.them.flipped();
        match self.mover_of(&waiting, position.turn) {
            Some(mover) => (mover, own),
            None => (Mover(own), self.compared(&waiting)),
        }
    }
}

pub struct Layer {
    pub ply: FinishedPly,
    pub recode: Box<dyn Fn(u128) -> u64 + Sync>,
}

pub struct Overlay {
    pub layers: Vec<Layer>,
    pub likeness: Likeness,
}

/// Routes the tiles of one layer.
pub struct LayerRouter<'a, 'b> {
    router: &'b mut Router<'a>,
    layer: &'b Layer,
    likeness: Likeness,
    own_halves: Vec<Half>,
    turns: Turns,
}

impl<'a, 'b> LayerRouter<'a, 'b> {
    pub fn new(router: &'b mut Router<'a>, layer: &'b Layer, likeness: Likeness) -> Self {
        LayerRouter { router, layer, likeness, own_halves: Vec::new(), turns: Turns::default() }
    }

    /// Sends some lanes of the rows, in all of which one colour is to move.
    fn route(&mut self, rows: Rows<u64>, turn: Color, wanted: LaneSet) -> Result<()> {
        let mover_of = |row: Row<u64>| self.likeness.mover_of(row.opponent, turn);
        let Some(movers) = rows.iter().map(mover_of).collect::<Option<Vec<Mover>>>() else {
            return self.route_transposed(rows, wanted);
        };
        let lanes: Vec<LaneSet> = rows.lanes.iter().map(|&lanes| lanes & wanted).collect();
        send(self.router, &self.own_halves, &movers, &lanes, &Cells::of_rows(rows, false))
    }

    /// Sends the tile's own halves as movers, with the opponents of up to 64 rows as their lanes.
    fn route_transposed(&mut self, rows: Rows<u64>, wanted: LaneSet) -> Result<()> {
        let rows: Vec<_> = rows.iter().collect();
        let movers: Vec<Mover> = self.own_halves.iter().copied().map(Mover).collect();
        let mut weights = vec![0; TILE_LANES * TILE_LANES];
        for square in rows.chunks(TILE_LANES) {
            let mut lanes = vec![LaneSet::NONE; movers.len()];
            for (index, row) in square.iter().enumerate() {
                for (lane, weight) in row.cells().filter(|&(lane, _)| wanted.has(lane)) {
                    lanes[lane] |= LaneSet::of(index);
                    weights[lane * TILE_LANES + index] = weight;
                }
            }
            let halves: Vec<Half> =
                square.iter().map(|row| self.likeness.compared(row.opponent)).collect();
            let cells = Cells::new(&[LaneSet::ALL; TILE_LANES], &weights, false);
            send(self.router, &halves, &movers, &lanes, &cells)?;
        }
        Ok(())
    }
}

/// Each of the movers has a row of cells, of which some lanes are sent.
fn send(
    router: &mut Router,
    halves: &[Half],
    movers: &[Mover],
    lanes: &[LaneSet],
    cells: &Cells,
) -> Result<()> {
    let entry = |(row, &lanes)| Entry { lanes, row, rank: row };
    let entries: &Vec<Entry> = &(0..).zip(lanes).map(entry).collect();
    let mover_of = &|rank: u32| movers[rank as usize];
    router.send(&Batch { kind: Kind::Children, halves, entries, cells, mover_of, source: None })
}

impl TileVisitor for LayerRouter<'_, '_> {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.own_halves = movers.iter().map(|mover| self.likeness.compared(&mover.men())).collect();
        self.turns = Turns::of(movers);
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        let layer = self.layer;
        let recode = |&weight: &W| (layer.recode)(weight.into());
        for some in rows.chunks(ROWS_AT_A_TIME) {
            let weights: Vec<u64> = some.weights.iter().map(recode).collect();
            let recoded = some.with(&weights);
            self.turns.iter().try_for_each(|(turn, lanes)| self.route(recoded, turn, lanes))?;
        }
        Ok(())
    }
}
