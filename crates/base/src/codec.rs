//! The byte codes that shards and spill share: variable-length integers and deltas of bitboards.

use std::cell::RefCell;

/// Three bitboards, such as the men of one side.
type Words = [u64; 3];

/// The room that [`put_delta`] needs: three masks, 24 bytes, and one byte of scribble.
pub const MAX_DELTA_BYTES: usize = 28;

/// Writes seven bits to a byte, lowest first, and returns the length.
#[inline(always)]
fn put_number(out: &mut [u8], value: u128) -> usize {
    if value < 1 << 14 {
        // A branch between one byte and two would be a coin toss.
        let long = value >= 128;
        out[..2].copy_from_slice(&[value as u8 & 127 | u8::from(long) << 7, (value >> 7) as u8]);
        return 1 + usize::from(long);
    }
    let mut rest = value;
    let mut len = 0;
    while rest >= 128 {
        out[len] = rest as u8 | 128;
        (rest, len) = (rest >> 7, len + 1);
    }
    out[len] = rest as u8;
    len + 1
}

/// Writes how `words` differ from `before`: for each word a mask of the ranks that changed,
/// then those ranks' XOR. Returns the length.
#[inline(always)]
fn put_delta(out: &mut [u8], before: Words, words: Words) -> usize {
    let out = &mut out[..MAX_DELTA_BYTES];
    let mut len = 3;
    for (index, (old, new)) in before.into_iter().zip(words).enumerate() {
        let change = old ^ new;
        out[index] = byte_mask(change);
        let mask = out[index];
        len += put_squeezed(&mut out[len..], change, mask);
    }
    len
}

/// Appends a number, as [`put_number`] writes it.
#[inline(always)]
pub fn push_number(out: &mut Vec<u8>, value: impl Into<u64>) {
    let start = out.len();
    let len = put_number(make_room::<10>(out), value.into().into());
    out.truncate(start + len);
}

/// Appends a value, as [`put_delta`] writes it, and makes it the one before the next.
#[inline(always)]
pub fn push_delta<T: Copy + Into<Words>>(out: &mut Vec<u8>, before: &mut T, value: &T) {
    let start = out.len();
    let len = put_delta(make_room::<MAX_DELTA_BYTES>(out), (*before).into(), (*value).into());
    out.truncate(start + len);
    *before = *value;
}

/// Appends a mask of the bytes of a word that are not zero, and then those bytes.
#[inline(always)]
pub fn push_sparse(out: &mut Vec<u8>, word: u64) {
    let start = out.len();
    let mask = byte_mask(word);
    let room = make_room::<9>(out);
    room[0] = mask;
    let len = 1 + put_squeezed(&mut room[1..], word, mask);
    out.truncate(start + len);
}

/// Appends zeros, to be written over. A fixed number of them is quicker than the right number.
#[inline(always)]
fn make_room<const LEN: usize>(out: &mut Vec<u8>) -> &mut [u8] {
    let start = out.len();
    out.extend_from_slice(&[0; LEN]);
    &mut out[start..][..LEN]
}

/// One bit for each byte that is not zero.
#[inline(always)]
fn byte_mask(word: u64) -> u8 {
    const LOW: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let high_bits = (((word & LOW) + LOW) | word) & !LOW;
    (high_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
}

/// Writes the bytes of `word` that `mask` names, and returns their number. The others are zero.
/// It needs room for eight bytes.
#[inline(always)]
fn put_squeezed(out: &mut [u8], mut word: u64, mask: u8) -> usize {
    for (step, moving) in SQUEEZE[usize::from(mask)].iter().enumerate() {
        word = word & !moving | (word & moving) >> (8 << step);
    }
    out[..8].copy_from_slice(&word.to_le_bytes());
    KEPT[usize::from(mask)].into()
}

/// For each mask, the bytes that move down by one, two and four places to close its gaps.
static SQUEEZE: [[u64; 3]; 256] = {
    let mut table = [[0; 3]; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let mask = index / 8;
        let byte = index % 8;
        let gaps = (!mask & ((1usize << byte) - 1)).count_ones() as usize;
        let mut step = 0;
        while step < 3 && mask >> byte & 1 == 1 {
            if gaps >> step & 1 == 1 {
                table[mask][step] |= 0xff << (8 * (byte - gaps % (1 << step)));
            }
            step += 1;
        }
        index += 1;
    }
    table
};

/// The bits in a byte; a table, since the baseline of x86-64 cannot count them.
static KEPT: [u8; 256] = {
    let mut table = [0; 256];
    let mut mask = 0;
    while mask < 256 {
        table[mask] = mask.count_ones() as u8;
        mask += 1;
    }
    table
};

/// Zeros that follow every decoded stream, so that the reader may look ahead.
pub const PADDING: usize = 32;

/// Reads a stream that ends in [`PADDING`]. `None` means that it is malformed.
pub struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(padded: &'a [u8]) -> Cursor<'a> {
        Cursor { bytes: padded, at: 0 }
    }

    #[inline(always)]
    pub fn has_more(&self) -> bool {
        self.at + PADDING < self.bytes.len()
    }

    /// Whether reading ended exactly at the end.
    pub fn is_done(&self) -> bool {
        self.at + PADDING == self.bytes.len()
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let bytes = *self.bytes.get(self.at..)?.first_chunk()?;
        self.at += N;
        Some(bytes)
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Option<u8> {
        self.array().map(|[byte]| byte)
    }

    #[inline(always)]
    pub fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        let bytes = self.bytes.get(self.at..)?.get(..len)?;
        self.at += len;
        Some(bytes)
    }

    /// All that is left before the padding.
    pub fn rest(&mut self) -> Option<&'a [u8]> {
        self.bytes(self.bytes.len().checked_sub(self.at + PADDING)?)
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u128> {
        let &[first, second] = self.bytes.get(self.at..)?.first_chunk()?;
        if first & second & 128 == 0 {
            let long = u32::from(first >> 7);
            self.at += 1 + long as usize;
            return Some((u32::from(first & 127) | (u32::from(second) * long) << 7).into());
        }
        let mut value = 0;
        for shift in (0..128).step_by(7) {
            let [byte] = self.array()?;
            let bits = u128::from(byte & 127);
            value |= Some(bits << shift).filter(|shifted| shifted >> shift == bits)?;
            if byte < 128 {
                return Some(value);
            }
        }
        None
    }

    #[inline(always)]
    pub fn small_number(&mut self) -> Option<u32> {
        u32::try_from(self.number()?).ok()
    }

    /// The inverse of [`put_squeezed`].
    #[inline(always)]
    fn spread(&mut self, mask: u8) -> Option<u64> {
        let kept = usize::from(KEPT[usize::from(mask)]);
        let bytes = u64::from_le_bytes(*self.bytes.get(self.at..)?.first_chunk()?);
        let mut word = bytes & !(u64::MAX << (4 * kept) << (4 * kept));
        for (step, moving) in SQUEEZE[usize::from(mask)].iter().enumerate().rev() {
            let moved = moving >> (8 << step);
            word = word & !moved | (word & moved) << (8 << step);
        }
        self.at += kept;
        Some(word)
    }

    /// The inverse of [`push_sparse`].
    #[inline(always)]
    pub fn sparse(&mut self) -> Option<u64> {
        let [mask] = self.array()?;
        self.spread(mask)
    }

    #[inline(always)]
    pub fn delta<T: Copy + Into<Words> + From<Words>>(&mut self, before: &T) -> Option<T> {
        let masks: [u8; 3] = self.array()?;
        let mut words: Words = (*before).into();
        for (word, mask) in words.iter_mut().zip(masks) {
            *word ^= self.spread(mask)?;
        }
        Some(words.into())
    }
}

/// zstd in one piece, with the limits and padding that readers rely on.
pub struct Packer(zstd::bulk::Compressor<'static>);

impl Default for Packer {
    fn default() -> Packer {
        Packer(zstd::bulk::Compressor::new(1).expect("zstd has a level 1"))
    }
}

impl Packer {
    /// Appends the frame's length as four bytes, then the frame.
    pub fn pack(&mut self, raw: &[u8], out: &mut Vec<u8>) {
        let start = out.len() + 4;
        out.resize(start, 0);
        out.reserve(zstd::zstd_safe::compress_bound(raw.len()));
        let mut tail = std::io::Cursor::new(&mut *out);
        tail.set_position(start as u64);
        let len = self.0.compress_to_buffer(raw, &mut tail).expect("the bound was reserved");
        out[start - 4..start].copy_from_slice(&(len as u32).to_le_bytes());
    }
}

thread_local! {
    /// A new one asks the CPU for its features, which is slow in a virtual machine.
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// Takes one frame of at most `limit` raw bytes off the front of `packed`, and pads it.
pub fn unpack(packed: &mut &[u8], limit: usize, raw: &mut Vec<u8>) -> Option<()> {
    let (len, rest) = packed.split_first_chunk()?;
    let (frame, rest) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
    let size = zstd::zstd_safe::get_frame_content_size(frame).ok()??;
    raw.clear();
    raw.reserve_exact(usize::try_from(size).ok().filter(|&size| size <= limit)? + PADDING);
    DECOMPRESSOR.with_borrow_mut(|it| it.decompress_to_buffer(frame, raw)).ok()?;
    raw.extend_from_slice(&[0; PADDING]);
    *packed = rest;
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_round_trip() {
        for value in (0..128).flat_map(|bits| [1 << bits, (1 << bits) - 1]).chain([u128::MAX]) {
            let mut bytes = [0; 19 + PADDING];
            let len = put_number(&mut bytes, value);
            let mut cursor = Cursor::new(&bytes[..len + PADDING]);
            assert_eq!(cursor.number(), Some(value));
            assert!(cursor.is_done());
        }
        assert_eq!(Cursor::new(&[0xff; 40]).number(), None);
    }

    #[test]
    fn deltas_hold_exactly_the_changed_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let before = [0; 3].map(|_| rng.u64(..));
            let change = [0; 3].map(|_| [0; 8].map(|_| if rng.bool() { rng.u8(..) } else { 0 }));
            let after = [0, 1, 2].map(|plane| before[plane] ^ u64::from_le_bytes(change[plane]));
            let mut bytes = [0; MAX_DELTA_BYTES + PADDING];
            let len = put_delta(&mut bytes, before, after);
            let changed: Vec<u8> = change.concat().into_iter().filter(|&byte| byte != 0).collect();
            assert_eq!(bytes[3..len], changed);
            assert_eq!(Cursor::new(&bytes).delta(&before), Some(after));
        }
    }
}
