//! A column in memory, and its encoding as a block.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{NullBuffer, ScalarBuffer};

use crate::codec::{decimals, floats, ints, text};
use crate::{ColumnBuilder, ColumnType, Result, ensure_fits, limits};

pub(crate) const HAS_NULLS: u8 = 1;
pub(crate) const HAS_ITEM_NULLS: u8 = 2;

/// Values of any type as 64-bit words, so that one code path slices, merges and encodes them all.
/// Cloning and slicing copy nothing.
#[derive(Debug, Clone)]
pub struct Column {
    /// What the words mean.
    pub ty: ColumnType,
    /// [`ColumnType::words_per_row`] words to a row. The word under a null means nothing.
    pub words: ScalarBuffer<u64>,
    /// Which rows are null.
    pub nulls: Option<NullBuffer>,
    /// Which items of a list are null, one bit to a word.
    pub item_nulls: Option<NullBuffer>,
    /// What the words of a text column index.
    pub texts: Arc<[Arc<str>]>,
}

impl Column {
    /// A column without nulls or texts.
    pub fn new(ty: ColumnType, words: impl Into<ScalarBuffer<u64>>) -> Self {
        Self {
            ty,
            words: words.into(),
            nulls: None,
            item_nulls: None,
            texts: Arc::default(),
        }
    }

    /// A text column.
    pub fn of_texts(texts: impl IntoIterator<Item = impl Into<Arc<str>>>) -> Self {
        let texts: Arc<[Arc<str>]> = texts.into_iter().map(Into::into).collect();
        let words: Vec<u64> = (0..texts.len() as u64).collect();
        Self {
            texts,
            ..Self::new(ColumnType::Text, words)
        }
    }

    /// A column of nothing but nulls.
    pub fn all_null(ty: ColumnType, rows: usize) -> Self {
        let words = vec![0; rows * ty.words_per_row()];
        Self {
            nulls: Some(NullBuffer::new_null(rows)),
            ..Self::new(ty, words)
        }
    }

    /// The column that a block of `rows` rows holds.
    pub fn decode(block: &[u8], ty: &ColumnType, rows: usize) -> Result<Self> {
        let mut builder = ColumnBuilder::new(ty.clone(), Vec::new());
        builder.push_block(block, rows)?;
        Ok(builder.finish())
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.words.len() / self.ty.words_per_row()
    }

    /// Whether this row is null.
    #[inline]
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Whether no row holds a value.
    pub fn is_all_null(&self) -> bool {
        self.nulls.as_ref().map_or(0, NullBuffer::null_count) == self.rows()
    }

    /// Whether this word belongs to a null row or is a null item.
    pub fn is_word_null(&self, word: usize) -> bool {
        self.is_null(word / self.ty.words_per_row())
            || self
                .item_nulls
                .as_ref()
                .is_some_and(|nulls| nulls.is_null(word))
    }

    /// The text in a row of a text column; empty under a null.
    #[inline]
    pub fn text(&self, row: usize) -> &str {
        if self.is_null(row) {
            return "";
        }
        let text = self.texts.get(self.words[row] as usize);
        text.map_or("", |text| text)
    }

    /// A column of decimals without nulls, from the integers behind them.
    pub fn of_decimals(ty: ColumnType, integers: impl IntoIterator<Item = i128>) -> Self {
        let halves = |integer: i128| [integer as u64, (integer >> 64) as u64];
        let words: Vec<u64> = integers.into_iter().flat_map(halves).collect();
        Self::new(ty, words)
    }

    /// The integer behind a row of a column of decimals.
    #[inline]
    pub fn decimal(&self, row: usize) -> i128 {
        i128::from(self.words[2 * row + 1]) << 64 | i128::from(self.words[2 * row])
    }

    /// These rows.
    pub fn slice(&self, rows: Range<usize>) -> Self {
        let width = self.ty.words_per_row();
        let start = rows.start * width;
        let len = rows.len() * width;
        Self {
            ty: self.ty.clone(),
            words: self.words.slice(start, len),
            nulls: self
                .nulls
                .as_ref()
                .map(|nulls| nulls.slice(rows.start, rows.len())),
            item_nulls: self
                .item_nulls
                .as_ref()
                .map(|nulls| nulls.slice(start, len)),
            texts: self.texts.clone(),
        }
    }

    /// These rows, in this order.
    pub fn take(&self, rows: &[usize]) -> Self {
        // Many rows may as well share all texts, but a few should not keep them alive.
        let shares_texts = self.texts.len() <= rows.len();
        if self.ty.words_per_row() == 1 && self.item_nulls.is_none() && shares_texts {
            return self.take_words(rows);
        }
        let mut builder = ColumnBuilder::new(
            self.ty.clone(),
            Vec::with_capacity(rows.len() * self.ty.words_per_row()),
        );
        for stretch in rows.chunk_by(|row, next| row + 1 == *next) {
            builder.push_rows(self, stretch[0]..stretch[0] + stretch.len());
        }
        builder.finish()
    }

    /// The quick way to take rows, where each is one word.
    fn take_words(&self, rows: &[usize]) -> Self {
        let take_mask = |nulls: &NullBuffer| rows.iter().map(|row| nulls.is_valid(*row)).collect();
        let nulls: Option<NullBuffer> = self.nulls.as_ref().map(take_mask);
        let words: Vec<u64> = rows.iter().map(|row| self.words[*row]).collect();
        Self {
            nulls: nulls.filter(|nulls| nulls.null_count() > 0),
            texts: self.texts.clone(),
            ..Self::new(self.ty.clone(), words)
        }
    }

    /// Whether a row holds what a row of `other`, of the same type, holds. Floats compare by their
    /// bits, except that every NaN equals every other.
    pub fn same(&self, row: usize, other: &Self, other_row: usize) -> bool {
        if self.is_null(row) || other.is_null(other_row) {
            return self.is_null(row) == other.is_null(other_row);
        }
        match self.ty {
            ColumnType::Text => self.text(row) == other.text(other_row),
            ColumnType::Decimal(..) => self.decimal(row) == other.decimal(other_row),
            ColumnType::List(_, items) => (0..items as usize).all(|item| {
                let at = row * items as usize + item;
                let other_at = other_row * items as usize + item;
                match (self.is_word_null(at), other.is_word_null(other_at)) {
                    (false, false) => self.same_word(self.words[at], other.words[other_at]),
                    (null, other_null) => null == other_null,
                }
            }),
            _ => self.same_word(self.words[row], other.words[other_row]),
        }
    }

    fn same_word(&self, word: u64, other: u64) -> bool {
        word == other || (self.is_nan(word) && self.is_nan(other))
    }

    fn is_nan(&self, word: u64) -> bool {
        match self.ty.float_bytes() {
            Some(8) => f64::from_bits(word).is_nan(),
            Some(4) => f32::from_bits(word as u32).is_nan(),
            Some(_) => word & 0x7fff > 0x7c00,
            None => false,
        }
    }

    /// Hashes a row, so that rows which are the [`Self::same`] hash alike. A null adds nothing.
    pub fn hash_row(&self, row: usize, hasher: &mut impl Hasher) {
        if self.is_null(row) {
            return;
        }
        if self.ty == ColumnType::Text {
            return self.text(row).hash(hasher);
        }
        let width = self.ty.words_per_row();
        for at in row * width..(row + 1) * width {
            let word = self.words[at];
            hasher.write_u64(if self.is_word_null(at) || self.is_nan(word) {
                u64::MAX
            } else {
                word
            });
        }
    }

    /// Appends this column to `out` as one block.
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<()> {
        let limit = (limits::BLOCK_ROWS * self.ty.words_per_row() * 8).min(limits::BLOCK_BYTES);
        ensure_fits(
            "one column of neighbouring rows",
            self.words.len() * 8,
            limit,
        )?;
        let has_nulls = self.encode_masks(out);
        if self.ty == ColumnType::Text {
            return text::encode((0..self.rows()).map(|row| self.text(row)), out);
        }
        if matches!(self.ty, ColumnType::Decimal(..)) {
            let or_zero = |row| {
                if self.is_null(row) {
                    0
                } else {
                    self.decimal(row)
                }
            };
            decimals::encode((0..self.rows()).map(or_zero), out);
            return Ok(());
        }
        let words = if has_nulls {
            Cow::Owned(self.smoothed())
        } else {
            Cow::Borrowed(&self.words[..])
        };
        match self.ty.float_bytes() {
            Some(bytes) => floats::encode(&words, bytes, out),
            None => ints::encode(&words, out),
        }
        Ok(())
    }

    /// Appends the flags and the masks that hold a null. Returns whether there are any.
    fn encode_masks(&self, out: &mut Vec<u8>) -> bool {
        let flags_at = out.len();
        out.push(0);
        for (flag, mask) in [(HAS_NULLS, &self.nulls), (HAS_ITEM_NULLS, &self.item_nulls)] {
            if let Some(mask) = mask
                && mask.null_count() > 0
            {
                out[flags_at] |= flag;
                let bits = mask.inner().bit_chunks();
                let words: Vec<u64> = bits.iter_padded().take(mask.len().div_ceil(64)).collect();
                ints::encode(&words, out);
            }
        }
        out[flags_at] != 0
    }

    /// The words with each null replaced by its neighbour, which costs next to nothing to store.
    fn smoothed(&self) -> Vec<u64> {
        let held = |at: usize| (!self.is_word_null(at)).then(|| self.words[at]);
        let mut neighbour = (0..self.words.len()).find_map(held).unwrap_or(0);
        let smooth = |at| {
            neighbour = held(at).unwrap_or(neighbour);
            neighbour
        };
        (0..self.words.len()).map(smooth).collect()
    }
}
