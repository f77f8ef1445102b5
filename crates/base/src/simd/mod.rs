//! The CPU paths. One is picked at run time, far above the hot loops.
//!
//! Vector code is safe by type: only detection makes an [`InstructionSet`], and only one of those
//! makes a [`Vector`], so whoever holds either knows that the instructions exist.

#[cfg(target_arch = "aarch64")]
mod neon;
mod nibbles;
pub mod row;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

pub use nibbles::{Joined, Nibbles, SpreadNibbles};
pub use vector::{InstructionSet, MAX_WORDS, Part, Portable, Simd, Vector};

use crate::error::{Error, Result};
use crate::message::excerpt;

/// A path that this CPU supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    Portable,
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
}

/// Code that is written once and compiled for every path.
pub trait Kernel {
    type Output;

    fn run<I: InstructionSet>(self, instructions: I) -> Self::Output;
}

impl Cpu {
    /// Every supported path, slowest first.
    pub fn available() -> Vec<Cpu> {
        let paths = [
            Some(Cpu::Portable),
            #[cfg(target_arch = "aarch64")]
            neon::Neon::detect().map(Cpu::Neon),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Cpu::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Cpu::Avx512),
        ];
        paths.into_iter().flatten().collect()
    }

    /// The path that `UNIQPOS_CPU` names, or else the fastest.
    pub fn choose() -> Result<Cpu> {
        let paths = Cpu::available();
        let wanted = std::env::var_os("UNIQPOS_CPU").unwrap_or_default();
        let wanted = wanted.to_string_lossy().to_ascii_lowercase();
        let fits = |cpu: &&Cpu| matches!(&*wanted, "" | "auto") || cpu.name() == wanted;
        paths.iter().rfind(fits).copied().ok_or_else(|| {
            let names = paths.iter().map(|cpu| cpu.name()).collect::<Vec<_>>().join(", ");
            let wanted = excerpt(&wanted);
            Error::input(format!("UNIQPOS_CPU is \"{wanted}\", but this CPU offers: {names}"))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Cpu::Portable => "portable",
            #[cfg(target_arch = "aarch64")]
            Cpu::Neon(_) => "neon",
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(_) => "avx512",
        }
    }

    /// Hands a kernel this path's token.
    pub fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        match self {
            Cpu::Portable => kernel.run(Portable),
            #[cfg(target_arch = "aarch64")]
            Cpu::Neon(token) => kernel.run(token),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => kernel.run(token),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => kernel.run(token),
        }
    }

    /// Takes the n-th of the bits in `from` to the place of the n-th of those in `to`.
    #[inline(always)]
    pub fn move_bits(self, bits: u64, mut from: u64, mut to: u64) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if self != Cpu::Portable {
            use std::arch::x86_64::{_pdep_u64, _pext_u64};
            // SAFETY: both of the other paths have BMI2.
            return unsafe { _pdep_u64(_pext_u64(bits, from), to) };
        }
        let mut moved = 0;
        while bits & from != 0 {
            let lowest = |set: u64| set & set.wrapping_neg();
            moved |= lowest(to) * u64::from(bits & lowest(from) != 0);
            from ^= lowest(from);
            to ^= lowest(to);
        }
        moved
    }

    /// Runs plain code with this path's instructions; see [`InstructionSet::tuned`].
    #[inline(always)]
    pub fn tuned<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.tuned(work),
            _ => self.scalar(work),
        }
    }

    /// As [`Cpu::tuned`], for code that gains from bit instructions but not from wide vectors.
    #[inline(always)]
    pub fn scalar<T>(self, work: impl FnOnce() -> T) -> T {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(token) => token.tuned(work),
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(token) => token.avx2().tuned(work),
            _ => work(),
        }
    }
}

/// The processor's own name for itself, or else its architecture.
pub fn cpu_name() -> &'static str {
    static NAME: LazyLock<Option<String>> = LazyLock::new(|| {
        let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines();
        let line = lines.map_while(|line| line.ok()).find(|line| line.starts_with("model name"))?;
        Some(line.split_once(':')?.1.trim().into())
    });
    NAME.as_deref().unwrap_or(std::env::consts::ARCH)
}

/// Starts loading a cache line.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(place: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint; it faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(place.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}
