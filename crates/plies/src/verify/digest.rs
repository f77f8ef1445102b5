//! A ply's digest, and the next ply's as every move of every position gives it.

use base::error::Result;
use base::runtime::Context;
use base::simd::Cpu;
use chess::{Legal, Position, RawMove, Record, Weighted};
use store::FinishedPly;
use store::scan::{KeyedSums, Scan, ScanRun, Scanned, run_in_memory};
use tiles::{Mover, Rows, TileDigest, TileVisitor, Unpacked, Weight};

use crate::cost;

const OWN: u64 = 0;
const CHILDREN: u64 = 1;

pub struct DigestScan {
    pub ply: u32,
    pub with_children: bool,
}

impl DigestScan {
    /// The units' sums are added in full, and a digest is their low 64 bits.
    pub fn own(scanned: &Scanned) -> u64 {
        scanned.get(OWN) as u64
    }

    pub fn of_children(scanned: &Scanned) -> u64 {
        scanned.get(CHILDREN) as u64
    }
}

/// The digest of a stored ply.
pub fn digest_of(context: &Context, ply: &FinishedPly) -> Result<u64> {
    let scan = DigestScan { ply: ply.number(), with_children: false };
    Ok(DigestScan::own(&run_in_memory(context, &scan, ply)?))
}

impl Scan for DigestScan {
    fn title(&self) -> String {
        format!("verify ply {}", self.ply)
    }

    fn question(&self) -> String {
        format!("digest, of children too: {}", self.with_children)
    }

    fn cost(&self) -> f64 {
        if self.with_children { cost::DERIVE_SECONDS } else { cost::VERIFY_SECONDS }
    }

    fn sum(&self, run: &ScanRun) -> Result<KeyedSums> {
        let mut digests = Digests::new(run.context.cpu, self.with_children);
        run.tiles(&mut digests)?;
        Ok(KeyedSums::from([(OWN, digests.own.into()), (CHILDREN, digests.children.into())]))
    }
}

/// The digests of the positions that it has visited.
struct Digests {
    cpu: Cpu,
    own: u64,
    children: u64,
    tile: TileDigest,
    /// There only if the children are wanted.
    parents: Option<Unpacked>,
}

impl Digests {
    fn new(cpu: Cpu, with_children: bool) -> Digests {
        let parents = with_children.then(Unpacked::default);
        Digests { cpu, own: 0, children: 0, tile: TileDigest::new(cpu), parents }
    }
}

impl TileVisitor for Digests {
    fn tile(&mut self, movers: &[Mover]) -> Result<()> {
        self.tile.set_tile(movers);
        if let Some(parents) = &mut self.parents {
            parents.set_tile(movers);
        }
        Ok(())
    }

    fn rows<W: Weight>(&mut self, rows: Rows<W>) -> Result<()> {
        let cpu = self.cpu;
        self.own = self.own.wrapping_add(self.tile.of_rows(rows));
        let Some(parents) = &mut self.parents else { return Ok(()) };
        parents.each_batch(rows, &mut |batch| {
            self.children = self.children.wrapping_add(cpu.scalar(
                #[inline(always)]
                || digest_of_children(cpu, batch),
            ));
            Ok(())
        })
    }
}

#[inline(always)]
fn digest_of_children(cpu: Cpu, parents: &[Weighted]) -> u64 {
    let mut digest = 0u64;
    let mut to_make = Vec::new();
    for parent in parents {
        // Each child has its parent's weight, so one product serves them all.
        let hashes = sum_of_child_hashes(cpu, &parent.position, &mut to_make);
        digest = digest.wrapping_add(hashes.wrapping_mul(parent.weight as u64));
    }
    digest
}

/// Most moves only carry one nibble of the record to another place. `to_make` is for the others.
#[inline(always)]
fn sum_of_child_hashes(cpu: Cpu, position: &Position, to_make: &mut Vec<RawMove>) -> u64 {
    let passed = Record::on(cpu, &position.passed());
    let rooks = position.us.castling_rooks();
    let with_rights = if rooks == 0 { 0 } else { rooks | position.us.kings() };
    let legal = Legal::new(position);
    let mut sum = 0u64;
    legal.each_ordinary(
        !0,
        #[inline(always)]
        |mv| {
            if mv.from.bit() & with_rights == 0 {
                let [from, to] = [mv.from, mv.to].map(|square| square.seen_by(position.turn));
                sum = sum.wrapping_add(passed.with_man_moved(from, to).hash());
            } else {
                to_make.push(mv);
            }
        },
    );
    legal.each_rare(|mv| to_make.push(mv));
    for mv in to_make.drain(..) {
        sum = sum.wrapping_add(Record::on(cpu, &position.apply(mv)).hash());
    }
    sum
}

#[cfg(test)]
mod tests {
    use chess::testing::{played, scattered};

    use super::*;

    #[test]
    fn moving_a_nibble_equals_making_the_move() {
        for position in played(61, 5000).into_iter().chain(scattered(62, 5000, 16)) {
            let hash = |mv| Record::from(&position.apply(mv)).hash();
            let expected = position.raw_moves().into_iter().map(hash).fold(0, u64::wrapping_add);
            for cpu in Cpu::available() {
                assert_eq!(Record::on(cpu, &position), Record::from(&position), "{position}");
                let sum = sum_of_child_hashes(cpu, &position, &mut Vec::new());
                assert_eq!(sum, expected, "{position}");
            }
        }
    }
}
