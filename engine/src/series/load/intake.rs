//! Taking in a load's batches: which column says what.

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use arrow_schema::{FieldRef, SchemaRef};
use jiff::tz::TimeZone;
use vintagedb_format::{Column, ColumnType};

use super::keyed::{KeyColumns, KeyedRows};
use super::provenance;
use crate::columns::{holds_dates, instants, zone_of};
use crate::schema::LibraryEntry;
use crate::series::column_names::{AS_OF, VALID_TIME};
use crate::series::frame::GivenColumns;
use crate::series::options::{LoadOptions, VintageOptions};
use crate::series::symbol_numbers::SymbolNumbers;
use crate::series::write::given_as_of;
use crate::time::TimesSeen;
use crate::{Period, Result, Time};

/// In the metadata of an as_of column, with the value `true`: some of its timestamps were read from
/// dates alone.
pub const DATES_KEY: &str = "vintagedb.dates";
/// In the metadata of the valid_times: one of them as it was written, with an offset from UTC.
pub const OFFSET_KEY: &str = "vintagedb.offset";

fn was_dates(batch: &RecordBatch, column: &str) -> Result<bool> {
    let metadata = batch.schema_ref().field_with_name(column)?.metadata();
    Ok(metadata.get(DATES_KEY).is_some_and(|value| value == "true"))
}

/// One batch, with its columns in their roles.
pub(super) struct Batch {
    pub times: ScalarBuffer<i64>,
    /// Each row's symbol, unless all rows have one.
    symbols: Option<Vec<u64>>,
    /// Each row's as_of, unless all rows have one.
    pub as_ofs: Option<ScalarBuffer<i64>>,
    pub values: GivenColumns,
    /// The provenance that the rows carry, if any.
    carried: Vec<Column>,
}

/// What a load was told, and what its batches have shown so far.
pub(super) struct Intake<'a> {
    pub library: &'a LibraryEntry,
    pub options: &'a LoadOptions,
    /// What holds for every vintage.
    pub given: VintageOptions,
    pub now: Time,
    /// Whether the as_of column has dates alone in it.
    pub has_dates: bool,
    /// Whether each row has its own as_of.
    pub has_own_as_ofs: bool,
    pub times: TimesSeen,
    pub symbols: SymbolNumbers,
    pub value_names: Vec<String>,
    /// How many rows were keyed.
    pub rows: usize,
    /// The schema of the first batch.
    schema: Option<SchemaRef>,
}

impl<'a> Intake<'a> {
    pub fn new(library: &'a LibraryEntry, options: &'a LoadOptions, now: Time) -> Self {
        let mut symbols = SymbolNumbers::default();
        symbols.names.extend(options.symbol.clone());
        Self {
            library,
            options,
            given: options.vintage.clone().unwrap_or_default(),
            now,
            has_dates: false,
            has_own_as_ofs: false,
            times: TimesSeen::new(TimeZone::UTC),
            symbols,
            value_names: Vec::new(),
            rows: 0,
            schema: None,
        }
    }

    /// Takes the next batch apart. An error counts rows from the start of the first batch.
    pub fn assign_roles(&mut self, batch: &RecordBatch) -> Result<Batch> {
        self.check_schema(batch)?;
        self.take_apart(batch).map_err(|error| match error.row() {
            Some(row) => error.at_row(self.rows + row),
            None => error,
        })
    }

    fn check_schema(&mut self, batch: &RecordBatch) -> Result<()> {
        let first = self.schema.get_or_insert_with(|| batch.schema()).fields();
        let own = batch.schema_ref().fields();
        let agree = |(one, other): (&FieldRef, &FieldRef)| {
            one.name() == other.name() && one.data_type() == other.data_type()
        };
        if first.len() == own.len() && first.iter().zip(own).all(agree) {
            return Ok(());
        }
        let error = invalid!("the batches differ in their columns; give them one schema");
        Err(error.at_row(self.rows))
    }

    fn take_apart(&mut self, batch: &RecordBatch) -> Result<Batch> {
        let mut values = GivenColumns::new(batch)?;
        let written = values.take_valid_time_column()?;
        let times = instants(&written, VALID_TIME, Period::start)?;
        match self.options.known {
            Some(_) => self.see_for_rule(batch, &written, &times)?,
            None => self.times.add_range(&times),
        }
        let symbols = self.take_symbols(&mut values, times.len())?;

        let mut as_ofs = None;
        let mut carried = Vec::new();
        // One as_of for all rows overrides the provenance that they carry.
        if let Some(set) = values.take_provenance()?
            && self.given.as_of.is_none()
        {
            if self.options.known.is_some() {
                return Err(invalid!(
                    "the rows carry their own as_of, with the rest of their provenance; leave out \
                     either known or those columns"
                ));
            }
            carried = provenance::carry(&set, &mut values)?;
            as_ofs = Some(instants(&set.as_of, AS_OF, Period::as_of)?);
        }
        if let Some(title) = &self.options.as_of_column {
            if self.given.as_of.is_some() {
                return Err(invalid!(
                    "give either one as_of or an as_of column, not both"
                ));
            }
            let was_in_provenance = title == AS_OF && as_ofs.is_some();
            if !was_in_provenance {
                as_ofs = Some(self.take_as_ofs(batch, &mut values, title)?);
            }
        }
        values.check_reserved()?;
        self.has_own_as_ofs |= as_ofs.is_some();
        Ok(Batch {
            times,
            symbols,
            as_ofs,
            values,
            carried,
        })
    }

    fn take_symbols(&mut self, values: &mut GivenColumns, rows: usize) -> Result<Option<Vec<u64>>> {
        let titles = match (&self.options.symbol, &self.options.symbol_column) {
            (Some(_), None) => return Ok(None),
            (None, Some(titles)) if !titles.is_empty() => titles,
            _ => {
                return Err(invalid!(
                    "give either one symbol, or the columns that name each row's symbol"
                ));
            }
        };
        let mut columns = Vec::new();
        for title in titles {
            let column = values.take(title, "name the column that holds the symbols")?;
            columns.push((title.as_str(), column));
        }
        Ok(Some(self.symbols.number_rows(&columns, rows)?))
    }

    fn take_as_ofs(
        &mut self,
        batch: &RecordBatch,
        values: &mut GivenColumns,
        title: &str,
    ) -> Result<ScalarBuffer<i64>> {
        let advice = "name the column that says when each row became known";
        let column = values.take(title, advice)?;
        self.has_dates |= was_dates(batch, title)? || holds_dates(&column);
        instants(&column, title, Period::as_of)
    }

    /// Notes what a rule needs to know of a batch's valid_times.
    fn see_for_rule(&mut self, batch: &RecordBatch, written: &Column, times: &[i64]) -> Result<()> {
        if self.times.count() == 0 {
            self.times = TimesSeen::new(zone_of(&written.ty)?);
        }
        self.times.add(times);
        let metadata = batch.schema_ref().field_with_name(VALID_TIME)?.metadata();
        self.times
            .add_texts(metadata.get(OFFSET_KEY).map(String::as_str).into_iter());
        if written.ty == ColumnType::Text {
            self.times
                .add_texts((0..times.len()).map(|row| written.text(row)));
        }
        Ok(())
    }

    /// Gives each row of a batch its key. Its values follow, and then the provenance it carries.
    pub fn keyed(&mut self, batch: Batch) -> KeyedRows {
        let len = batch.times.len();
        let one_as_of = match self.options.known {
            // The rule gives each row its own later, and zeros cost no memory until then.
            Some(_) => 0,
            None => given_as_of(self.library.mode, &self.given)
                .unwrap_or(self.now)
                .nanos(),
        };
        let keys = KeyColumns {
            symbols: batch.symbols.unwrap_or_else(|| vec![0; len]).into(),
            as_ofs: batch.as_ofs.unwrap_or_else(|| vec![one_as_of; len].into()),
            times: batch.times,
            numbers: (self.rows as u64..(self.rows + len) as u64).collect(),
        };
        let (names, values): (Vec<String>, Vec<Column>) = batch.values.0.into_iter().unzip();
        self.value_names = names;
        self.rows += len;
        KeyedRows::new(keys, values.into_iter().chain(batch.carried))
    }
}
