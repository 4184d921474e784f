//! Releases in memory, to be cut and joined.

use std::collections::BTreeMap;
use std::ops::Range;

use vintagedb_format::log::Data;
use vintagedb_format::{Column, ColumnBuilder, ColumnType, Releases, Run, Stamps};

use crate::Result;
use crate::schema::Span;
use crate::series::ids::positions_within;
use crate::storage::State;

/// Frames are joined up to about this many words, which keeps long texts within a block's limit.
pub(crate) const JOINED_WORDS: usize = 1 << 21;

/// The releases that a record or an entry names, not yet decoded.
pub(crate) fn read_releases(state: &State, data: Data) -> Result<Releases> {
    Ok(Releases::parse(state.bytes(data)?)?)
}

/// Rows with their stamps. A column that is not there is null in every row.
#[derive(Clone, Default)]
pub(crate) struct ReleaseFrame {
    pub stamps: Stamps,
    pub columns: Vec<(String, Column)>,
}

impl ReleaseFrame {
    /// The columns keep the types that they were stored in.
    pub fn decode(releases: &Releases) -> Result<Self> {
        Self::of_run(releases.run(), releases.stamps()?)
    }

    /// The rows of a run, under these stamps.
    pub fn of_run(run: &Run, stamps: Stamps) -> Result<Self> {
        let mut columns = Vec::new();
        for name in run.names() {
            columns.extend(run.column(name)?.map(|column| (name.to_owned(), column)));
        }
        Ok(Self { stamps, columns })
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        Ok(Releases::encode(&self.stamps, self.named_columns())?)
    }

    pub fn named_columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        let columns = self.columns.iter();
        columns.map(|(name, column)| (name.as_str(), column))
    }

    pub fn len(&self) -> usize {
        self.stamps.len()
    }

    /// About how much memory its values take.
    pub fn words(&self) -> usize {
        let of_column = |(_, column): &(String, Column)| {
            let text_rows = (0..column.rows()).filter(|_| column.ty == ColumnType::Text);
            let text_bytes: usize = text_rows.map(|row| column.text(row).len()).sum();
            column.words.len() + text_bytes / 8
        };
        self.columns.iter().map(of_column).sum()
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        let slice = |(name, column): &(String, Column)| (name.clone(), column.slice(rows.clone()));
        Self {
            stamps: self.stamps.take(rows.clone()),
            columns: self.columns.iter().map(slice).collect(),
        }
    }

    /// The rows in a span, where all are of one symbol.
    pub fn within(&self, span: Span) -> Self {
        self.slice(positions_within(self.stamps.ids.ids(), span))
    }

    /// These rows, in this order.
    pub fn take(&self, rows: &[usize]) -> Self {
        let take = |(name, column): &(String, Column)| (name.clone(), column.take(rows));
        Self {
            stamps: self.stamps.take(rows.iter().copied()),
            columns: self.columns.iter().map(take).collect(),
        }
    }

    /// The rows of some frames, one after another. Columns of one name must have one type.
    pub fn concatenated(frames: &[Self]) -> Result<Self> {
        let mut stamps = Stamps::default();
        let mut types = BTreeMap::<&str, &ColumnType>::new();
        for frame in frames {
            stamps.extend(&frame.stamps);
            for (name, column) in frame.named_columns() {
                if *types.entry(name).or_insert(&column.ty) != &column.ty {
                    return Err(invalid!("column {name:?} has two types in one bundle"));
                }
            }
        }
        let join = |(name, ty): (&str, &ColumnType)| {
            let mut out = ColumnBuilder::new(ty.clone(), Vec::with_capacity(stamps.len()));
            for frame in frames {
                match frame.named_columns().find(|(own, _)| *own == name) {
                    Some((_, column)) => out.push_rows(column, 0..frame.len()),
                    None => out.push_nulls(frame.len()),
                }
            }
            (name.to_owned(), out.finish())
        };
        let columns = types.into_iter().map(join).collect();
        Ok(Self { stamps, columns })
    }

    /// The same rows by id. Those of one id keep their order.
    pub fn sorted(self) -> Self {
        let ids = self.stamps.ids.ids();
        if ids.iter().is_sorted() {
            return self;
        }
        let mut order = Vec::from_iter(0..self.len());
        order.sort_by_key(|row| ids.at(*row));
        self.take(&order)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(name: &str, time: i64, word: u64) -> ReleaseFrame {
        let stamps = Stamps {
            ids: vintagedb_format::IdList::new(vec![time], Vec::new()),
            as_ofs: vec![0],
            vintages: vec![0],
        };
        let column = Column::new(ColumnType::INT64, vec![word]);
        ReleaseFrame {
            stamps,
            columns: vec![(name.into(), column)],
        }
    }

    #[test]
    fn a_column_is_null_in_the_rows_of_a_frame_that_lacks_it() {
        let frames = [frame("x", 9, 1), frame("y", 2, 5)];
        let joined = ReleaseFrame::concatenated(&frames).unwrap().sorted();
        assert_eq!(joined.stamps.ids.ids().times(), [2, 9]);
        let (_, x) = &joined.columns[0];
        assert!(x.is_null(0) && x.words[1] == 1);
    }
}
