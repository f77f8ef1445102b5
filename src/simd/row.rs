//! Operations on a row of 16 numbers that compilers do not vectorise well by themselves.
//!
//! Each is a branch on the path, which is always predicted. Call them inside [`Cpu::tuned`], where
//! the path's own version is inlined.

use super::Cpu;

pub type Row32 = [u32; 16];

impl Cpu {
    /// One bit for each number that is at least `least`.
    #[inline(always)]
    pub fn lanes_at_least(self, row: &Row32, least: u32) -> u16 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.lanes_at_least(row, least),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.lanes_at_least(row, least),
            _ => plain::lanes_at_least(row, least),
        }
    }

    /// Adds the numbers in `lanes`, wrapping.
    #[inline(always)]
    pub fn add_lanes(self, sums: &mut Row32, lanes: u16, row: &Row32) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.add_lanes(sums, lanes, row),
            _ => {
                let [low, high] = lanes.to_le_bytes().map(|byte| &BYTE_MASKS[usize::from(byte)]);
                let masks: Row32 = bytemuck::cast([*low, *high]);
                *sums =
                    std::array::from_fn(|lane| sums[lane].wrapping_add(row[lane] & masks[lane]));
            }
        }
    }

    /// The numbers in `lanes`, each cut down to at most 255, and then anything.
    #[inline(always)]
    pub fn pack_lanes(self, row: &Row32, lanes: u16) -> [u8; 16] {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.pack_lanes(row, lanes),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.pack_lanes(row, lanes),
            _ => plain::pack_lanes(row, lanes),
        }
    }
}

/// For each byte, its bits as numbers that are all ones or all zeros.
static BYTE_MASKS: [[u32; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        if (index / 8) >> (index % 8) & 1 == 1 {
            table[index / 8][index % 8] = u32::MAX;
        }
        index += 1;
    }
    table
};

/// The same operations for any CPU, and for numbers of any width.
pub mod plain {
    #[inline(always)]
    pub fn lanes_at_least<T: Copy + Ord>(row: &[T; 16], least: T) -> u16 {
        row.iter().rev().fold(0, |lanes, &number| lanes << 1 | u16::from(number >= least))
    }

    #[inline(always)]
    pub fn pack_lanes<T: Copy + Into<u128>>(row: &[T; 16], mut lanes: u16) -> [u8; 16] {
        let mut bytes = [0; 16];
        for byte in &mut bytes[..lanes.count_ones() as usize] {
            *byte =
                u8::try_from(row[lanes.trailing_zeros() as usize % 16].into()).unwrap_or(u8::MAX);
            lanes &= lanes - 1;
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_path_agrees_with_the_definitions() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let row: Row32 = [0; 16].map(|_| rng.u32(..) >> rng.u32(..32));
            let lanes = rng.u16(..);
            let least = row[0];
            let has = |lane: &usize| lanes >> lane & 1 == 1;
            let bytes: Vec<u8> = (0..16).filter(has).map(|lane| row[lane].min(255) as u8).collect();
            for cpu in Cpu::available() {
                assert_eq!(cpu.pack_lanes(&row, lanes)[..bytes.len()], bytes);
                let mut sums = [7; 16];
                cpu.add_lanes(&mut sums, lanes, &row);
                let reached = cpu.lanes_at_least(&row, least);
                for lane in 0..16 {
                    assert_eq!(sums[lane].wrapping_sub(7), if has(&lane) { row[lane] } else { 0 });
                    assert_eq!(reached >> lane & 1 == 1, row[lane] >= least);
                }
            }
        }
    }
}
