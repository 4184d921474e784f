//! Bit packing in groups of 64 words. A group takes the width that suits most of its words and lists
//! the high bits of the others, so a price spike or a weekend in a time axis costs only itself.

use super::bit_length;
use crate::wire::{Cursor, put_varint};
use crate::{Result, ensure};

pub(super) const GROUP: usize = 64;
/// The widest field that one unaligned 8-byte load holds at any bit offset. The next width is 64.
const WIDEST: u32 = 56;
const HAS_OUTLIERS: u8 = 0x80;

/// The cheapest width for a group, and its cost in bits.
fn choose_width(group: &[u64]) -> (u32, usize) {
    let top = bit_length(group.iter().fold(0, |all, word| all | word));
    if top == 0 {
        return (0, 0);
    }
    // Two tables, because neighbours tend to have the same length and would wait on one counter.
    let mut lengths = [[0_u8; 65]; 2];
    for (at, word) in group.iter().enumerate() {
        lengths[at & 1][bit_length(*word) as usize] += 1;
    }
    let plain = if top > WIDEST { 64 } else { top };
    let mut best = (plain, plain as usize * group.len());
    let (mut outliers, mut high_bits) = (0, 0);
    for width in (0..top as usize).rev() {
        outliers += usize::from(lengths[0][width + 1] + lengths[1][width + 1]);
        if outliers * 2 > group.len() {
            break;
        }
        high_bits += outliers;
        let cost = width * group.len() + 8 + outliers * 15 + high_bits;
        if cost < best.1 && width as u32 <= WIDEST {
            best = (width as u32, cost);
        }
    }
    best
}

/// About how many bytes [`pack`] would write for these words.
pub(super) fn packed_bytes(words: &[u64]) -> usize {
    words.chunks(GROUP).map(|group| 1 + choose_width(group).1 / 8).sum()
}

pub(super) fn pack(group: &[u64], out: &mut Vec<u8>) {
    let (width, _) = choose_width(group);
    if width == 64 {
        out.push(64);
        return group.iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
    }
    let low = (1_u64 << width) - 1;
    let mut buffer = [0_u8; GROUP * 8 + 8];
    let (mut pending, mut bits, mut at, mut outliers) = (0_u64, 0, 0, 0_u64);
    for (index, word) in group.iter().enumerate() {
        outliers |= u64::from(*word > low) << index;
        pending |= (word & low) << bits;
        bits += width;
        buffer[at & 511..][..8].copy_from_slice(&pending.to_le_bytes());
        at += (bits / 8) as usize;
        pending >>= bits & !7;
        bits &= 7;
    }
    out.push(width as u8 | if outliers == 0 { 0 } else { HAS_OUTLIERS });
    out.extend_from_slice(&buffer[..(group.len() * width as usize).div_ceil(8)]);
    if outliers != 0 {
        out.push(outliers.count_ones() as u8);
    }
    while outliers != 0 {
        let index = outliers.trailing_zeros();
        out.push(index as u8);
        put_varint(out, group[index as usize] >> width);
        outliers &= outliers - 1;
    }
}

pub(super) fn unpack(cursor: &mut Cursor, group: &mut [u64]) -> Result<()> {
    let header = cursor.byte()?;
    let width = usize::from(header & !HAS_OUTLIERS);
    ensure(width <= WIDEST as usize || header == 64, "a packed group has a width that the format lacks")?;
    let ahead = cursor.0;
    let bytes = cursor.take((group.len() * width).div_ceil(8))?;
    match ahead.first_chunk() {
        Some(window) => spread(window, width, group),
        None => {
            let mut window = [0; WINDOW];
            window[..bytes.len()].copy_from_slice(bytes);
            spread(&window, width, group);
        }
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

/// A group's bytes and what follows them, so that every field can be read with one unchecked load.
const WINDOW: usize = GROUP * 8 + 8;

fn spread(window: &[u8; WINDOW], width: usize, group: &mut [u64]) {
    if width == 0 {
        return group.fill(0);
    }
    let low = u64::MAX >> (64 - width);
    for (index, word) in group.iter_mut().enumerate() {
        let bit = index * width;
        let mut field = [0; 8];
        field.copy_from_slice(&window[(bit / 8) & 511..][..8]);
        *word = (u64::from_le_bytes(field) >> (bit % 8)) & low;
    }
}
