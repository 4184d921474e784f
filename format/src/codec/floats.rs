//! Blocks of floats. Measured values are mostly short decimals, or 32-bit floats that were widened:
//! those are stored as the integers behind them, and the few that are not (NaN above all) beside them.

use super::{ints, sample_positions, vector};
use crate::wire::Cursor;
use crate::{Error, Result};

/// Tags below this are decimal places.
const SINGLE: u8 = 254;
const BITS: u8 = 255;
const POWERS: [f64; 19] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18];
const SAMPLE_WORDS: usize = 24;

/// 2^52 + 2^51. Adding it to a smaller number leaves the nearest integer in the low bits of the sum,
/// which converts in both directions with vector instructions that every processor has.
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

#[derive(Clone, Copy)]
struct Decimal<const BYTES: u8>(f64);

impl<const BYTES: u8> Mapping for Decimal<BYTES> {
    #[inline(always)]
    fn integer(self, word: u64) -> u64 {
        (value(word, BYTES) * self.0 + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits())
    }

    #[inline(always)]
    fn word(self, integer: u64) -> u64 {
        let value = (f64::from_bits(integer.wrapping_add(ROUNDER.to_bits())) - ROUNDER) / self.0;
        if BYTES == 8 { value.to_bits() } else { u64::from((value as f32).to_bits()) }
    }
}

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
    if bytes == 8 { f64::from_bits(word) } else { f64::from(f32::from_bits(word as u32)) }
}

/// The tag that makes a sample of the block smallest.
fn choose<const BYTES: u8>(words: &[u64]) -> u8 {
    let is_number = |word: &u64| value(*word, BYTES).is_finite();
    let mut sample: Vec<u64> =
        sample_positions(words.len(), SAMPLE_WORDS).map(|at| words[at]).filter(is_number).collect();
    if sample.len() < 4 {
        sample = words.iter().copied().filter(is_number).take(SAMPLE_WORDS).collect();
    }
    let largest = sample.iter().map(|word| value(*word, BYTES).abs()).fold(0.0, f64::max);
    // Rough bits per value, before deltas, which help every choice alike.
    let mut best = (BITS, if BYTES == 8 { 52.0 } else { 23.0 });
    if sample.is_empty() {
        return BITS;
    }
    if BYTES == 8 && sample.iter().all(|word| Single.holds(*word, Single.integer(*word))) {
        best = (SINGLE, 26.0);
    }
    for (places, power) in POWERS.iter().enumerate() {
        let decimal = Decimal::<BYTES>(*power);
        let misses = sample.iter().filter(|word| !decimal.holds(**word, decimal.integer(**word))).count();
        let bits = (largest * power + 1.0).log2() + f64::from(BYTES) * 8.0 * misses as f64 / sample.len() as f64;
        if bits < best.1 {
            best = (places as u8, bits);
        }
        if misses == 0 {
            break;
        }
    }
    best.0
}

/// Returns false, with nothing written, where the sample misled and the mapping misses too many numbers.
fn encode_mapped(mapping: impl Mapping, tag: u8, words: &[u64], out: &mut Vec<u8>) -> bool {
    let (mut integers, mut misses) = (vec![0; words.len()], vec![0_u64; words.len().div_ceil(64)]);
    let groups = words.chunks(64).zip(integers.chunks_mut(64)).zip(&mut misses);
    vector::run(
        #[inline(always)]
        move || {
            for ((words, integers), misses) in groups {
                let mut count = 0;
                for (word, slot) in words.iter().copied().zip(integers) {
                    let integer = mapping.integer(word);
                    (*slot, count) = (integer, count + u64::from(!mapping.holds(word, integer)));
                }
                *misses = count;
            }
        },
    );
    // Each count of misses becomes the mask of its 64 words.
    let mut mask = misses;
    let (mut exceptions, mut varied) = (Vec::new(), 0);
    let mut neighbour =
        words.iter().zip(&integers).find(|(word, int)| mapping.holds(**word, **int)).map_or(0, |at| *at.1);
    for ((words, integers), mask) in words.chunks(64).zip(integers.chunks_mut(64)).zip(&mut mask) {
        if std::mem::take(mask) > 0 {
            for (at, (word, integer)) in words.iter().zip(&mut *integers).enumerate() {
                if exceptions.last() != Some(word) && mapping.holds(*word, *integer) {
                    neighbour = *integer;
                } else {
                    varied += usize::from(exceptions.last() != Some(word));
                    exceptions.push(*word);
                    *mask |= 1 << at;
                    *integer = neighbour;
                }
            }
        }
        neighbour = integers[integers.len() - 1];
    }
    if varied * 4 > words.len() * 3 {
        return false;
    }
    out.extend([tag, u8::from(!exceptions.is_empty())]);
    ints::encode(&integers, out);
    if !exceptions.is_empty() {
        ints::encode(&mask, out);
        ints::encode(&exceptions, out);
    }
    true
}

fn decode_mapped(mapping: impl Mapping, cursor: &mut Cursor, words: &mut [u64]) -> Result<()> {
    let has_exceptions = cursor.byte()? != 0;
    ints::decode(cursor, words)?;
    let integers = words.iter_mut();
    vector::run(
        #[inline(always)]
        move || integers.for_each(|word| *word = mapping.word(*word)),
    );
    if has_exceptions {
        let mask = ints::decode_vec(cursor, words.len().div_ceil(64))?;
        let count = mask.iter().map(|bits| bits.count_ones() as usize).sum();
        let mut exceptions = ints::decode_vec(cursor, count)?.into_iter();
        for (words, mut bits) in words.chunks_mut(64).zip(mask) {
            while bits != 0 {
                let word = words.get_mut(bits.trailing_zeros() as usize);
                *word.ok_or(Error::Malformed("an exception lies outside its block"))? = exceptions.next().unwrap_or(0);
                bits &= bits - 1;
            }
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

pub(crate) fn decode(cursor: &mut Cursor, bytes: u8, words: &mut [u64]) -> Result<()> {
    let tag = cursor.byte()?;
    match (tag, POWERS.get(usize::from(tag)), bytes) {
        (BITS, ..) => ints::decode(cursor, words),
        (SINGLE, _, 8) => decode_mapped(Single, cursor, words),
        (_, Some(power), 8) => decode_mapped(Decimal::<8>(*power), cursor, words),
        (_, Some(power), 4) => decode_mapped(Decimal::<4>(*power), cursor, words),
        _ => Err(Error::Malformed("a float block names an encoding that the format lacks")),
    }
}
