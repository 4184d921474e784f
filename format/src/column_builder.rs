//! Putting a column together from blocks and from rows of other columns.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, NullBufferBuilder};

use crate::codec::{Window, decimals, floats, ints, text};
use crate::column::{HAS_ITEM_NULLS, HAS_NULLS};
use crate::wire::Cursor;
use crate::{Column, ColumnType, Result, ensure, limits};

/// A column that grows at its end.
#[derive(Debug)]
pub struct ColumnBuilder {
    ty: ColumnType,
    words: Vec<u64>,
    nulls: NullBufferBuilder,
    item_nulls: NullBufferBuilder,
    texts: Vec<Arc<str>>,
}

fn push_mask(builder: &mut NullBufferBuilder, mask: Option<&NullBuffer>, range: Range<usize>) {
    match mask {
        Some(mask) if range.len() == 1 => builder.append(mask.is_valid(range.start)),
        Some(mask) => builder.append_buffer(&mask.slice(range.start, range.len())),
        None => builder.append_n_non_nulls(range.len()),
    }
}

fn read_mask(cursor: &mut Cursor, present: bool, len: usize) -> Result<Option<NullBuffer>> {
    if !present {
        return Ok(None);
    }
    let words = ints::decode_vec(cursor, len.div_ceil(64))?;
    let words: Vec<u64> = words.into_iter().map(u64::to_le).collect();
    let bits = BooleanBuffer::new(Buffer::from_vec(words), 0, len);
    Ok(Some(NullBuffer::new(bits)))
}

impl ColumnBuilder {
    /// An empty column that grows in the memory of `words`.
    pub fn new(ty: ColumnType, mut words: Vec<u64>) -> Self {
        words.clear();
        Self {
            ty,
            words,
            nulls: NullBufferBuilder::new(0),
            item_nulls: NullBufferBuilder::new(0),
            texts: Vec::new(),
        }
    }

    /// Adds null rows.
    pub fn push_nulls(&mut self, rows: usize) {
        let words = rows * self.ty.words_per_row();
        self.words.resize(self.words.len() + words, 0);
        self.nulls.append_n_nulls(rows);
        self.item_nulls.append_n_non_nulls(words);
    }

    /// Adds rows of a column of the same type.
    pub fn push_rows(&mut self, column: &Column, rows: Range<usize>) {
        let width = self.ty.words_per_row();
        let words = rows.start * width..rows.end * width;
        if self.ty == ColumnType::Text {
            for word in &column.words[rows.clone()] {
                let text = column
                    .texts
                    .get(*word as usize)
                    .cloned()
                    .unwrap_or_default();
                if !self
                    .texts
                    .last()
                    .is_some_and(|last| Arc::ptr_eq(last, &text))
                {
                    self.texts.push(text);
                }
                self.words.push(self.texts.len() as u64 - 1);
            }
        } else {
            self.words.extend_from_slice(&column.words[words.clone()]);
        }
        push_mask(&mut self.nulls, column.nulls.as_ref(), rows);
        push_mask(&mut self.item_nulls, column.item_nulls.as_ref(), words);
    }

    /// Decodes a block of `rows` rows straight onto the end.
    pub fn push_block(&mut self, block: &[u8], rows: usize) -> Result<()> {
        self.push_part(block, rows, 0..rows)
    }

    /// The same for some of its rows, which costs less.
    pub fn push_part(&mut self, block: &[u8], rows: usize, wanted: Range<usize>) -> Result<()> {
        ensure(wanted.end <= rows, "a block lacks rows that are asked for")?;
        ensure(
            self.ty.is_valid(),
            "a column has a type that the format lacks",
        )?;
        ensure(rows <= limits::BLOCK_ROWS, "a block has too many rows")?;
        let len = rows * self.ty.words_per_row();
        ensure(
            len * 8 <= limits::BLOCK_BYTES,
            "a block is past the limit of a decoded block",
        )?;
        let mut cursor = Cursor(block);
        let flags = cursor.byte()?;
        let allowed = if matches!(self.ty, ColumnType::List(..)) {
            HAS_NULLS | HAS_ITEM_NULLS
        } else {
            HAS_NULLS
        };
        ensure(
            flags & !allowed == 0,
            "a block has flags that its type lacks",
        )?;
        let nulls = read_mask(&mut cursor, flags & HAS_NULLS != 0, rows)?;
        let item_nulls = read_mask(&mut cursor, flags & HAS_ITEM_NULLS != 0, len)?;
        let start = self.words.len();
        let width = self.ty.words_per_row();
        let wanted_words = wanted.start * width..wanted.end * width;
        let window = Window {
            start: wanted_words.start,
            block_len: len,
        };
        self.words
            .extend(std::iter::repeat_n(0, wanted_words.len()));
        let words = &mut self.words[start..];
        match self.ty.float_bytes() {
            Some(bytes) => floats::decode(&mut cursor, bytes, window, words)?,
            None if self.ty == ColumnType::Text => {
                text::decode(&mut cursor, window, words, &mut self.texts)?
            }
            None if matches!(self.ty, ColumnType::Decimal(..)) => {
                decimals::decode(&mut cursor, window, words)?
            }
            None => ints::decode(&mut cursor, window, words)?,
        }
        push_mask(&mut self.nulls, nulls.as_ref(), wanted);
        push_mask(&mut self.item_nulls, item_nulls.as_ref(), wanted_words);
        cursor.finish()
    }

    /// The words and texts alone, so that the caller can use their memory again.
    pub fn into_words(self) -> (Vec<u64>, Vec<Arc<str>>) {
        (self.words, self.texts)
    }

    /// The column.
    pub fn finish(mut self) -> Column {
        Column {
            ty: self.ty,
            words: self.words.into(),
            nulls: self.nulls.finish(),
            item_nulls: self.item_nulls.finish(),
            texts: if self.texts.is_empty() {
                Arc::default()
            } else {
                self.texts.into()
            },
        }
    }
}
