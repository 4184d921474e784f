//! Bit packing in groups of 64 words. A group takes the width that suits most of its words and
//! lists the high bits of the others, so a price spike or a weekend in a time axis costs only
//! itself.

use super::bit_length;
use crate::wire::{Cursor, put_varint};
use crate::{Result, ensure};

pub(super) const GROUP: usize = 64;
/// The widest field that one unaligned 8-byte load holds at any bit offset. The next width is 64.
const WIDEST: usize = 56;
const HAS_OUTLIERS: u8 = 0x80;
/// A group's bytes and what follows them, so that every field can be moved with one 8-byte access.
const WINDOW: usize = GROUP * 8 + 8;

type Group = [u64; GROUP];
type Window = [u8; WINDOW];

/// Eight fields fill a whole number of bytes. With a constant width, every shift in them is a
/// constant.
fn gather<const WIDTH: usize>(group: &Group, window: &mut Window) {
    for (row, eight) in group.as_chunks::<8>().0.iter().enumerate() {
        let mut words = [0_u64; 8];
        for (at, field) in eight.iter().enumerate() {
            let field = field & ((1 << WIDTH) - 1);
            let word = at * WIDTH / 64;
            let shift = at * WIDTH % 64;
            words[word] |= field << shift;
            if shift + WIDTH > 64 {
                words[word + 1] |= field >> (64 - shift);
            }
        }
        for (at, word) in words[..WIDTH.div_ceil(8)].iter().enumerate() {
            window[row * WIDTH + at * 8..][..8].copy_from_slice(&word.to_le_bytes());
        }
    }
}

fn spread<const WIDTH: usize>(window: &Window, group: &mut Group) {
    for (row, eight) in group.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        for (at, word) in eight.iter_mut().enumerate() {
            let mut field = [0; 8];
            field.copy_from_slice(&window[row * WIDTH + at * WIDTH / 8..][..8]);
            *word = (u64::from_le_bytes(field) >> (at * WIDTH % 8)) & ((1 << WIDTH) - 1);
        }
    }
}

macro_rules! by_width {
    ($($width:literal)*) => {
        const GATHER: [fn(&Group, &mut Window); WIDEST + 1] = [$(gather::<$width>),*];
        const SPREAD: [fn(&Window, &mut Group); WIDEST + 1] = [$(spread::<$width>),*];
    };
}

by_width!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28
    29 30 31 32 33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56
);

/// A way to pack a group.
struct Packing {
    width: usize,
    /// How many words are wider than that.
    outliers: usize,
    cost_bits: usize,
}

/// The cheapest packing of the first `len` words of a group, whose others are zero.
#[inline(always)]
fn choose_width(group: &Group, len: usize) -> Packing {
    let top = bit_length(group.iter().fold(0, |all, word| all | word)) as usize;
    let plain = if top > WIDEST { 64 } else { top };
    let mut best = Packing {
        width: plain,
        outliers: 0,
        cost_bits: plain * len,
    };
    let mut lengths = [0_u8; GROUP];
    for (length, word) in lengths.iter_mut().zip(group) {
        *length = bit_length(*word) as u8;
    }
    let mut high_bits = 0;
    for width in (0..top).rev() {
        // Counted in bytes, so that it is vectorised.
        let count_wider = |count: u8, length: &u8| count + u8::from(*length > width as u8);
        let outliers = usize::from(lengths.iter().fold(0, count_wider));
        if outliers * 2 > len {
            break;
        }
        high_bits += outliers;
        let cost_bits = width * len + 8 + outliers * 15 + high_bits;
        if cost_bits < best.cost_bits && width <= WIDEST {
            best = Packing {
                width,
                outliers,
                cost_bits,
            };
        }
    }
    best
}

/// About how many bytes [`pack`] would write for these whole groups.
#[inline(always)]
pub(super) fn packed_bytes(words: &[u64]) -> usize {
    let mut bytes = 0;
    for group in words.as_chunks().0 {
        bytes += 1 + choose_width(group, GROUP).cost_bits / 8;
    }
    bytes
}

#[inline(always)]
pub(super) fn pack(words: &[u64], out: &mut Vec<u8>) {
    let (whole, rest) = words.as_chunks();
    let mut window = [0; WINDOW];
    let mut last = [0; GROUP];
    last[..rest.len()].copy_from_slice(rest);
    for at in 0..words.len().div_ceil(GROUP) {
        let (group, len) = match whole.get(at) {
            Some(group) => (group, GROUP),
            None => (&last, rest.len()),
        };
        let Packing {
            width, outliers, ..
        } = choose_width(group, len);
        out.push(width as u8 | if outliers == 0 { 0 } else { HAS_OUTLIERS });
        match GATHER.get(width) {
            Some(gather) => gather(group, &mut window),
            None => {
                for (to, word) in window.as_chunks_mut().0.iter_mut().zip(group) {
                    *to = word.to_le_bytes();
                }
            }
        }
        out.extend_from_slice(&window[..(len * width).div_ceil(8)]);
        if outliers > 0 {
            out.push(outliers as u8);
            put_outliers(group, width, out);
        }
    }
}

/// Appends the position and the high bits of each word that is wider than `width`.
#[inline(always)]
fn put_outliers(group: &Group, width: usize, out: &mut Vec<u8>) {
    let mut places = 0_u64;
    for (at, word) in group.iter().enumerate() {
        places |= u64::from(word >> width != 0) << at;
    }
    while places != 0 {
        let at = places.trailing_zeros();
        out.push(at as u8);
        put_varint(out, group[at as usize] >> width);
        places &= places - 1;
    }
}

#[inline(always)]
fn spread_any(window: &Window, width: usize, group: &mut Group) {
    match SPREAD.get(width) {
        Some(spread) => spread(window, group),
        None => {
            for (word, from) in group.iter_mut().zip(window.as_chunks().0) {
                *word = u64::from_le_bytes(*from);
            }
        }
    }
}

/// Passes a group of this many words.
#[inline(always)]
pub(super) fn skip(cursor: &mut Cursor, len: usize) -> Result<()> {
    let header = cursor.byte()?;
    let width = usize::from(header & !HAS_OUTLIERS);
    cursor.take((len * width).div_ceil(8))?;
    if header & HAS_OUTLIERS != 0 {
        for _ in 0..cursor.byte()? {
            cursor.byte()?;
            cursor.varint()?;
        }
    }
    Ok(())
}

#[inline(always)]
pub(super) fn unpack(cursor: &mut Cursor, group: &mut [u64]) -> Result<()> {
    let header = cursor.byte()?;
    let width = usize::from(header & !HAS_OUTLIERS);
    ensure(
        width <= WIDEST || header == 64,
        "a packed group has a width that the format lacks",
    )?;
    let ahead = cursor.0;
    let bytes = cursor.take((group.len() * width).div_ceil(8))?;
    if let (Some(window), Some(whole)) = (ahead.first_chunk(), group.first_chunk_mut()) {
        spread_any(window, width, whole);
    } else {
        let mut window = [0; WINDOW];
        let mut whole = [0; GROUP];
        window[..bytes.len()].copy_from_slice(bytes);
        spread_any(&window, width, &mut whole);
        group.copy_from_slice(&whole[..group.len()]);
    }
    if header & HAS_OUTLIERS != 0 {
        for _ in 0..cursor.byte()? {
            let index = usize::from(cursor.byte()?);
            ensure(index < group.len(), "an outlier lies outside its group")?;
            group[index] |= cursor.varint()? << width;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spike_does_not_widen_its_group() {
        let mut group = [5; GROUP];
        group[9] = 1 << 40;
        let packing = choose_width(&group, GROUP);
        assert_eq!((packing.width, packing.outliers), (3, 1));
    }
}
