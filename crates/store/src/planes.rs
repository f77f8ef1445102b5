//! Weights as *planes*: the lowest byte of each, then the next byte of each, and so on. The higher
//! planes are mostly zeros, and pack to almost nothing.

use tiles::Weight;

/// The planes that these weights need. It is at least one.
#[inline(always)]
pub fn needed_for<W: Weight>(weights: &[W]) -> usize {
    (W::union(weights) | 1).ilog2() as usize / 8 + 1
}

/// Appends the lowest planes of the weights, which are at most the size of `W`.
#[inline(always)]
pub fn push<W: Weight>(out: &mut Vec<u8>, weights: &[W], planes: usize) {
    for plane in 0..planes {
        let start = out.len();
        out.resize(start + weights.len(), 0);
        for (byte, &weight) in out[start..].iter_mut().zip(weights) {
            *byte = (weight >> (8 * plane)).into() as u8;
        }
    }
}

/// Appends the `count` weights that `bytes` holds. `None` if those are no whole planes that fit `W`.
#[inline(always)]
pub fn read<W: Weight>(bytes: &[u8], count: usize, weights: &mut Vec<W>) -> Option<()> {
    let planes = bytes.len().checked_div(count)?;
    if bytes.len() != planes * count || !(1..=size_of::<W>()).contains(&planes) {
        return None;
    }
    let start = weights.len();
    weights.resize(start + count, W::ZERO);
    for (plane, bytes) in bytes.chunks_exact(count).enumerate() {
        for (weight, &byte) in weights[start..].iter_mut().zip(bytes) {
            *weight = *weight | W::from(byte) << (8 * plane);
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_of_every_width_round_trip_unless_the_type_is_too_narrow() {
        for bits in 0..128 {
            let weights = [1, 1u128 << bits, u128::MAX >> (127 - bits)];
            let mut bytes = Vec::new();
            push(&mut bytes, &weights, needed_for(&weights));
            assert_eq!(bytes.len(), 3 * (bits / 8 + 1));

            let mut found = Vec::<u128>::new();
            read(&bytes, 3, &mut found).unwrap();
            assert_eq!(found, weights);
            assert_eq!(read(&bytes, 3, &mut Vec::<u32>::new()).is_some(), bits < 32);
        }
    }
}
