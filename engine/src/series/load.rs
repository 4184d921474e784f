//! The bulk load: a long frame of many symbols and vintages, in one commit.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnType};

use super::frame::{Columns, Frame, PROVENANCE, RETRACTED};
use super::{LoadOptions, LoadReceipt, Outcome, VintageOptions};
use crate::catalog::check_name;
use crate::columns::{cast, instants};
use crate::view::NEWEST;
use crate::{Mode, Period, Result, Time, Transaction, interrupt};

/// Each row's symbol, as an index into the names. Several columns are joined with `/`.
pub(crate) fn symbol_names(columns: &[(&str, Column)], rows: usize) -> Result<(Vec<String>, Vec<u32>)> {
    let (mut indexes, mut names, mut of_row, mut name) =
        (HashMap::<String, (u32, usize)>::new(), Vec::new(), Vec::with_capacity(rows), String::new());
    for row in 0..rows {
        if row > 0
            && columns.iter().all(|(_, column)| column.words[row] == column.words[row - 1] && !column.is_null(row))
        {
            of_row.push(of_row[row - 1]);
            continue;
        }
        name.clear();
        for (title, column) in columns {
            let _ = match column.ty {
                _ if column.is_null(row) => {
                    return Err(invalid!("column {title:?}: the symbol is missing; fill it in or leave the row out")
                        .at_row(row));
                }
                ColumnType::Text => write!(name, "{}/", column.text(row)),
                ColumnType::Int(_) => write!(name, "{}/", column.words[row] as i64),
                ColumnType::UInt(_) => write!(name, "{}/", column.words[row]),
                _ => return Err(invalid!("column {title:?} is {}; symbols are named by text or integers", column.ty)),
            };
        }
        name.pop();
        if !indexes.contains_key(&name) {
            check_name("symbol", &name).map_err(|error| error.at_row(row))?;
            indexes.insert(name.clone(), (names.len() as u32, row));
            names.push(name.clone());
        }
        let (index, first_row) = indexes[&name];
        if !columns.iter().all(|(_, column)| column.same(row, column, first_row)) {
            return Err(invalid!(
                "two different keys both join to the symbol {name:?}; take the \"/\" out of one of them"
            )
            .at_row(row));
        }
        of_row.push(index);
    }
    Ok((names, of_row))
}

/// The provenance that a frame read from a store carries.
struct Provenance {
    as_of: ScalarBuffer<i64>,
    fetched_at: ScalarBuffer<i64>,
    version: Column,
    source: Column,
    source_url: Column,
    reconstructed: Column,
    retracted: Option<Column>,
}

impl Provenance {
    fn new(set: &[Column], columns: &mut Columns) -> Result<Self> {
        let typed = |column: &Column, name: &str, ty| {
            cast(column, &ty)
                .map_err(|row| invalid!("column {name:?} is {}, and provenance needs {ty}", column.ty).at_row(row))
        };
        let retracted =
            columns.has(RETRACTED).then(|| typed(&columns.take(RETRACTED, "")?, RETRACTED, ColumnType::Bool));
        Ok(Self {
            as_of: instants(&set[0], PROVENANCE[0], Period::as_of)?,
            version: set[1].clone(),
            source: typed(&set[2], PROVENANCE[2], ColumnType::Text)?,
            source_url: typed(&set[3], PROVENANCE[3], ColumnType::Text)?,
            fetched_at: instants(&set[4], PROVENANCE[4], Period::start)?,
            reconstructed: typed(&set[5], PROVENANCE[5], ColumnType::Bool)?,
            retracted: retracted.transpose()?,
        })
    }

    /// The options for the vintage that these rows make.
    fn options(&self, rows: &[usize], mode: Mode, given: &VintageOptions) -> Result<VintageOptions> {
        let last = rows[rows.len() - 1];
        let agrees = |row: &&usize| {
            self.fetched_at[**row] == self.fetched_at[last]
                && [&self.source, &self.source_url, &self.reconstructed]
                    .iter()
                    .all(|column| column.same(**row, column, last))
        };
        // Bars that were fetched at one instant have several versions, and become one vintage, with the last one's provenance.
        if let Some(row) = rows.iter().find(|row| self.version.same(**row, &self.version, last) && !agrees(row)) {
            return Err(invalid!(
                "rows of one symbol and as_of differ in their provenance, and a vintage has one; make them agree"
            )
            .at_row(*row));
        }
        let text = |column: &Column| (!column.is_null(last)).then(|| column.text(last).to_owned());
        Ok(VintageOptions {
            source: text(&self.source).or_else(|| given.source.clone()),
            source_url: text(&self.source_url).or_else(|| given.source_url.clone()),
            fetched_at: (mode != Mode::Degenerate).then(|| Time::from_nanos(self.fetched_at[last])),
            reconstructed: given.reconstructed || is_set(&self.reconstructed, last),
            ..given.clone()
        })
    }
}

fn is_set(flags: &Column, row: usize) -> bool {
    !flags.is_null(row) && flags.words[row] != 0
}

impl LoadReceipt {
    fn count(&mut self, receipt: &super::Receipt) {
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

impl Transaction {
    /// Stores a long frame as one vintage per symbol and as_of, each symbol's in as_of order.
    ///
    /// A frame with the whole set of provenance columns keeps that provenance, unless the options give one as_of.
    pub fn load(&mut self, library: &str, frame: &RecordBatch, options: &LoadOptions) -> Result<LoadReceipt> {
        self.step(|transaction| transaction.load_step(library, frame, options))
    }

    fn load_step(&mut self, library: &str, batch: &RecordBatch, options: &LoadOptions) -> Result<LoadReceipt> {
        let library = self.view.library(library, NEWEST)?;
        let (given, rows) = (options.vintage.clone().unwrap_or_default(), batch.num_rows());
        let mut columns = Columns::new(batch)?;
        let times = columns.take_valid_time()?;
        let (names, symbol_of_row) = match (&options.symbol, options.symbol_columns.as_deref()) {
            (Some(symbol), None) => (vec![symbol.clone()], Vec::new()),
            (None, Some(titles @ [_, ..])) => {
                let taken = titles
                    .iter()
                    .map(|title| Ok((title.as_str(), columns.take(title, "name the column that holds the symbols")?)));
                symbol_names(&taken.collect::<Result<Vec<_>>>()?, rows)?
            }
            _ => return Err(invalid!("give either one symbol, or the columns that name each row's symbol")),
        };
        let provenance = match columns.take_provenance()? {
            Some(set) if given.as_of.is_none() => Some(Provenance::new(&set, &mut columns)?),
            _ => None,
        };
        let as_of = match (options.as_of_column.as_deref(), &provenance) {
            (Some(_), _) if given.as_of.is_some() => {
                return Err(invalid!("give either one as_of or an as_of column, not both"));
            }
            (None | Some("as_of"), Some(provenance)) => Some(provenance.as_of.clone()),
            (Some(title), _) => Some(instants(
                &columns.take(title, "name the column that says when each row became known")?,
                title,
                Period::as_of,
            )?),
            (None, None) => None,
        };
        columns.check_reserved()?;

        let mut receipt = LoadReceipt { symbols: names.len() as u64, ..LoadReceipt::default() };
        if let (Some(symbol), None) = (&options.symbol, &as_of) {
            receipt.count(&self.write_vintage(&library, symbol, Frame::whole(times, columns), &given)?);
            return Ok(receipt);
        }
        let now = Time::now();
        let one_as_of = given.as_of.or(given.fetched_at.filter(|_| library.mode == Mode::Degenerate)).unwrap_or(now);
        let key = |row: usize| {
            (symbol_of_row.get(row).copied().unwrap_or(0), as_of.as_ref().map_or(one_as_of.nanos(), |as_of| as_of[row]))
        };
        let (mut groups, mut start) = (BTreeMap::<(u32, i64), Vec<usize>>::new(), 0);
        while start < rows {
            let end = (start..rows).find(|row| key(*row) != key(start)).unwrap_or(rows);
            groups.entry(key(start)).or_default().extend(start..end);
            start = end;
        }
        let retracted = provenance.as_ref().and_then(|provenance| provenance.retracted.as_ref());
        let total = groups.len();
        for (done, ((symbol, as_of), rows)) in groups.into_iter().enumerate() {
            interrupt::progress(done, total)?;
            let (name, first_row) = (&names[symbol as usize], rows[0]);
            let mut options = provenance
                .as_ref()
                .map_or(Ok(given.clone()), |provenance| provenance.options(&rows, library.mode, &given))?;
            options.as_of = Some(Time::from_nanos(as_of));
            options.fetched_at = options.fetched_at.or((library.mode != Mode::Degenerate).then_some(now));
            let frame = Frame::of_rows(&times, &columns, rows, |row| retracted.is_some_and(|flags| is_set(flags, row)));
            let written = match retracted {
                Some(_)
                    if library.mode != Mode::Merge
                        && (library.mode == Mode::Replace || !frame.retracted.is_empty()) =>
                {
                    Err(invalid!(
                        "a history with a \"retracted\" column lists changes only; load it into a merge library"
                    ))
                }
                _ => self.write_vintage(&library, name, frame, &options),
            };
            receipt.count(&written.map_err(|error| match error.kind() {
                crate::ErrorKind::InvalidInput => {
                    let row = error.row().unwrap_or(first_row);
                    error.within(format_args!("symbol {name:?}")).at_row(row)
                }
                _ => error,
            })?);
        }
        Ok(receipt)
    }
}
