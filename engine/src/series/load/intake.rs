//! Taking in a load's batches: which column says what.

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use arrow_schema::{FieldRef, SchemaRef};
use jiff::tz::TimeZone;
use vintagedb_format::{Column, ColumnType};

use super::provenance;
use super::rows::{LoadRows, SortColumns};
use crate::columns::{holds_dates, instants, zone_of};
use crate::schema::{LibraryEntry, Recorder};
use crate::series::column_names::{AS_OF, VALID_TIME};
use crate::series::given_columns::GivenColumns;
use crate::series::ids::SharedIds;
use crate::series::options::{LoadOptions, VintageOptions};
use crate::series::reader::Reader;
use crate::series::slots::{Slotting, slots_of_rows};
use crate::series::symbol_numbers::SymbolNumbers;
use crate::series::tables;
use crate::series::write::{Submission, Terms, given_as_of};
use crate::time::TimesSeen;
use crate::{Period, Result};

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
    pub ids: SharedIds,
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
    pub terms: Terms<'a>,
    pub options: &'a LoadOptions,
    /// What holds for every vintage.
    pub given: VintageOptions,
    /// Whether the as_of column has dates alone in it.
    pub has_dates: bool,
    /// Whether each row has its own as_of.
    pub has_own_as_ofs: bool,
    pub times: TimesSeen,
    pub symbols: SymbolNumbers,
    /// For each symbol so far, in a library whose rows have slots.
    slottings: Vec<Slotting>,
    pub value_names: Vec<String>,
    /// How many rows were made sortable.
    pub rows: usize,
    /// The schema of the first batch.
    schema: Option<SchemaRef>,
}

impl<'a> Intake<'a> {
    pub fn new(
        recorder: &mut dyn Recorder,
        library: &'a LibraryEntry,
        options: &'a LoadOptions,
    ) -> Result<Self> {
        let mut symbols = SymbolNumbers::default();
        symbols.names.extend(options.symbol.clone());
        let given = options.vintage.clone().unwrap_or_default();
        let now = recorder.stamp()?;
        Ok(Self {
            terms: Terms::read_at(Reader::new(recorder.state()), library, &given, now)?,
            options,
            given,
            has_dates: false,
            has_own_as_ofs: false,
            times: TimesSeen::new(TimeZone::UTC),
            symbols,
            slottings: Vec::new(),
            value_names: Vec::new(),
            rows: 0,
            schema: None,
        })
    }

    /// Takes the next batch apart. An error counts rows from the start of the first batch.
    pub fn assign_roles(&mut self, reader: Reader, batch: &RecordBatch) -> Result<Batch> {
        self.check_schema(batch)?;
        self.take_apart(reader, batch)
            .map_err(|error| match error.row() {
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

    fn take_apart(&mut self, reader: Reader, batch: &RecordBatch) -> Result<Batch> {
        let mut values = GivenColumns::new(batch)?;
        let written = match self.terms.library.is_table {
            true => tables::take_times(self.terms.library, &mut values, batch.num_rows())?,
            false => values.take_valid_time(&self.given)?,
        };
        let times = instants(&written, VALID_TIME, Period::start)?;
        match self.options.known {
            Some(_) => self.see_for_rule(batch, &written, &times)?,
            None => self.times.add_range(&times),
        }
        let symbols = self.take_symbols(&mut values, times.len())?;

        let keys = values.take_keys(&self.terms.library.keys)?;
        let slots = self.slots_of(reader, symbols.as_deref(), &keys, times.len())?;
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
            ids: SharedIds::new(times, slots),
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

    /// The slot of each row, given its symbol unless all have one.
    fn slots_of(
        &mut self,
        reader: Reader,
        symbols: Option<&[u64]>,
        keys: &[(String, Column)],
        rows: usize,
    ) -> Result<Vec<u64>> {
        if !self.terms.library.has_slots() {
            return Ok(Vec::new());
        }
        for name in &self.symbols.names[self.slottings.len()..] {
            self.slottings
                .push(Slotting::read(reader, self.terms.library, name)?);
        }
        let Some(symbols) = symbols else {
            return self.slottings[0].slots_of(keys, rows);
        };
        let mut by_symbol = Vec::from_iter(0..rows);
        by_symbol.sort_by_key(|row| symbols[*row]);
        let mut slots = vec![0; rows];
        for own in by_symbol.chunk_by(|row, next| symbols[*row] == symbols[*next]) {
            let slotting = &mut self.slottings[symbols[own[0]] as usize];
            for (row, slot) in own.iter().zip(slots_of_rows(slotting, keys, own)?) {
                slots[*row] = slot;
            }
        }
        Ok(slots)
    }

    /// A vintage of the symbol with this number.
    pub fn submission<'s>(&'s self, symbol: u64, options: &'s VintageOptions) -> Submission<'s> {
        Submission {
            keys: self
                .slottings
                .get(symbol as usize)
                .and_then(Slotting::numbering),
            ..self
                .terms
                .submission(&self.symbols.names[symbol as usize], options)
        }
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
        let name = self.given.time_column.as_deref().unwrap_or(VALID_TIME);
        let metadata = batch.schema_ref().field_with_name(name)?.metadata();
        self.times
            .add_texts(metadata.get(OFFSET_KEY).map(String::as_str).into_iter());
        if written.ty == ColumnType::Text {
            self.times
                .add_texts((0..times.len()).map(|row| written.text(row)));
        }
        Ok(())
    }

    /// Gives each row of a batch what it is sorted by. Its values follow, and then the provenance it carries.
    pub fn sortable(&mut self, batch: Batch) -> LoadRows {
        let len = batch.ids.times.len();
        let one_as_of = match self.options.known {
            // The rule gives each row its own later, and zeros cost no memory until then.
            Some(_) => 0,
            None => given_as_of(self.terms.library.mode, &self.given)
                .unwrap_or(self.terms.now)
                .nanos(),
        };
        let keys = SortColumns {
            symbols: batch.symbols.unwrap_or_else(|| vec![0; len]).into(),
            as_ofs: batch.as_ofs.unwrap_or_else(|| vec![one_as_of; len].into()),
            ids: batch.ids,
            numbers: (self.rows as u64..(self.rows + len) as u64).collect(),
        };
        let (names, values): (Vec<String>, Vec<Column>) = batch.values.0.into_iter().unzip();
        self.value_names = names;
        self.rows += len;
        LoadRows::new(keys, values.into_iter().chain(batch.carried))
    }
}
