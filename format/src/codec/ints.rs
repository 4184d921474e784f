//! Blocks of integers. All arithmetic wraps at 64 bits, so any words come back exactly.

use super::pack::{self, GROUP};
use super::{Window, bit_length, sample_positions, squeeze, vector};
use crate::wire::{Cursor, put_varint, unzigzag, zigzag};
use crate::{Error, Result, ensure};

const LINEAR: u8 = 0;
const PACKED: u8 = 1;
const PACKED_DELTAS: u8 = 2;
const PLANES: u8 = 3;
const PLANES_DELTAS: u8 = 4;

const SAMPLE_WORDS: usize = 15;
/// The stretch on which zstd is tried against bit packing.
const TRIAL_WORDS: usize = 256;

/// How words turn into small residuals: each word, or its step from the word before, is `centre +
/// scale * residual`.
struct Model {
    deltas: bool,
    centre: u64,
    scale: u64,
    /// The word before the first, under `deltas`.
    previous: u64,
}

impl Model {
    fn fit(words: &[u64]) -> Self {
        let positions = sample_positions(words.len() - 1, SAMPLE_WORDS);
        let (level, level_bits) = centre_and_bits(positions.clone().map(|at| words[at + 1]));
        let (step, step_bits) =
            centre_and_bits(positions.map(|at| words[at + 1].wrapping_sub(words[at])));
        let deltas = step_bits <= level_bits;
        let centre = if deltas { step } else { level };
        Self {
            deltas,
            centre,
            scale: 1,
            previous: words[0].wrapping_sub(centre),
        }
    }

    #[inline(always)]
    fn residuals(&mut self, words: &[u64]) -> Vec<u64> {
        let centre = self.centre;
        let mut residuals = vec![0; words.len()];
        if self.deltas {
            for ((residual, word), before) in residuals[1..].iter_mut().zip(&words[1..]).zip(words)
            {
                *residual = zigzag(word.wrapping_sub(*before).wrapping_sub(centre));
            }
        } else {
            for (residual, word) in residuals.iter_mut().zip(words) {
                *residual = zigzag(word.wrapping_sub(centre));
            }
        }
        self.scale = common_divisor(&residuals);
        if self.scale > 1 {
            for residual in residuals.iter_mut().filter(|residual| **residual != 0) {
                let scaled = (unzigzag(*residual) as i64).wrapping_div(self.scale as i64);
                *residual = zigzag(scaled as u64);
            }
        }
        residuals
    }

    /// Goes past the residuals of some deltas without working out their words.
    #[inline(always)]
    fn pass(&mut self, residuals: &[u64]) {
        let add = |sum: u64, residual: &u64| sum.wrapping_add(unzigzag(*residual));
        let scaled = residuals.iter().fold(0, add).wrapping_mul(self.scale);
        let centres = self.centre.wrapping_mul(residuals.len() as u64);
        self.previous = self.previous.wrapping_add(scaled).wrapping_add(centres);
    }

    #[inline(always)]
    fn restore(&mut self, residuals: &mut [u64]) {
        let Self { centre, scale, .. } = *self;
        if scale == 1 {
            for word in residuals.iter_mut() {
                *word = unzigzag(*word).wrapping_add(centre);
            }
        } else {
            for word in residuals.iter_mut() {
                *word = unzigzag(*word).wrapping_mul(scale).wrapping_add(centre);
            }
        }
        if self.deltas {
            let mut sum = self.previous;
            for word in residuals {
                sum = sum.wrapping_add(*word);
                *word = sum;
            }
            self.previous = sum;
        }
    }
}

/// The median of a sample, and the bits that the sample's distances from it take.
fn centre_and_bits(sample: impl Iterator<Item = u64>) -> (u64, u32) {
    let mut held = [0_i64; SAMPLE_WORDS];
    let mut len = 0;
    for (slot, word) in held.iter_mut().zip(sample) {
        *slot = word as i64;
        len += 1;
    }
    let held = &mut held[..len];
    held.sort_unstable();
    let centre = held[len / 2];
    let distance_bits = |word: &i64| bit_length(zigzag(word.wrapping_sub(centre) as u64));
    (centre as u64, held.iter().map(distance_bits).sum())
}

fn common_divisor(residuals: &[u64]) -> u64 {
    let mut divisor = 0;
    for residual in residuals.iter().filter(|residual| **residual != 0) {
        let mut other = (unzigzag(*residual) as i64).unsigned_abs();
        while other != 0 {
            (divisor, other) = (other, divisor % other);
        }
        if divisor == 1 {
            break;
        }
    }
    divisor.max(1)
}

/// Appends the residuals as byte planes: the lowest byte of each, then the next, as far as any is
/// not zero.
fn put_planes(residuals: &[u64], out: &mut Vec<u8>) {
    let planes = bit_length(residuals.iter().fold(0, |all, word| all | word)).div_ceil(8);
    let mut bytes = Vec::with_capacity(planes as usize * residuals.len());
    for plane in 0..planes {
        bytes.extend(residuals.iter().map(|word| (word >> (8 * plane)) as u8));
    }
    squeeze::encode(&bytes, out);
}

/// Whether so many residuals differ, and so few are zero, that zstd is not worth a trial.
#[inline(always)]
fn is_noise(residuals: &[u64]) -> bool {
    let mut seen = [0_u64; 16];
    let mut zeros = 0;
    for residual in residuals {
        let hash = residual.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54;
        seen[hash as usize / 64] |= 1 << (hash % 64);
        zeros += usize::from(*residual == 0);
    }
    let distinct: u32 = seen.iter().map(|bits| bits.count_ones()).sum();
    3 * distinct as usize > residuals.len() && 8 * zeros < residuals.len()
}

/// Byte planes decode more slowly than packed bits, so they have to be a fifth smaller.
#[inline(always)]
fn planes_pay(residuals: &[u64]) -> bool {
    let Some(spare) = residuals.len().checked_sub(TRIAL_WORDS) else {
        return false;
    };
    let trial = &residuals[(spare / 2) & !(GROUP - 1)..][..TRIAL_WORDS];
    let packed = pack::packed_bytes(trial);
    if packed < TRIAL_WORDS / 4 || is_noise(trial) {
        return false;
    }
    let mut planes = Vec::new();
    put_planes(trial, &mut planes);
    planes.len() * 5 < packed * 4
}

/// Whether each word is the one before it plus `step`. It branches only once in a group.
#[inline(always)]
fn is_linear(words: &[u64], step: u64) -> bool {
    for (group, next) in words.chunks(GROUP).zip(words[1..].chunks(GROUP)) {
        let mut stray_bits = 0;
        for (word, before) in next.iter().zip(group) {
            stray_bits |= word.wrapping_sub(*before) ^ step;
        }
        if stray_bits != 0 {
            return false;
        }
    }
    true
}

pub(crate) fn encode(words: &[u64], out: &mut Vec<u8>) {
    vector::run(
        #[inline(always)]
        || encode_words(words, out),
    );
}

#[inline(always)]
fn encode_words(words: &[u64], out: &mut Vec<u8>) {
    let Some(&first) = words.first() else { return };
    let step = words.get(1).map_or(0, |second| second.wrapping_sub(first));
    if is_linear(words, step) {
        out.push(LINEAR);
        put_varint(out, zigzag(first));
        put_varint(out, zigzag(step));
        return;
    }
    let mut model = Model::fit(words);
    let residuals = model.residuals(words);
    let planes = planes_pay(&residuals);
    out.push(match (planes, model.deltas) {
        (false, false) => PACKED,
        (false, true) => PACKED_DELTAS,
        (true, false) => PLANES,
        (true, true) => PLANES_DELTAS,
    });
    put_varint(out, zigzag(model.centre));
    put_varint(out, model.scale);
    if model.deltas {
        put_varint(out, zigzag(model.previous));
    }
    if planes {
        put_planes(&residuals, out);
    } else {
        pack::pack(&residuals, out);
    }
}

/// Passes a whole block, and fills `words` with those in a window of it.
pub(crate) fn decode(cursor: &mut Cursor, window: Window, words: &mut [u64]) -> Result<()> {
    vector::run(
        #[inline(always)]
        || decode_words(cursor, window, words),
    )
}

#[inline(always)]
fn decode_words(cursor: &mut Cursor, window: Window, words: &mut [u64]) -> Result<()> {
    if window.block_len == 0 {
        return Ok(());
    }
    let tag = cursor.byte()?;
    if tag == LINEAR {
        let first = unzigzag(cursor.varint()?);
        let step = unzigzag(cursor.varint()?);
        let mut next = first.wrapping_add(step.wrapping_mul(window.start as u64));
        for word in words {
            *word = next;
            next = next.wrapping_add(step);
        }
        return Ok(());
    }
    let deltas = matches!(tag, PACKED_DELTAS | PLANES_DELTAS);
    let centre = unzigzag(cursor.varint()?);
    let scale = cursor.varint()?;
    let previous = if deltas {
        unzigzag(cursor.varint()?)
    } else {
        0
    };
    let model = Model {
        deltas,
        centre,
        scale,
        previous,
    };
    match tag {
        PACKED | PACKED_DELTAS => decode_packed(cursor, model, window, words),
        PLANES | PLANES_DELTAS => decode_planes(cursor, model, window, words),
        _ => Err(Error::Malformed(
            "a block names an encoding that the format lacks",
        )),
    }
}

#[inline(always)]
fn decode_packed(
    cursor: &mut Cursor,
    mut model: Model,
    window: Window,
    words: &mut [u64],
) -> Result<()> {
    let Window { start, block_len } = window;
    let end = start + words.len();
    let mut spare = [0; GROUP];
    for first in (0..block_len).step_by(GROUP) {
        let after = block_len.min(first + GROUP);
        let group = &mut spare[..after - first];
        if start <= first && after <= end {
            let own = &mut words[first - start..after - start];
            pack::unpack(cursor, own)?;
            model.restore(own);
        } else if end <= first || (after <= start && !model.deltas) {
            pack::skip(cursor, group.len())?;
        } else if after <= start {
            pack::unpack(cursor, group)?;
            model.pass(group);
        } else {
            pack::unpack(cursor, group)?;
            model.restore(group);
            let (from, to) = (first.max(start), after.min(end));
            words[from - start..to - start].copy_from_slice(&group[from - first..to - first]);
        }
    }
    Ok(())
}

#[inline(always)]
fn decode_planes(
    cursor: &mut Cursor,
    mut model: Model,
    window: Window,
    words: &mut [u64],
) -> Result<()> {
    let Window { start, block_len } = window;
    let bytes = squeeze::decode(cursor, block_len * 8)?;
    ensure(bytes.len() % block_len == 0, "a byte plane is cut short")?;
    if model.deltas && start > 0 {
        let mut earlier = vec![0; start];
        join_planes(bytes.chunks(block_len), &mut earlier);
        model.pass(&earlier);
    }
    words.fill(0);
    join_planes(bytes.chunks(block_len).map(|plane| &plane[start..]), words);
    model.restore(words);
    Ok(())
}

/// Puts the planes' first bytes into residuals that are zero.
#[inline(always)]
fn join_planes<'a>(planes: impl Iterator<Item = &'a [u8]>, residuals: &mut [u64]) {
    for (plane, bytes) in planes.enumerate() {
        for (residual, byte) in residuals.iter_mut().zip(bytes) {
            *residual |= u64::from(*byte) << (8 * plane);
        }
    }
}

/// Decodes `len` words into a new vector. The caller has checked `len` against a limit.
pub(crate) fn decode_vec(cursor: &mut Cursor, len: usize) -> Result<Vec<u64>> {
    let mut words = vec![0; len];
    let whole = Window {
        start: 0,
        block_len: len,
    };
    decode(cursor, whole, &mut words)?;
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_stray_word_ends_a_line() {
        let mut words: Vec<u64> = (0..200).map(|at| 5 + 3 * at).collect();
        assert!(is_linear(&words, 3));
        words[GROUP] += 1;
        assert!(!is_linear(&words, 3));
    }

    #[test]
    fn the_common_divisor_ignores_zeros_and_signs() {
        let residuals = [0, -12_i64, 18].map(|number| zigzag(number as u64));
        assert_eq!(common_divisor(&residuals), 6);
        assert_eq!(common_divisor(&[0, 0]), 1);
    }
}
