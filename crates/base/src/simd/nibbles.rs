//! Packs a nibble for each bit of a mask, without gaps, as a record has them.

use std::ops::BitOr;

use super::Cpu;

/// A nibble for each of up to 32 bits of a mask, and zeros elsewhere.
#[derive(Clone, Copy)]
pub struct Nibbles {
    pub mask: u64,
    /// One for each of the four bits of a nibble.
    pub planes: [u64; 4],
}

impl BitOr for Nibbles {
    type Output = Nibbles;

    #[inline(always)]
    fn bitor(self, other: Nibbles) -> Nibbles {
        let planes = std::array::from_fn(|bit| self.planes[bit] | other.planes[bit]);
        Nibbles { mask: self.mask | other.mask, planes }
    }
}

/// [`Nibbles`] that are used many times, and so are worth spreading out to a byte each.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct SpreadNibbles {
    pub(super) bytes: [u8; 64],
    pub nibbles: Nibbles,
}

impl From<Nibbles> for SpreadNibbles {
    fn from(nibbles: Nibbles) -> SpreadNibbles {
        let mut bytes = [0; 64];
        for (bit, mut plane) in nibbles.planes.into_iter().enumerate() {
            while plane != 0 {
                bytes[plane.trailing_zeros() as usize] |= 1 << bit;
                plane &= plane - 1;
            }
        }
        SpreadNibbles { bytes, nibbles }
    }
}

#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
impl Cpu {
    /// The nibbles side by side, from the lowest. `None` where PEXT is missing or slow.
    #[inline(always)]
    pub fn pack_nibbles(self, nibbles: Nibbles) -> Option<u128> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) if token.has_quick_pext() => Some(token.pack_nibbles(nibbles)),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => Some(token.avx2().pack_nibbles(nibbles)),
            _ => None,
        }
    }

    /// Joins each of `parts` with `shared`, and hands on its key, the joint mask and the packed
    /// nibbles. It does nothing and returns false where a vector's bytes cannot be compressed.
    #[inline(always)]
    pub fn pack_each_with<'a>(
        self,
        shared: Nibbles,
        parts: impl Iterator<Item = (usize, &'a SpreadNibbles)>,
        take: impl FnMut(usize, u64, u128),
    ) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.pack_each_with(shared, parts, take),
            _ => false,
        }
    }
}
