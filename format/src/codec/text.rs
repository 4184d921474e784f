//! Blocks of text: each distinct text once, then an index per row.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Window, ints, squeeze};
use crate::wire::{Cursor, put_varint};
use crate::{Error, Result, ensure, ensure_fits, limits};

pub(crate) fn encode<'a>(rows: impl Iterator<Item = &'a str>, out: &mut Vec<u8>) -> Result<()> {
    let mut seen = HashMap::new();
    let mut lengths = Vec::new();
    let mut bytes = Vec::new();
    let mut indexes = Vec::new();
    for text in rows {
        ensure_fits("a text cell", text.len(), limits::CELL_BYTES)?;
        let index = seen.entry(text).or_insert_with(|| {
            bytes.extend_from_slice(text.as_bytes());
            lengths.push(text.len() as u64);
            lengths.len() as u64 - 1
        });
        indexes.push(*index);
        ensure_fits(
            "the text of one column in neighbouring rows",
            bytes.len(),
            limits::BLOCK_BYTES,
        )?;
    }
    put_varint(out, lengths.len() as u64);
    ints::encode(&lengths, out);
    squeeze::encode(&bytes, out);
    ints::encode(&indexes, out);
    Ok(())
}

/// Appends the block's texts to `texts`, and fills `words` with indexes into that.
pub(crate) fn decode(
    cursor: &mut Cursor,
    window: Window,
    words: &mut [u64],
    texts: &mut Vec<Arc<str>>,
) -> Result<()> {
    let count = cursor.count(window.block_len)?;
    let lengths = ints::decode_vec(cursor, count)?;
    let bytes = squeeze::decode(cursor, limits::BLOCK_BYTES)?;
    let mut bytes = Cursor(&bytes);
    let first = texts.len() as u64;
    for length in lengths {
        ensure(
            length <= limits::CELL_BYTES as u64,
            "a text is past the limit of a cell",
        )?;
        let text = bytes.take(length as usize)?;
        let text = str::from_utf8(text).map_err(|_| Error::Malformed("a text is not UTF-8"))?;
        texts.push(text.into());
    }
    bytes.finish()?;
    ints::decode(cursor, window, words)?;
    ensure(
        words.iter().all(|index| *index < count as u64),
        "a row points past the block's texts",
    )?;
    for index in words {
        *index += first;
    }
    Ok(())
}
