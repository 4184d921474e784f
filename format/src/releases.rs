//! Releases: the rows of many vintages, stored as one run with a stamp for each row.

use std::ops::Range;

use bytes::Bytes;

use crate::run::{decode_some_numbers, encode_columns, encode_numbers, finish_run, pass_sized};
use crate::wire::{Cursor, put_sized, put_varint};
use crate::{Column, IdList, Ids, Result, Run, limits};

/// What each of some rows describes, and which vintage released it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Stamps {
    /// The ids.
    pub ids: IdList,
    /// The as_of of each row's vintage.
    pub as_ofs: Vec<i64>,
    /// Each row's vintage, counted from 0 among those of its symbol that the rows hold.
    pub vintages: Vec<i64>,
}

impl Stamps {
    /// Adds the rows of others after its own.
    pub fn extend(&mut self, later: &Self) {
        self.ids.extend(later.ids.ids());
        self.as_ofs.extend(&later.as_ofs);
        self.vintages.extend(&later.vintages);
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// These rows, in this order.
    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let take = |all: &[i64]| rows.clone().map(|row| all[row]).collect();
        Self {
            ids: self.ids.ids().take(rows.clone()),
            as_ofs: take(&self.as_ofs),
            vintages: take(&self.vintages),
        }
    }
}

/// Releases whose directory has been read. Their stamps and columns are decoded on demand.
#[derive(Debug, Clone)]
pub struct Releases {
    bytes: Bytes,
    lags: Range<usize>,
    vintages: Range<usize>,
    run: Run,
}

impl Releases {
    /// Encodes rows with their stamps. Columns that hold nothing but nulls are left out.
    pub fn encode<'a>(
        stamps: &Stamps,
        columns: impl IntoIterator<Item = (&'a str, &'a Column)>,
    ) -> Result<Vec<u8>> {
        // An as_of mostly follows its valid_time by a steady lag, which costs next to nothing.
        let ids = stamps.ids.ids();
        let pairs = stamps.as_ofs.iter().zip(ids.times());
        let lags: Vec<i64> = pairs
            .map(|(as_of, time)| as_of.wrapping_sub(*time))
            .collect();
        let mut out = Vec::with_capacity(64);
        put_varint(&mut out, stamps.len() as u64);
        for numbers in [ids.times(), &lags, &stamps.vintages] {
            put_sized(&mut out, &encode_numbers(numbers)?);
        }
        encode_columns(columns, &mut out)?;
        finish_run(out, ids, Ids::default())
    }

    /// Reads the directory.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let rows = cursor.count(limits::BLOCK_ROWS)?;
        let times = pass_sized(&mut cursor, &bytes)?;
        let lags = pass_sized(&mut cursor, &bytes)?;
        let vintages = pass_sized(&mut cursor, &bytes)?;
        let run = Run::of_parts(bytes.clone(), rows, times, vintages.end)?;
        Ok(Self {
            bytes,
            lags,
            vintages,
            run,
        })
    }

    /// Each row's stamp.
    pub fn stamps(&self) -> Result<Stamps> {
        let (_, stamps) = self.some_stamps(|ids| 0..ids.len())?;
        Ok(stamps)
    }

    /// The first of the rows that `choose` picks by all ids, and their stamps.
    pub fn some_stamps(&self, choose: impl Fn(Ids) -> Range<usize>) -> Result<(usize, Stamps)> {
        let count = self.run.rows();
        let mut ids = IdList::new(self.run.times()?, self.run.slots()?);
        let rows = choose(ids.ids());
        if rows.len() < count {
            ids = ids.ids().slice(rows.clone()).to_list();
        }
        let decode =
            |at: &Range<usize>| decode_some_numbers(&self.bytes[at.clone()], count, rows.clone());
        let mut as_ofs = decode(&self.lags)?;
        for (lag, time) in as_ofs.iter_mut().zip(ids.ids().times()) {
            *lag = lag.wrapping_add(*time);
        }
        let stamps = Stamps {
            ids,
            as_ofs,
            vintages: decode(&self.vintages)?,
        };
        Ok((rows.start, stamps))
    }

    /// The encoding of the same stamps without any column.
    pub fn without_columns(&self) -> Result<Vec<u8>> {
        let out = [&self.bytes[..self.vintages.end], &[0]].concat();
        finish_run(out, Ids::new(&[], &self.run.slots()?), Ids::default())
    }

    /// The columns. Its [`Run::ids`] is an error where one repeats.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The same, without the stamps.
    pub fn into_run(self) -> Run {
        self.run
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ColumnType;

    fn sample() -> (Stamps, Vec<u8>) {
        let stamps = Stamps {
            ids: IdList::new(vec![i64::MIN + 1, 5, 5], vec![3, 0, 9]),
            as_ofs: vec![i64::MAX, -3, i64::MAX],
            vintages: vec![1, 0, 1],
        };
        let column = Column::new(ColumnType::INT64, vec![7_u64, 8, 9]);
        let bytes = Releases::encode(&stamps, [("x", &column)]).unwrap();
        (stamps, bytes)
    }

    #[test]
    fn stamps_read_back_with_and_without_their_columns() {
        let (stamps, bytes) = sample();
        let releases = Releases::parse(bytes.into()).unwrap();
        assert_eq!(releases.stamps().unwrap(), stamps);
        let column = releases.run().column("x").unwrap().unwrap();
        assert_eq!(column.words[..], [7, 8, 9]);

        let bare = Releases::parse(releases.without_columns().unwrap().into()).unwrap();
        assert_eq!(bare.stamps().unwrap(), stamps);
        assert_eq!(bare.run().names().count(), 0);
    }

    #[test]
    fn releases_that_are_cut_short_are_refused() {
        let (_, bytes) = sample();
        let parse = |len| Releases::parse(bytes[..len].to_vec().into()).ok();
        // Only the checksum of what holds them can tell that their slots are missing as a whole.
        let [without_slots] = &Vec::from_iter((0..bytes.len()).filter_map(parse))[..] else {
            panic!("one length ends after the columns")
        };
        assert!(without_slots.stamps().unwrap().ids.ids().slots().is_empty());
    }
}
