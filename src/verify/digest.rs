//! A ply's digest, and the next ply's as every move of every position gives it.

use crate::chess::{Legal, Position, RawMove, Record, Weighted};
use crate::error::Result;
use crate::job::scan::run_in_memory;
use crate::job::scan::{KeyedSums, Scan, ScanRun, Scanned};
use crate::runtime::Context;
use crate::simd::Cpu;
use crate::store::FinishedPly;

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
        if self.with_children { 5e-7 } else { 5e-8 }
    }

    fn sum(&self, run: &ScanRun) -> Result<KeyedSums> {
        let mut own = 0u64;
        let mut children = 0u64;
        let mut moves = Vec::new();
        let cpu = run.context.cpu;
        run.positions(&mut |batch: &[Weighted]| {
            cpu.scalar(
                #[inline(always)]
                || {
                    for one in batch {
                        let hash = Record::on(cpu, &one.position).hash();
                        own = own.wrapping_add(hash.wrapping_mul(one.weight as u64));
                        if self.with_children {
                            let hashes = sum_of_child_hashes(cpu, &one.position, &mut moves);
                            children =
                                children.wrapping_add(hashes.wrapping_mul(one.weight as u64));
                        }
                    }
                },
            );
            Ok(())
        })?;
        Ok(KeyedSums::from([(OWN, own.into()), (CHILDREN, children.into())]))
    }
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
    use super::*;
    use crate::chess::testing::{played, scattered};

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
