//! Blocks of floats. Measured values are mostly short decimals, or 32-bit floats that were widened:
//! those are stored as the integers behind them, and the few that are not (NaN above all) beside
//! them.

use super::{Window, ints, sample_positions, vector};
use crate::wire::Cursor;
use crate::{Error, Result};

/// Tags below this are decimal places.
const SINGLE: u8 = 254;
const BITS: u8 = 255;
const POWERS: [f64; 19] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18,
];
const SAMPLE_WORDS: usize = 24;

/// 2^52 + 2^51. Adding it to a smaller number leaves the nearest integer in the low bits of the
/// sum, which converts in both directions with vector instructions that every processor has.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
/// Stored integers lie in `-LARGEST..LARGEST`, where that conversion is exact.
const LARGEST: u64 = 1 << 50;

/// A way to stand for floats by integers.
trait Mapping: Copy {
    fn integer(self, word: u64) -> u64;
    fn word(self, integer: u64) -> u64;

    #[inline(always)]
    fn holds(self, word: u64, integer: u64) -> bool {
        (integer.wrapping_add(LARGEST) < 2 * LARGEST) & (self.word(integer) == word)
    }
}

/// A float of `BYTES` bytes as a count of steps, of which this many make 1.
#[derive(Clone, Copy)]
struct Decimal<const BYTES: u8>(f64);

impl<const BYTES: u8> Mapping for Decimal<BYTES> {
    #[inline(always)]
    fn integer(self, word: u64) -> u64 {
        (value(word, BYTES) * self.0 + ROUNDER)
            .to_bits()
            .wrapping_sub(ROUNDER.to_bits())
    }

    #[inline(always)]
    fn word(self, integer: u64) -> u64 {
        let value = (f64::from_bits(integer.wrapping_add(ROUNDER.to_bits())) - ROUNDER) / self.0;
        if BYTES == 8 {
            value.to_bits()
        } else {
            u64::from((value as f32).to_bits())
        }
    }
}

/// A 64-bit float as the bits of the 32-bit float that it was widened from.
#[derive(Clone, Copy)]
struct Single;

impl Mapping for Single {
    #[inline(always)]
    fn integer(self, word: u64) -> u64 {
        u64::from((f64::from_bits(word) as f32).to_bits())
    }

    #[inline(always)]
    fn word(self, integer: u64) -> u64 {
        f64::from(f32::from_bits(integer as u32)).to_bits()
    }

    // Processors differ in what a conversion does to the bits of a NaN.
    #[inline(always)]
    fn holds(self, word: u64, integer: u64) -> bool {
        !f64::from_bits(word).is_nan() & (self.word(integer) == word)
    }
}

#[inline(always)]
fn value(word: u64, bytes: u8) -> f64 {
    if bytes == 8 {
        f64::from_bits(word)
    } else {
        f64::from(f32::from_bits(word as u32))
    }
}

/// Some finite numbers from all over the block.
fn sample<const BYTES: u8>(words: &[u64]) -> Vec<u64> {
    let is_number = |word: &u64| value(*word, BYTES).is_finite();
    let spread = sample_positions(words.len(), SAMPLE_WORDS).map(|at| words[at]);
    let sample: Vec<u64> = spread.filter(is_number).collect();
    if sample.len() >= 4 {
        return sample;
    }
    words
        .iter()
        .copied()
        .filter(is_number)
        .take(SAMPLE_WORDS)
        .collect()
}

fn count_misses(mapping: impl Mapping, words: &[u64]) -> usize {
    let misses = |word: &&u64| !mapping.holds(**word, mapping.integer(**word));
    words.iter().filter(misses).count()
}

/// The tag that makes a sample of the block smallest.
fn choose<const BYTES: u8>(words: &[u64]) -> u8 {
    let sample = sample::<BYTES>(words);
    if sample.is_empty() {
        return BITS;
    }
    let sizes = sample.iter().map(|word| value(*word, BYTES).abs());
    let largest = sizes.fold(0.0, f64::max);

    let mut best_tag = BITS;
    // Rough bits per value, before deltas, which help every choice alike.
    let mut best_bits = if BYTES == 8 { 52.0 } else { 23.0 };
    if BYTES == 8 && count_misses(Single, &sample) == 0 {
        best_tag = SINGLE;
        best_bits = 26.0;
    }
    for (places, power) in POWERS.iter().enumerate() {
        let misses = count_misses(Decimal::<BYTES>(*power), &sample);
        let exception_bits = f64::from(BYTES) * 8.0 * misses as f64 / sample.len() as f64;
        let bits = (largest * power + 1.0).log2() + exception_bits;
        if bits < best_bits {
            best_tag = places as u8;
            best_bits = bits;
        }
        if misses == 0 {
            break;
        }
    }
    best_tag
}

/// Fills in each word's integer. Returns how many words the mapping misses in each group of 64.
fn map_words(mapping: impl Mapping, words: &[u64], integers: &mut [u64]) -> Vec<u64> {
    let mut misses = vec![0_u64; words.len().div_ceil(64)];
    let groups = words
        .chunks(64)
        .zip(integers.chunks_mut(64))
        .zip(&mut misses);
    vector::run(
        #[inline(always)]
        move || {
            for ((words, integers), misses) in groups {
                let mut count = 0;
                for (word, slot) in words.iter().copied().zip(integers) {
                    let integer = mapping.integer(word);
                    *slot = integer;
                    count += u64::from(!mapping.holds(word, integer));
                }
                *misses = count;
            }
        },
    );
    misses
}

/// The words that a mapping misses.
struct Exceptions {
    /// A bit for each word of the block.
    mask: Vec<u64>,
    words: Vec<u64>,
    /// How many differ from the one before. Repeats, such as of NaN, cost next to nothing.
    varied: usize,
}

impl Exceptions {
    /// Gives each exception its neighbour's integer, which keeps the integers smooth.
    fn take_out(
        mapping: impl Mapping,
        words: &[u64],
        integers: &mut [u64],
        misses: Vec<u64>,
    ) -> Self {
        // Each count of misses becomes the mask of its 64 words.
        let mut taken = Self {
            mask: misses,
            words: Vec::new(),
            varied: 0,
        };
        let first_held = (0..words.len()).find(|at| mapping.holds(words[*at], integers[*at]));
        let mut neighbour = first_held.map_or(0, |at| integers[at]);
        let groups = words.chunks(64).zip(integers.chunks_mut(64));
        for ((words, integers), mask) in groups.zip(&mut taken.mask) {
            if std::mem::take(mask) > 0 {
                for (at, (word, integer)) in words.iter().zip(&mut *integers).enumerate() {
                    let is_repeat = taken.words.last() == Some(word);
                    if !is_repeat && mapping.holds(*word, *integer) {
                        neighbour = *integer;
                        continue;
                    }
                    taken.varied += usize::from(!is_repeat);
                    taken.words.push(*word);
                    *mask |= 1 << at;
                    *integer = neighbour;
                }
            }
            neighbour = integers[integers.len() - 1];
        }
        taken
    }
}

/// Returns false, with nothing written, where the sample misled and the mapping misses too many
/// numbers.
fn encode_mapped(mapping: impl Mapping, tag: u8, words: &[u64], out: &mut Vec<u8>) -> bool {
    let mut integers = vec![0; words.len()];
    let misses = map_words(mapping, words, &mut integers);
    let exceptions = Exceptions::take_out(mapping, words, &mut integers, misses);
    if exceptions.varied * 4 > words.len() * 3 {
        return false;
    }
    let has_exceptions = !exceptions.words.is_empty();
    out.extend([tag, u8::from(has_exceptions)]);
    ints::encode(&integers, out);
    if has_exceptions {
        ints::encode(&exceptions.mask, out);
        ints::encode(&exceptions.words, out);
    }
    true
}

fn decode_mapped(
    mapping: impl Mapping,
    cursor: &mut Cursor,
    window: Window,
    words: &mut [u64],
) -> Result<()> {
    let has_exceptions = cursor.byte()? != 0;
    ints::decode(cursor, window, words)?;
    let integers = words.iter_mut();
    vector::run(
        #[inline(always)]
        move || integers.for_each(|word| *word = mapping.word(*word)),
    );
    if has_exceptions {
        restore_exceptions(cursor, window, words)?;
    }
    Ok(())
}

fn restore_exceptions(cursor: &mut Cursor, window: Window, words: &mut [u64]) -> Result<()> {
    let mask = ints::decode_vec(cursor, window.block_len.div_ceil(64))?;
    let count = mask.iter().map(|bits| bits.count_ones() as usize).sum();
    let mut exceptions = ints::decode_vec(cursor, count)?.into_iter();
    for (first, mut bits) in (0_usize..).step_by(64).zip(mask) {
        // A gap in the data is a long stretch of NaN.
        let group = first.checked_sub(window.start).filter(|_| bits == u64::MAX);
        if let Some(group) = group.and_then(|start| words.get_mut(start..start + 64)) {
            for (word, exception) in group.iter_mut().zip(exceptions.by_ref()) {
                *word = exception;
            }
            continue;
        }
        while bits != 0 {
            let position = first + bits.trailing_zeros() as usize;
            if position >= window.block_len {
                return Err(Error::Malformed("an exception lies outside its block"));
            }
            let exception = exceptions.next().unwrap_or(0);
            if let Some(word) = words.get_mut(position.wrapping_sub(window.start)) {
                *word = exception;
            }
            bits &= bits - 1;
        }
    }
    Ok(())
}

/// Encodes the bits of floats that are `bytes` wide.
pub(crate) fn encode(words: &[u64], bytes: u8, out: &mut Vec<u8>) {
    let tag = match bytes {
        8 => choose::<8>(words),
        4 => choose::<4>(words),
        _ => BITS,
    };
    let mapped = match (tag, bytes) {
        (BITS, _) => false,
        (SINGLE, _) => encode_mapped(Single, tag, words, out),
        (places, 8) => encode_mapped(Decimal::<8>(POWERS[usize::from(places)]), tag, words, out),
        (places, _) => encode_mapped(Decimal::<4>(POWERS[usize::from(places)]), tag, words, out),
    };
    if !mapped {
        out.push(BITS);
        ints::encode(words, out);
    }
}

pub(crate) fn decode(
    cursor: &mut Cursor,
    bytes: u8,
    window: Window,
    words: &mut [u64],
) -> Result<()> {
    let tag = cursor.byte()?;
    match (tag, POWERS.get(usize::from(tag)), bytes) {
        (BITS, ..) => ints::decode(cursor, window, words),
        (SINGLE, _, 8) => decode_mapped(Single, cursor, window, words),
        (_, Some(power), 8) => decode_mapped(Decimal::<8>(*power), cursor, window, words),
        (_, Some(power), 4) => decode_mapped(Decimal::<4>(*power), cursor, window, words),
        _ => Err(Error::Malformed(
            "a float block names an encoding that the format lacks",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_tagged_by_what_its_floats_once_were() {
        let tag = |floats: [f64; 4]| choose::<8>(&floats.map(f64::to_bits));
        let thirds = [1.0, 2.0, 4.0, 5.0].map(|whole| whole / 3.0);
        assert_eq!(tag([1.5, 2.25, f64::NAN, 7.01]), 2);
        assert_eq!(tag(thirds.map(|third| f64::from(third as f32))), SINGLE);
        assert_eq!(tag(thirds), BITS);
    }
}
