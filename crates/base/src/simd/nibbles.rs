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

/// [`Nibbles`] that are used many times, and so are worth preparing. There are up to 16.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct SpreadNibbles {
    /// A byte for each bit of the mask.
    pub(super) bytes: [u8; 64],
    /// Side by side, where the CPU can pack them.
    pub packed: u64,
    pub nibbles: Nibbles,
}

impl SpreadNibbles {
    pub fn new(cpu: Cpu, nibbles: Nibbles) -> SpreadNibbles {
        let mut bytes = [0; 64];
        for (bit, mut plane) in nibbles.planes.into_iter().enumerate() {
            while plane != 0 {
                bytes[plane.trailing_zeros() as usize] |= 1 << bit;
                plane &= plane - 1;
            }
        }
        SpreadNibbles { bytes, packed: cpu.pack_nibbles(nibbles).unwrap_or(0) as u64, nibbles }
    }
}

/// Room for some joint masks, and for their packed nibbles, the low word first.
pub struct Joined<'a> {
    pub masks: &'a mut [u64],
    pub nibbles: &'a mut [[u64; 2]],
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

    /// Whether [`Cpu::join_nibbles`] is quick. It is not where PEXT is missing or slow.
    #[inline(always)]
    pub fn can_join_nibbles(self) -> bool {
        self.pack_nibbles(Nibbles { mask: 0, planes: [0; 4] }).is_some()
    }

    /// Whether [`Cpu::join_nibbles`] has one instruction that closes all the gaps.
    #[inline(always)]
    pub fn can_compress_bytes(self) -> bool {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.can_compress_bytes(),
            _ => false,
        }
    }

    /// Joins up to 16 `shared` nibbles with each of the parts that has a bit in `chosen`.
    #[inline(always)]
    pub fn join_nibbles(
        self,
        shared: Nibbles,
        parts: &[SpreadNibbles],
        chosen: u64,
        joined: Joined,
    ) {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.join_nibbles(shared, parts, chosen, joined),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.join_nibbles(shared, parts, chosen, joined),
            _ => unreachable!("this path cannot join nibbles"),
        }
    }
}
