//! Vectors of bits, made of whatever registers the CPU has.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, Not};

/// A token that proves that the CPU has an instruction set.
pub trait InstructionSet: Copy + Send + 'static {
    type Register: Register;
    /// Its vectors for little work, for more, and for so much that it spreads its branches best.
    type Narrow: Simd + From<Self>;
    type Wide: Simd + From<Self>;
    type Widest: Simd + From<Self>;

    /// Loads a register from the start of `words`.
    fn load(self, words: &[u64]) -> Self::Register;

    /// Runs `work` in a function that is compiled for the instruction set. The closure, and all
    /// that it calls in hot loops, must be `#[inline(always)]` to fall inside that function.
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T;
}

/// The most 64-bit words that a vector has.
pub const MAX_WORDS: usize = 32;

/// An instruction set, and a width of vectors.
pub trait Simd: Copy + Send + 'static {
    type Vector: Vector;
    const WORDS: usize;

    /// Loads a vector from the start of `words`.
    fn load(self, words: &[u64]) -> Self::Vector;

    /// Loads one part of the vector that `words` start with.
    fn load_part(self, words: &[u64], part: usize) -> Part<Self>;

    /// See [`InstructionSet::tuned`].
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T;

    #[inline(always)]
    fn splat(self, word: u64) -> Self::Vector {
        self.load(&[word; MAX_WORDS])
    }
}

pub type Part<S> = <<S as Simd>::Vector as Vector>::Part;

/// Vectors of `N` registers.
#[derive(Clone, Copy)]
pub struct VectorsOf<I, const N: usize>(I);

impl<I: InstructionSet, const N: usize> From<I> for VectorsOf<I, N> {
    fn from(instructions: I) -> Self {
        VectorsOf(instructions)
    }
}

impl<I: InstructionSet, const N: usize> Simd for VectorsOf<I, N> {
    type Vector = Registers<I::Register, N>;
    const WORDS: usize = N * I::Register::WORDS;

    #[inline(always)]
    fn load(self, words: &[u64]) -> Self::Vector {
        let mut registers = [self.0.load(words); N];
        for (register, words) in
            registers.iter_mut().zip(words[..Self::WORDS].chunks_exact(I::Register::WORDS))
        {
            *register = self.0.load(words);
        }
        Registers(registers)
    }

    #[inline(always)]
    fn load_part(self, words: &[u64], part: usize) -> Part<Self> {
        Registers([self.0.load(&words[part * I::Register::WORDS..])])
    }

    #[inline(always)]
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.tuned(work)
    }
}

pub trait Vector:
    Copy
    + Send
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + BitAndAssign
    + BitOrAssign
{
    /// One register. A loop that needs many values at once goes through the parts in turn.
    type Part: Vector;
    const PARTS: usize;

    fn part(&self, index: usize) -> Self::Part;
    fn set_part(&mut self, index: usize, part: Self::Part);
    /// The words, and then zeros.
    fn words(self) -> [u64; MAX_WORDS];
    /// Whether any bit is set.
    fn any(self) -> bool;
    /// Shifts each word.
    fn shift_up(self, bits: u32) -> Self;
    fn shift_down(self, bits: u32) -> Self;
    /// The bits that one or all three have, and those that at least two have.
    fn parity(self, others: [Self; 2]) -> Self;
    fn majority(self, others: [Self; 2]) -> Self;
}

/// One register. A value of such a type exists only on a CPU that has its instructions.
pub trait Register: Copy + Send {
    const WORDS: usize;

    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    fn not(self) -> Self;
    fn any(self) -> bool;
    fn shift_up(self, bits: u32) -> Self;
    fn shift_down(self, bits: u32) -> Self;
    fn store(self, words: &mut [u64]);

    #[inline(always)]
    fn parity(self, [one, other]: [Self; 2]) -> Self {
        one.xor(other).xor(self)
    }

    #[inline(always)]
    fn majority(self, [one, other]: [Self; 2]) -> Self {
        one.and(other).or(one.xor(other).and(self))
    }
}

#[derive(Clone, Copy)]
pub struct Registers<R, const N: usize>([R; N]);

/// Applies a method to each register. A closure would not inherit the instruction set.
macro_rules! each_register {
    ($vector:expr, $index:ident, $method:ident($($argument:expr)?)) => {{
        let mut registers = $vector.0;
        for $index in 0..N {
            registers[$index] = registers[$index].$method($($argument)?);
        }
        Registers(registers)
    }};
}

macro_rules! operator {
    ($trait:ident, $name:ident, $method:ident) => {
        impl<R: Register, const N: usize> $trait for Registers<R, N> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                each_register!(self, index, $method(other.0[index]))
            }
        }
    };
}

operator!(BitAnd, bitand, and);
operator!(BitOr, bitor, or);
operator!(BitXor, bitxor, xor);

impl<R: Register, const N: usize> Not for Registers<R, N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        each_register!(self, index, not())
    }
}

impl<R: Register, const N: usize> BitAndAssign for Registers<R, N> {
    #[inline(always)]
    fn bitand_assign(&mut self, other: Self) {
        *self = *self & other;
    }
}

impl<R: Register, const N: usize> BitOrAssign for Registers<R, N> {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl<R: Register, const N: usize> Vector for Registers<R, N> {
    type Part = Registers<R, 1>;
    const PARTS: usize = N;

    #[inline(always)]
    fn part(&self, index: usize) -> Self::Part {
        Registers([self.0[index]])
    }

    #[inline(always)]
    fn set_part(&mut self, index: usize, part: Self::Part) {
        self.0[index] = part.0[0];
    }

    #[inline(always)]
    fn words(self) -> [u64; MAX_WORDS] {
        let mut words = [0; MAX_WORDS];
        for index in 0..N {
            self.0[index].store(&mut words[index * R::WORDS..]);
        }
        words
    }

    #[inline(always)]
    fn any(self) -> bool {
        let mut union = self.0[0];
        for index in 1..N {
            union = union.or(self.0[index]);
        }
        union.any()
    }

    #[inline(always)]
    fn shift_up(self, bits: u32) -> Self {
        each_register!(self, index, shift_up(bits))
    }

    #[inline(always)]
    fn shift_down(self, bits: u32) -> Self {
        each_register!(self, index, shift_down(bits))
    }

    #[inline(always)]
    fn parity(self, [one, other]: [Self; 2]) -> Self {
        each_register!(self, index, parity([one.0[index], other.0[index]]))
    }

    #[inline(always)]
    fn majority(self, [one, other]: [Self; 2]) -> Self {
        each_register!(self, index, majority([one.0[index], other.0[index]]))
    }
}

/// Plain words, which every CPU has.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl InstructionSet for Portable {
    type Register = u64;
    type Narrow = VectorsOf<Portable, 4>;
    type Wide = VectorsOf<Portable, 8>;
    type Widest = Self::Wide;

    #[inline(always)]
    fn load(self, words: &[u64]) -> u64 {
        words[0]
    }

    #[inline(always)]
    fn tuned<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl Register for u64 {
    const WORDS: usize = 1;

    #[inline(always)]
    fn and(self, other: u64) -> u64 {
        self & other
    }

    #[inline(always)]
    fn or(self, other: u64) -> u64 {
        self | other
    }

    #[inline(always)]
    fn xor(self, other: u64) -> u64 {
        self ^ other
    }

    #[inline(always)]
    fn not(self) -> u64 {
        !self
    }

    #[inline(always)]
    fn any(self) -> bool {
        self != 0
    }

    #[inline(always)]
    fn shift_up(self, bits: u32) -> u64 {
        self << bits
    }

    #[inline(always)]
    fn shift_down(self, bits: u32) -> u64 {
        self >> bits
    }

    #[inline(always)]
    fn store(self, words: &mut [u64]) {
        words[0] = self;
    }
}

/// Implements [`Register`] for a wrapper whose field only a token's `load` can fill.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! register {
    ($type:ident, $words:literal, |$one:ident, $other:ident, $bits:ident| {
        and: $and:expr, or: $or:expr, xor: $xor:expr, not: $not:expr, any: $any:expr,
        shift_up: $up:expr, shift_down: $down:expr,
        $(ternary $name:ident: $function:expr,)*
    }) => {
        impl super::vector::Register for $type {
            const WORDS: usize = $words;

            register!(@binary $type, and, $one, $other, $and);
            register!(@binary $type, or, $one, $other, $or);
            register!(@binary $type, xor, $one, $other, $xor);
            register!(@shift $type, shift_up, $one, $bits, $up);
            register!(@shift $type, shift_down, $one, $bits, $down);
            $(register!(@ternary $type, $name, $function);)*

            #[inline(always)]
            fn not(self) -> $type {
                let $one = self.0;
                // SAFETY: a value of this type proves the instruction set.
                $type(unsafe { $not })
            }

            #[inline(always)]
            fn any(self) -> bool {
                let $one = self.0;
                // SAFETY: a value of this type proves the instruction set.
                unsafe { $any }
            }

            #[inline(always)]
            fn store(self, words: &mut [u64]) {
                words[..$words].copy_from_slice(&bytemuck::cast::<_, [u64; $words]>(self.0));
            }
        }
    };
    (@binary $type:ident, $name:ident, $one:ident, $other:ident, $body:expr) => {
        #[inline(always)]
        fn $name(self, $type($other): $type) -> $type {
            let $one = self.0;
            // SAFETY: a value of this type proves the instruction set.
            $type(unsafe { $body })
        }
    };
    (@ternary $type:ident, $name:ident, $function:expr) => {
        #[inline(always)]
        fn $name(self, [one, other]: [$type; 2]) -> $type {
            // SAFETY: a value of this type proves the instruction set.
            $type(unsafe { $function(self.0, one.0, other.0) })
        }
    };
    (@shift $type:ident, $name:ident, $one:ident, $bits:ident, $body:expr) => {
        #[inline(always)]
        fn $name(self, $bits: u32) -> $type {
            let $one = self.0;
            // SAFETY: a value of this type proves the instruction set.
            $type(unsafe { $body })
        }
    };
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) use register;
