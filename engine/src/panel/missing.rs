//! Columns in which some cells are missing.

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use vintagedb_format::{Column, ColumnType};

use super::value::{NOT_A_TIME, has_not_a_time};
use crate::Result;
use crate::columns::{float_at, to_arrow};

pub(super) fn has_nulls(column: &Column) -> bool {
    column
        .nulls
        .as_ref()
        .is_some_and(|nulls| nulls.null_count() > 0)
}

/// The nulls of a column whose cells are present where these flags say so.
pub(super) fn nulls_unless(is_present: Vec<bool>) -> Option<NullBuffer> {
    Some(NullBuffer::from(is_present)).filter(|nulls| nulls.null_count() > 0)
}

/// The column with its missing timestamps or durations marked as null.
pub(super) fn with_missing_times(mut column: Column) -> Column {
    if has_not_a_time(&column.ty) && column.words.contains(&NOT_A_TIME) {
        let is_present = |at: usize| column.words[at] != NOT_A_TIME;
        let present = NullBuffer::new(BooleanBuffer::collect_bool(column.rows(), is_present));
        column.nulls = NullBuffer::union(column.nulls.as_ref(), Some(&present));
    }
    column
}

/// Stored cells, in which NaN and the empty text are null too.
pub(super) fn with_missing_cells(mut column: Column) -> Column {
    let present = match column.ty {
        ColumnType::Float(_) => {
            BooleanBuffer::collect_bool(column.rows(), |at| !float_at(&column, at).is_nan())
        }
        ColumnType::Text => {
            BooleanBuffer::collect_bool(column.rows(), |at| !column.text(at).is_empty())
        }
        _ => return with_missing_times(column),
    };
    column.nulls = Some(NullBuffer::new(present)).filter(|nulls| nulls.null_count() > 0);
    column
}

/// Stored cells as a read gives them.
pub(super) fn cell_array(column: Column) -> Result<ArrayRef> {
    to_arrow(&with_missing_times(column))
}

/// The picked cells of a column, null where there is no pick.
pub(super) fn gather(column: &Column, picks: impl Iterator<Item = Option<usize>>) -> Column {
    let cell = |pick: Option<usize>| match pick {
        Some(at) if !column.is_null(at) => (column.words[at], true),
        _ => (0, false),
    };
    let (words, is_present): (Vec<u64>, Vec<bool>) = picks.map(cell).unzip();
    Column {
        words: words.into(),
        nulls: nulls_unless(is_present),
        ..column.clone()
    }
}

/// The column with each null replaced by the cell of `under` that `pick` gives for it.
pub(super) fn laid_over(column: &Column, under: &Column, pick: impl Fn(usize) -> usize) -> Column {
    // The texts of `under` go after the column's own.
    let shift = if column.ty == ColumnType::Text {
        column.texts.len() as u64
    } else {
        0
    };
    let word = |(at, word): (usize, &u64)| {
        if column.is_null(at) {
            under.words[pick(at)].wrapping_add(shift)
        } else {
            *word
        }
    };
    let words: Vec<u64> = column.words.iter().enumerate().map(word).collect();
    let texts = column.texts.iter().chain(under.texts.iter());
    Column {
        texts: texts.cloned().collect(),
        ..Column::new(column.ty.clone(), words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_are_not_picked_come_from_beneath() {
        let picked = gather(&Column::of_texts(["a", "b"]), [Some(1), None].into_iter());
        assert!(has_nulls(&picked));
        let laid = laid_over(&picked, &Column::of_texts(["x", "y"]), |at| at);
        assert_eq!([laid.text(0), laid.text(1)], ["b", "y"]);
    }
}
