//! Arithmetic on small numbers, one for each lane. A number is its planes of bits, lowest first.
//!
//! Every length is known once these are inlined, so only the vector operations are left.

use base::simd::Vector;

/// Adds two bits to a third, and returns the carry.
#[inline(always)]
pub fn full_add<V: Vector>(sum: &mut V, others: [V; 2]) -> V {
    let carry = sum.majority(others);
    *sum = sum.parity(others);
    carry
}

/// The lowest `N` planes of `long` + `short` + `carry`. None of them has a sign.
#[inline(always)]
pub fn sum<V: Vector, const N: usize>(long: &[V], short: &[V], mut carry: V) -> [V; N] {
    let mut planes = [carry; N];
    for (bit, plane) in planes.iter_mut().enumerate() {
        (*plane, carry) = match (long.get(bit), short.get(bit)) {
            (Some(one), Some(&other)) => (one.parity([other, carry]), one.majority([other, carry])),
            (Some(&one), None) => (one ^ carry, one & carry),
            _ => (carry, carry & !carry),
        };
    }
    planes
}

/// `one` - `other`, plus 2^`N` so that it is never negative. `M` is `N` + 1.
#[inline(always)]
pub fn raised_difference<V: Vector, const N: usize, const M: usize>(
    one: [V; N],
    mut other: [V; N],
) -> [V; M] {
    for plane in &mut other {
        *plane = !*plane;
    }
    sum(&one, &other, one[0] | !one[0])
}

/// How many of three masks have each lane.
#[inline(always)]
pub fn count_3<V: Vector>([one, two, three]: [V; 3]) -> [V; 2] {
    sum(&[one], &[two], three)
}

#[inline(always)]
pub fn count_7<V: Vector>([a, b, c, d, e, f, carry]: [V; 7]) -> [V; 3] {
    sum(&count_3([a, b, c]), &count_3([d, e, f]), carry)
}

/// The number in some lanes, and zero in the others.
#[inline(always)]
pub fn within<V: Vector, const N: usize>(mut number: [V; N], lanes: V) -> [V; N] {
    for plane in &mut number {
        *plane &= lanes;
    }
    number
}

/// Adds a number in two's complement to a longer one.
#[inline(always)]
pub fn add_signed<V: Vector, const N: usize, const M: usize>(total: &mut [V; M], term: [V; N]) {
    let mut carry = total[0] & term[0];
    total[0] = total[0] ^ term[0];
    for bit in 1..M {
        carry = full_add(&mut total[bit], [term[bit.min(N - 1)], carry]);
    }
}
