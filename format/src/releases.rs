//! Releases: the rows of many vintages, stored as one run with a stamp for each row.

use std::ops::Range;

use bytes::Bytes;

use crate::run::{decode_numbers, decode_some_numbers, encode_columns, encode_numbers, pass_sized};
use crate::wire::{Cursor, put_sized, put_varint};
use crate::{Column, Result, Run, limits};

/// What each of some rows describes, and which vintage released it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Stamps {
    /// The valid_times.
    pub times: Vec<i64>,
    /// The as_of of each row's vintage.
    pub as_ofs: Vec<i64>,
    /// Each row's vintage, counted from 0 among those of its symbol that the rows hold.
    pub vintages: Vec<i64>,
}

impl Stamps {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Adds a row.
    pub fn push(&mut self, time: i64, as_of: i64, vintage: i64) {
        self.times.push(time);
        self.as_ofs.push(as_of);
        self.vintages.push(vintage);
    }

    /// These rows, in this order.
    pub fn take(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        let take = |all: &[i64]| rows.clone().map(|row| all[row]).collect();
        Self {
            times: take(&self.times),
            as_ofs: take(&self.as_ofs),
            vintages: take(&self.vintages),
        }
    }
}

/// Releases whose directory has been read. Their stamps and columns are decoded on demand.
#[derive(Debug, Clone)]
pub struct Releases {
    bytes: Bytes,
    times: Range<usize>,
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
        let pairs = stamps.as_ofs.iter().zip(&stamps.times);
        let lags: Vec<i64> = pairs
            .map(|(as_of, time)| as_of.wrapping_sub(*time))
            .collect();
        let mut out = Vec::with_capacity(64);
        put_varint(&mut out, stamps.len() as u64);
        for numbers in [&stamps.times, &lags, &stamps.vintages] {
            put_sized(&mut out, &encode_numbers(numbers)?);
        }
        encode_columns(columns, &mut out)?;
        Ok(out)
    }

    /// Reads the directory.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let rows = cursor.count(limits::BLOCK_ROWS)?;
        let times = pass_sized(&mut cursor, &bytes)?;
        let lags = pass_sized(&mut cursor, &bytes)?;
        let vintages = pass_sized(&mut cursor, &bytes)?;
        let run = Run::of_parts(bytes.clone(), rows, times.clone(), vintages.end)?;
        Ok(Self {
            bytes,
            times,
            lags,
            vintages,
            run,
        })
    }

    /// Each row's stamp.
    pub fn stamps(&self) -> Result<Stamps> {
        let (_, stamps) = self.some_stamps(|times| 0..times.len())?;
        Ok(stamps)
    }

    /// The first of the rows that `choose` picks by all valid_times, and their stamps.
    pub fn some_stamps(&self, choose: impl Fn(&[i64]) -> Range<usize>) -> Result<(usize, Stamps)> {
        let count = self.run.rows();
        let mut times = decode_numbers(&self.bytes[self.times.clone()], count)?;
        let rows = choose(&times);
        times.truncate(rows.end);
        times.drain(..rows.start);
        let decode =
            |at: &Range<usize>| decode_some_numbers(&self.bytes[at.clone()], count, rows.clone());
        let mut as_ofs = decode(&self.lags)?;
        for (lag, time) in as_ofs.iter_mut().zip(&times) {
            *lag = lag.wrapping_add(*time);
        }
        let stamps = Stamps {
            times,
            as_ofs,
            vintages: decode(&self.vintages)?,
        };
        Ok((rows.start, stamps))
    }

    /// The encoding of the same stamps without any column.
    pub fn without_columns(&self) -> Vec<u8> {
        [&self.bytes[..self.vintages.end], &[0]].concat()
    }

    /// The columns. Its [`Run::times`] is an error where a valid_time repeats.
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
            times: vec![i64::MIN + 1, 5, 5],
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

        let bare = Releases::parse(releases.without_columns().into()).unwrap();
        assert_eq!(bare.stamps().unwrap(), stamps);
        assert_eq!(bare.run().names().count(), 0);
    }

    #[test]
    fn releases_that_are_cut_short_are_refused() {
        let (_, bytes) = sample();
        for len in 0..bytes.len() {
            assert!(Releases::parse(bytes[..len].to_vec().into()).is_err());
        }
    }
}
