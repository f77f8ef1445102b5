//! Passes quickly over movetext that holds nothing but moves, numbers and one-line comments.

use wide::u8x32;

const BLOCK: usize = 32;

/// Outside comments, these may end a game, or start something that is not a move.
const NOTABLE: &[u8] = b"();[*/:";

/// How much of a text can be passed over without missing a result, a tag, a variation or the end
/// of a line. The text starts outside any comment, and what is left starts with a word.
#[inline(always)]
pub fn len_of_plain_moves(text: &[u8]) -> usize {
    if text.first() != Some(&b' ') {
        return 0;
    }
    let mut len = 0;
    let mut starts_in_comment = false;
    let mut start = 1;
    while let Some(window) = text[start - 1..].first_chunk::<{ BLOCK + 1 }>() {
        let [before, bytes] = [&window[..BLOCK], &window[1..]].map(bytemuck::pod_read_unaligned);
        let opens = places_of(bytes, b"{");
        let closes = places_of(bytes, b"}");
        let in_comment = toggled_by(opens | closes, starts_in_comment);
        // The top bit is that of a byte outside ASCII. Castling has the only harmless dash.
        let notable = places_of(bytes, NOTABLE)
            | bytes.to_bitmask()
            | places_of(bytes, b"-") & !places_of(before, b"O");
        let stops = places_of(bytes, b"\n")
            | opens & !in_comment
            | closes & in_comment
            | notable & !in_comment;
        let letters = ((bytes | u8x32::splat(0x20)) - u8x32::splat(b'a')).simd_lt(u8x32::splat(26));
        let before_stop = stops.wrapping_sub(1) & !stops;
        let words = letters.to_bitmask() & places_of(before, b" ") & !in_comment & before_stop;
        if let Some(last) = words.checked_ilog2() {
            len = start + last as usize;
        }
        if stops != 0 {
            break;
        }
        starts_in_comment = in_comment >> (BLOCK - 1) == 1;
        start += BLOCK;
    }
    len
}

/// A bit for each byte that is one of `wanted`.
#[inline(always)]
fn places_of(bytes: u8x32, wanted: &[u8]) -> u32 {
    let mut found = u8x32::splat(0);
    for &byte in wanted {
        found |= bytes.simd_eq(u8x32::splat(byte));
    }
    found.to_bitmask()
}

/// The state of a switch at each bit, if every set bit flips it.
#[inline(always)]
fn toggled_by(mut flips: u32, starts_on: bool) -> u32 {
    flips ^= u32::from(starts_on);
    for distance in [1, 2, 4, 8, 16] {
        flips ^= flips << distance;
    }
    flips
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stops_before_whatever_is_not_a_move() {
        let plain = " e5 { 1-0 (a) [b] ; é } 2. O-O {c} 2... Nf6 3. ".repeat(2);
        let padding = " Kh1 Kh8".repeat(9);
        let notable = [
            "1-0", "1 - 0", "½-½", "1/2", "1:0", "*", "(", ")", ";", "[", "\n", "}", "{ a\n", "{ {",
        ];
        for thing in notable {
            for indent in 0..BLOCK {
                let head = " ".repeat(indent) + &plain;
                let text = format!("{head}Bb5 {thing}{padding}");
                assert_eq!(len_of_plain_moves(text.as_bytes()), head.len(), "{text}");
            }
        }
    }
}
