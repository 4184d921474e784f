//! Sorting a load's rows into vintages, in bounded memory.

use std::path::PathBuf;

use super::rows::{LoadRows, SortKey};
use super::spill::Spill;
use crate::Result;
use crate::storage::State;

/// Rows with one valid_time are held together, so only so many may also have the same keys.
const MOST_REPEATS: usize = 2_000_000;

/// Refuses sorted rows that end with too many of one id.
fn check_repeats(rows: &LoadRows) -> Result<()> {
    let Some(earlier) = rows.len().checked_sub(MOST_REPEATS + 1) else {
        return Ok(());
    };
    let first = rows.key(earlier);
    let number = first.number;
    let last = rows.last_key();
    if first != (SortKey { number, ..last }) {
        return Ok(());
    }
    let error = invalid!(
        "more than {MOST_REPEATS} rows have this row's symbol, as_of, valid_time and keys; \
         check that the right column gives the times"
    );
    Err(error.at_row(number as usize))
}

/// Sorted rows of one vintage.
pub(super) struct Portion {
    pub rows: LoadRows,
    /// Whether the vintage ends with them.
    pub is_last: bool,
}

/// What the rows that are ready start with.
enum Front {
    Nothing,
    WholeVintage,
    /// Many rows of a vintage that has more.
    LargePart,
}

/// Takes in rows in any order, and then gives them out in the order of their keys.
pub(super) struct Sorter {
    /// Where rows wait that do not fit in memory.
    dir: PathBuf,
    /// How many words it holds in memory at a time.
    room: usize,
    held: Vec<LoadRows>,
    held_size: usize,
    spill: Option<Spill>,
    /// The rows that come next, in order.
    ready: Option<LoadRows>,
    /// Whether no rows are left but those that are ready.
    is_all_ready: bool,
}

impl Sorter {
    pub fn for_store(state: &State) -> Self {
        Self::new(state.files.index_dir(), state.tuning().sort_words)
    }

    fn new(dir: PathBuf, room: usize) -> Self {
        Self {
            dir,
            room,
            held: Vec::new(),
            held_size: 0,
            spill: None,
            ready: None,
            is_all_ready: false,
        }
    }

    pub fn add(&mut self, rows: LoadRows) -> Result<()> {
        if self.held_size >= self.room {
            self.set_aside()?;
        }
        self.held_size += rows.size();
        self.held.push(rows);
        Ok(())
    }

    /// The next rows of one vintage. Rows with one valid_time stay together.
    pub fn next(&mut self) -> Result<Option<Portion>> {
        let front = self.prepare()?;
        let Some(ready) = self.ready.as_mut().filter(|ready| !ready.is_empty()) else {
            return Ok(None);
        };
        let first = ready.key(0);
        let last = ready.last_key();
        let is_last = matches!(front, Front::WholeVintage);
        let rows = if is_last {
            ready.take_while(|key| key.shares_vintage(first))
        } else {
            ready.take_while(|key| key.valid_time < last.valid_time)
        };
        Ok(Some(Portion { rows, is_last }))
    }

    /// The next whole vintages, symbol by symbol: of at most this many symbols, and of no further
    /// one once they have this many rows. There are none where a large part of one comes next.
    pub fn next_whole_vintages(&mut self, symbols: usize, rows: usize) -> Result<Vec<LoadRows>> {
        let mut taken = Vec::new();
        let (Front::WholeVintage, Some(ready)) = (self.prepare()?, &mut self.ready) else {
            return Ok(taken);
        };
        let last = ready.last_key();
        let is_whole = |key: SortKey| self.is_all_ready || !key.shares_vintage(last);
        let mut rows_taken = 0;
        while taken.len() < symbols && rows_taken < rows && !ready.is_empty() {
            let symbol = ready.key(0).symbol;
            let own = ready.take_while(|key| key.symbol == symbol && is_whole(key));
            if own.is_empty() {
                break;
            }
            rows_taken += own.len();
            taken.push(own);
        }
        Ok(taken)
    }

    /// As many of the next rows as are in memory. Rows with one key stay together.
    pub fn next_block(&mut self) -> Result<Option<LoadRows>> {
        self.prepare()?;
        let Some(ready) = self.ready.as_mut().filter(|ready| !ready.is_empty()) else {
            return Ok(None);
        };
        let last = ready.last_key();
        let may_repeat =
            |key: SortKey| key.shares_vintage(last) && key.valid_time == last.valid_time;
        Ok(Some(
            ready.take_while(|key| self.is_all_ready || !may_repeat(key)),
        ))
    }

    /// Makes enough rows ready to give some out.
    fn prepare(&mut self) -> Result<Front> {
        loop {
            self.is_all_ready |= self.spill.is_none() && self.held.is_empty();
            if let Some(ready) = self.ready.as_ref().filter(|ready| !ready.is_empty()) {
                let first = ready.key(0);
                let last = ready.last_key();
                if self.is_all_ready || !first.shares_vintage(last) {
                    return Ok(Front::WholeVintage);
                }
                if first.valid_time != last.valid_time && ready.values() >= self.room / 8 {
                    return Ok(Front::LargePart);
                }
                check_repeats(ready)?;
            } else if self.is_all_ready {
                return Ok(Front::Nothing);
            }
            self.is_all_ready = !self.refill()?;
        }
    }

    fn set_aside(&mut self) -> Result<()> {
        let rows = LoadRows::sorted(std::mem::take(&mut self.held))?;
        self.held_size = 0;
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::create(self.dir.clone())?),
        };
        spill.add(rows)
    }

    /// Adds the next rows to those that are ready. Returns false at the end.
    fn refill(&mut self) -> Result<bool> {
        if self.spill.is_some() && !self.held.is_empty() {
            self.set_aside()?;
        }
        let mut batches = match &mut self.spill {
            Some(spill) => spill.take_lowest(self.room.div_ceil(4))?,
            None => std::mem::take(&mut self.held),
        };
        if batches.is_empty() {
            return Ok(false);
        }
        if let Some(earlier) = self.ready.take() {
            batches.insert(0, earlier);
        }
        self.ready = Some(LoadRows::sorted(batches)?);
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::super::rows::SortColumns;
    use super::*;

    /// The caller's row numbers of each vintage, after sorting rows one to a batch.
    fn vintages(room: usize) -> Vec<Vec<u64>> {
        let dir = tempfile::tempdir().unwrap();
        let mut sorter = Sorter::new(dir.path().into(), room);
        let rows = [(1, 0, 5), (0, 7, 9), (0, -7, 1), (0, 7, -2), (0, 7, 9)];
        for ((symbol, as_of, time), number) in rows.into_iter().zip(0..) {
            let keys = SortColumns {
                symbols: vec![symbol].into(),
                as_ofs: vec![as_of].into(),
                ids: crate::series::ids::SharedIds::new(vec![time].into(), Vec::new()),
                numbers: vec![number].into(),
            };
            sorter.add(LoadRows::new(keys, [])).unwrap();
        }
        let mut vintages = Vec::new();
        let mut numbers = Vec::new();
        while let Some(portion) = sorter.next().unwrap() {
            numbers.extend_from_slice(&portion.rows.numbers());
            if portion.is_last {
                vintages.push(std::mem::take(&mut numbers));
            }
        }
        vintages
    }

    #[test]
    fn the_order_is_the_same_in_memory_and_through_a_file() {
        for room in [1 << 20, 8, 1] {
            assert_eq!(vintages(room), [vec![2], vec![3, 1, 4], vec![0]]);
        }
    }
}
