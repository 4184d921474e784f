//! The column codec. It works on 64-bit words, chooses an encoding per block from a sample, and
//! returns the bits that it was given. The number of words in a block is known from outside it.

pub(crate) mod decimals;
pub(crate) mod floats;
pub(crate) mod ints;
mod pack;
pub(crate) mod squeeze;
pub(crate) mod text;
mod vector;

/// The words of a block that are decoded. How many they are shows in the room given for them.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub start: usize,
    /// The number of words in the whole block.
    pub block_len: usize,
}

/// Up to `count` positions spread over `0..len`. The stride is odd, so that it does not fall in
/// step with a tile's rows.
fn sample_positions(len: usize, count: usize) -> impl Iterator<Item = usize> + Clone {
    (0..len).step_by(len.div_ceil(count) | 1)
}

#[inline(always)]
fn bit_length(word: u64) -> u32 {
    u64::BITS - word.leading_zeros()
}
