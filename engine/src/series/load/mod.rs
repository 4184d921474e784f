//! The bulk load: a long frame of many symbols and vintages, in one commit.

mod provenance;
mod sort;
mod symbols;

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnType};

use super::frame::{Columns, Frame};
use super::{LoadOptions, LoadReceipt, Outcome, Receipt, VintageOptions};
use crate::catalog::LibraryEntry;
use crate::columns::{holds_dates, instants};
use crate::view::NEWEST;
use crate::{ErrorKind, Mode, Period, Result, Time, Transaction, interrupt};
use sort::{Rows, Sorter};
pub(crate) use symbols::Symbols;

/// In the metadata of an as_of column, with the value `true`: some of its timestamps were read from dates alone.
pub const DATES_KEY: &str = "vintagedb.dates";

impl LoadReceipt {
    fn count(&mut self, receipt: &Receipt) {
        *match receipt.outcome {
            Outcome::Written => &mut self.written,
            Outcome::Unchanged => &mut self.unchanged,
            Outcome::Exists => &mut self.existing,
        } += 1;
        self.commit = self.commit.or(receipt.commit);
        self.differing += u64::from(receipt.differs);
        self.rows_changed += receipt.rows_changed;
        self.duplicates_dropped += receipt.duplicates_dropped;
    }
}

impl std::ops::AddAssign for LoadReceipt {
    fn add_assign(&mut self, other: Self) {
        self.commit = self.commit.or(other.commit);
        self.symbols += other.symbols;
        self.written += other.written;
        self.unchanged += other.unchanged;
        self.existing += other.existing;
        self.differing += other.differing;
        self.rows_changed += other.rows_changed;
        self.duplicates_dropped += other.duplicates_dropped;
    }
}

/// One batch, with its columns in their roles.
struct Batch {
    times: ScalarBuffer<i64>,
    symbols: Option<Vec<u64>>,
    as_of: Option<ScalarBuffer<i64>>,
    values: Columns,
    provenance: Vec<Column>,
}

struct Load<'a> {
    library: LibraryEntry,
    options: &'a LoadOptions,
    given: VintageOptions,
    now: Time,
    /// Whether the as_of column has dates alone in it.
    has_dates: bool,
    symbols: Symbols,
    value_names: Vec<String>,
    rows: usize,
}

impl Load<'_> {
    fn batch(&mut self, batch: &RecordBatch) -> Result<Batch> {
        let mut values = Columns::new(batch)?;
        let times = values.take_valid_time()?;
        let symbols = match (&self.options.symbol, self.options.symbol_column.as_deref()) {
            (Some(_), None) => None,
            (None, Some(titles @ [_, ..])) => {
                let advice = "name the column that holds the symbols";
                let taken = titles.iter().map(|title| Ok((title.as_str(), values.take(title, advice)?)));
                Some(self.symbols.number(&taken.collect::<Result<Vec<_>>>()?, times.len())?)
            }
            _ => return Err(invalid!("give either one symbol, or the columns that name each row's symbol")),
        };
        let set = values.take_provenance()?.filter(|_| self.given.as_of.is_none());
        let (own_as_of, provenance) = set.map(|set| provenance::typed(&set, &mut values)).transpose()?.unzip();
        let as_of = match self.options.as_of_column.as_deref() {
            Some(_) if self.given.as_of.is_some() => {
                return Err(invalid!("give either one as_of or an as_of column, not both"));
            }
            Some(title) if title != "as_of" || own_as_of.is_none() => {
                let column = values.take(title, "name the column that says when each row became known")?;
                let field = batch.schema_ref().field_with_name(title)?;
                let was_dates = field.metadata().get(DATES_KEY).is_some_and(|value| value == "true");
                self.has_dates |= was_dates || holds_dates(&column);
                Some(instants(&column, title, Period::as_of)?)
            }
            _ => own_as_of,
        };
        values.check_reserved()?;
        Ok(Batch { times, symbols, as_of, values, provenance: provenance.unwrap_or_default() })
    }

    fn keyed(&mut self, batch: Batch) -> Rows {
        let (len, is_bars) = (batch.times.len(), self.library.mode == Mode::Degenerate);
        let one_as_of = self.given.as_of.or(self.given.fetched_at.filter(|_| is_bars)).unwrap_or(self.now);
        let key = [
            batch.symbols.unwrap_or_else(|| vec![0; len]).into(),
            batch.as_of.unwrap_or_else(|| vec![one_as_of.nanos(); len].into()).into_inner().into(),
            batch.times.into_inner().into(),
            (self.rows as u64..(self.rows + len) as u64).collect::<ScalarBuffer<u64>>(),
        ];
        let (names, values): (Vec<String>, Vec<Column>) = batch.values.0.into_iter().unzip();
        (self.value_names, self.rows) = (names, self.rows + len);
        let key = key.map(|words| Column::new(ColumnType::INT64, words));
        Rows(key.into_iter().chain(values).chain(batch.provenance).collect())
    }

    /// Some sorted rows of one vintage as a frame, and the options that they carry.
    fn frame(&self, rows: &Rows) -> Result<(Frame, VintageOptions)> {
        let ((values, provenance), mode) = (rows.rest().split_at(self.value_names.len()), self.library.mode);
        let mut options = provenance::options(provenance, rows.numbers(), mode, &self.given)?;
        if self.options.as_of_column.is_some() || !provenance.is_empty() {
            options.as_of = Some(Time::from_nanos(rows.key(0)[1]));
            options.as_of_is_date = Some(self.has_dates);
        }
        let columns = Columns(self.value_names.iter().cloned().zip(values.iter().cloned()).collect());
        let frame = match provenance::retracted(provenance) {
            None => Frame::whole(rows.times(), columns),
            Some(flags) => {
                let frame = Frame::of_rows(&rows.times(), &columns, |row| provenance::is_set(flags, row));
                if mode == Mode::Replace || (mode == Mode::Degenerate && !frame.retracted.is_empty()) {
                    return Err(invalid!(
                        "a history with a \"retracted\" column lists changes only; load it into a merge library"
                    ));
                }
                frame
            }
        };
        Ok((frame.numbered(rows.numbers()), options))
    }

    /// Writes the vintage that starts with these rows, and adds the number of all its rows to `done`.
    fn write(
        &self,
        to: &mut Transaction,
        first: (Rows, bool),
        sorter: &mut Sorter,
        done: &mut usize,
    ) -> Result<Receipt> {
        let ((rows, mut is_last), mode) = (first, self.library.mode);
        let (mut frame, options) = self.frame(&rows)?;
        *done += rows.len();
        if !is_last {
            frame.reach.1 = rows.key(rows.len() - 1)[2];
        }
        let mut reached = frame.reach.1;
        let mut next = || {
            let Some((rows, ends)) = (if is_last { None } else { sorter.next()? }) else { return Ok(None) };
            (is_last, *done) = (ends, *done + rows.len());
            interrupt::progress(*done, self.rows)?;
            let (mut frame, own) = self.frame(&rows)?;
            let told =
                |of: &VintageOptions| (of.source.clone(), of.source_url.clone(), of.fetched_at, of.reconstructed);
            if mode != Mode::Degenerate && told(&own) != told(&options) {
                return Err(provenance::disagreement().at_row(rows.numbers()[0] as usize));
            }
            frame.reach = (reached + 1, if ends { i64::MAX } else { rows.key(rows.len() - 1)[2] });
            reached = frame.reach.1;
            Ok(Some(frame))
        };
        let mut rest = std::iter::from_fn(|| next().transpose());
        let name = &self.symbols.names[rows.key(0)[0] as usize];
        let receipt = to.write_parts(&self.library, name, frame, &mut rest, &options, self.now)?;
        // A vintage that exists is compared only until it differs.
        rest.try_for_each(|frame| frame.map(drop)).map(|()| receipt)
    }
}

impl Transaction {
    /// Stores a long frame as one vintage per symbol and as_of, each symbol's in as_of order.
    ///
    /// A frame with the whole set of provenance columns keeps that provenance, unless the options give one as_of.
    pub fn load(&mut self, library: &str, frame: &RecordBatch, options: &LoadOptions) -> Result<LoadReceipt> {
        self.load_batches(library, [Ok(frame.clone())], options)
    }

    /// As [`Self::load`], for a frame that comes in batches of one schema and may be larger than memory.
    /// Its rows may be in any order. An error counts them from the start of the first batch.
    pub fn load_batches(
        &mut self,
        library: &str,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        self.step(|transaction| transaction.load_step(library, &mut batches.into_iter(), options))
    }

    fn load_step(
        &mut self,
        library: &str,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        let (library, given) = (self.view.library(library, NEWEST)?, options.vintage.clone().unwrap_or_default());
        let (symbols, value_names) = Default::default();
        let mut load =
            Load { library, options, given, now: self.stamp()?, has_dates: false, symbols, value_names, rows: 0 };
        load.symbols.names.extend(options.symbol.clone());
        let mut sorter = Sorter::new(self.view.files.index_dir(), self.view.tuning().sort_words);
        let (mut batches, mut schema, mut receipt) = (batches.peekable(), None, LoadReceipt::default());
        while let Some(batch) = batches.next().transpose()? {
            interrupt::check()?;
            let columns = |batch: &RecordBatch| {
                Vec::from_iter(
                    batch.schema_ref().fields().iter().map(|field| (field.name().clone(), field.data_type().clone())),
                )
            };
            if *schema.get_or_insert_with(|| columns(&batch)) != columns(&batch) {
                return Err(invalid!("the batches differ in their columns; give them one schema").at_row(load.rows));
            }
            let batch = load.batch(&batch).map_err(|error| match error.row() {
                Some(row) => error.at_row(load.rows + row),
                None => error,
            })?;
            if let (Some(symbol), None, 0) = (&options.symbol, &batch.as_of, load.rows)
                && batches.peek().is_none()
            {
                let frame = Frame::whole(batch.times, batch.values);
                receipt.count(&self.write_vintage(&load.library, symbol, frame, &load.given)?);
            } else if !batch.times.is_empty() {
                sorter.add(load.keyed(batch))?;
            }
        }
        let mut done = 0;
        while let Some(first) = sorter.next()? {
            interrupt::progress(done, load.rows)?;
            let [symbol, .., first_row] = first.0.key(0).map(|part| part as usize);
            receipt.count(&load.write(self, first, &mut sorter, &mut done).map_err(|error| match error.kind() {
                ErrorKind::InvalidInput => {
                    let row = error.row().unwrap_or(first_row);
                    error.within(format_args!("symbol {:?}", load.symbols.names[symbol])).at_row(row)
                }
                _ => error,
            })?);
        }
        Ok(LoadReceipt { symbols: load.symbols.names.len() as u64, ..receipt })
    }
}
