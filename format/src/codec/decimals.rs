//! Blocks of 128-bit integers: the low halves, and then how the high halves differ from their
//! signs. Most decimals fit 64 bits, and then the second block takes three bytes.

use super::{Window, ints};
use crate::Result;
use crate::wire::Cursor;

fn sign_of(low: u64) -> u64 {
    (low as i64 >> 63) as u64
}

pub(crate) fn encode(integers: impl Iterator<Item = i128>, out: &mut Vec<u8>) {
    let halves = |integer: i128| {
        let low = integer as u64;
        (low, (integer >> 64) as u64 ^ sign_of(low))
    };
    let (lows, highs): (Vec<u64>, Vec<u64>) = integers.map(halves).unzip();
    ints::encode(&lows, out);
    ints::encode(&highs, out);
}

/// The window and `words` count two words for each integer, the low one first.
pub(crate) fn decode(cursor: &mut Cursor, window: Window, words: &mut [u64]) -> Result<()> {
    let window = Window {
        start: window.start / 2,
        block_len: window.block_len / 2,
    };
    let mut lows = vec![0; words.len() / 2];
    let mut highs = lows.clone();
    ints::decode(cursor, window, &mut lows)?;
    ints::decode(cursor, window, &mut highs)?;
    for ((pair, low), high) in words.as_chunks_mut().0.iter_mut().zip(lows).zip(highs) {
        *pair = [low, high ^ sign_of(low)];
    }
    Ok(())
}
