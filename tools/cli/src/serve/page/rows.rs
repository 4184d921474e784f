//! The view of a symbol or a table.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::Schema;
use vintagedb::internals::{Asked, Scan, key_columns, scan_one, scan_table, table_key_columns};
use vintagedb::{Attributes, ErrorKind, Library, Mode, Period, ReadOptions, Result, Table, Time};
use vintagedb_plot::Picture;

use super::Commit;
use super::address::{Address, choice};
use super::history::Steps;
use super::marks::{Columns, MarkedLines, times_of};
use super::sheet::{Paging, Sheet, rows_before_end, shorten_times};
use super::view::{Filter, Subject, View, listed, unit_of};
use crate::serve::body::Rows;

pub struct RowsSubject<'a> {
    source: Source,
    keys: Vec<String>,
    address: &'a Address,
    options: ReadOptions,
}

/// The reads that symbols and tables both have.
enum Source {
    Series(Library, String),
    Table(Table),
}

impl Source {
    fn scan(&self, options: &ReadOptions) -> Result<Scan> {
        match self {
            Self::Series(library, symbol) => scan_one(library, symbol, Asked::Known, options),
            Self::Table(table) => scan_table(table, Asked::Known, options),
        }
    }

    fn vintages(&self) -> Result<RecordBatch> {
        match self {
            Self::Series(library, symbol) => library.vintages(symbol, &ReadOptions::new()),
            Self::Table(table) => table.vintages(&ReadOptions::new()),
        }
    }

    fn diff(&self, since: Time, options: &ReadOptions) -> Result<RecordBatch> {
        match self {
            Self::Series(library, symbol) => library.diff(symbol, since, options),
            Self::Table(table) => table.diff(since, options),
        }
    }

    fn key_columns(&self) -> Result<Vec<ArrayRef>> {
        match self {
            Self::Series(library, symbol) => key_columns(library, symbol),
            Self::Table(table) => table_key_columns(table),
        }
    }

    /// A symbol's lies over its library's.
    fn metadata(&self, options: &ReadOptions) -> Result<Attributes> {
        match self {
            Self::Series(library, symbol) => {
                let mut metadata = library.metadata(None, options)?;
                metadata.extend(library.metadata(Some(symbol), options)?);
                Ok(metadata)
            }
            Self::Table(table) => table.metadata(options),
        }
    }

    /// `None` for a table.
    fn mode(&self) -> Option<Mode> {
        match self {
            Self::Series(library, _) => Some(library.mode()),
            Self::Table(_) => None,
        }
    }
}

impl<'a> RowsSubject<'a> {
    /// Of the symbol that the address names, or else of the library's first.
    pub fn of_series(library: Library, address: &'a Address) -> Result<Self> {
        let symbol = match address.symbols.first() {
            Some(symbol) => symbol.clone(),
            None => library.symbols()?.into_iter().next().ok_or_else(|| {
                not_found!("the library has no symbols yet; add some with `vintagedb import`")
            })?,
        };
        Ok(Self {
            keys: library.keys().into(),
            source: Source::Series(library, symbol),
            options: address.series_options()?,
            address,
        })
    }

    pub fn of_table(table: Table, address: &'a Address) -> Result<Self> {
        Ok(Self {
            keys: table.key()?,
            source: Source::Table(table),
            options: address.series_options()?,
            address,
        })
    }

    fn columns(&self, schema: &Schema) -> Columns {
        Columns::new(
            schema,
            self.source.mode(),
            self.keys.len(),
            self.address.column.as_ref(),
        )
    }

    fn scan_with_provenance(&self) -> Result<Scan> {
        self.source.scan(&self.options.clone().provenance(true))
    }

    /// A symbol's latest rows come first, and a table's in their own order.
    fn sheet(&self, scan: &Scan, steps: &Steps, notes: &mut Vec<String>) -> Result<Sheet> {
        let columns = self.columns(scan.schema());
        let size = Paging::size_for(columns.headings().len());
        let paging = Paging::new(scan.count_up_to(usize::MAX)?, self.address.page, size);
        let count = paging.rows.len();
        let mut compared = self.options.clone();
        let mut next_page_begins = None;
        let rows = if self.source.mode().is_none() {
            rows_before_end(scan, paging.total - paging.rows.start, count)?
        } else {
            // With the row after it, the pages' ranges leave no gap in which a removed row could hide.
            let rows = rows_before_end(scan, paging.rows.end, count + 1)?;
            let times = times_of(&rows);
            next_page_begins = times.get(count).copied();
            compared.end = next_page_begins.map(Time::from_nanos).or(compared.end);
            if paging.page < paging.pages {
                compared.start = times.first().copied().map(Time::from_nanos);
            }
            rows.slice(0, count)
        };

        let mut lines = MarkedLines::new(&columns, &rows)?;
        if let Some(earlier) = steps.earlier() {
            let changes = self.source.diff(earlier.as_of, &compared)?;
            if columns.tell_rows_apart() {
                lines.mark_by_diff(&changes)?;
            } else {
                let as_of = steps.current().map(|step| step.as_of);
                lines.mark_by_as_of(
                    as_of,
                    self.rows_replaced(earlier.as_of)?
                        .saturating_sub(paging.rows.start),
                );
            }
            if self.source.mode().is_some() || paging.page == 1 {
                let left_out = lines.add_removed(&changes, next_page_begins, size)?;
                if left_out > 0 {
                    notes.push(format!(
                        "This vintage removed {left_out} more rows here than are shown; `vintagedb diff` lists them all."
                    ));
                }
            }
        }
        Ok(Sheet {
            headings: columns.headings(),
            lines: lines.finish(),
            paging,
        })
    }

    /// How many of its first rows have taken the places of those at an earlier as_of. Events take none.
    fn rows_replaced(&self, earlier: Time) -> Result<usize> {
        match self.source.mode() {
            Some(_) => Ok(0),
            None => self
                .source
                .scan(&ReadOptions::new().as_of(earlier))?
                .count_up_to(usize::MAX),
        }
    }

    fn filters(&self) -> Result<Vec<Filter>> {
        let keys = self.keys.iter().zip(self.source.key_columns()?);
        keys.map(|(key, column)| Filter::of_key(key, &column, self.address.chosen_for(key)))
            .collect()
    }

    fn why_no_revisions(&self, period: Period) -> String {
        let mut time = period.start().to_string();
        shorten_times(vec![&mut time]);
        match &self.address.as_of {
            Some(as_of) => format!("{time} was not yet published as of {as_of}"),
            None => format!("{time} has not been published"),
        }
    }
}

impl Subject for RowsSubject<'_> {
    fn view(&self, commit: Commit) -> Result<View> {
        let scan = self.scan_with_provenance()?;
        let steps = Steps::of_vintages(&self.source.vintages()?, self.options.as_of)?;
        let mut notes = Vec::new();
        let sheet = self.sheet(&scan, &steps, &mut notes)?;
        if sheet.lines.is_empty() {
            notes.push(self.address.why_empty());
        }
        let columns = self.columns(scan.schema());
        if let Some((wanted, plotted)) = self.address.column.as_ref().zip(columns.plotted())
            && wanted != plotted
        {
            notes.push(format!(
                "This view has no numbers in {wanted:?}, so {plotted:?} is plotted."
            ));
        }
        let metadata = self.source.metadata(&self.address.moment_options()?)?;
        Ok(View {
            commit,
            symbols: match &self.source {
                Source::Series(_, symbol) => vec![symbol.clone()],
                Source::Table(_) => Vec::new(),
            },
            history: steps.history(self.address),
            plots: match self.source.mode() {
                None => Vec::new(),
                Some(Mode::Merge | Mode::Replace) => vec!["values", "triangle"],
                Some(_) => vec!["values"],
            },
            filters: self.filters()?,
            unit: unit_of(&metadata, columns.plotted()),
            metadata: listed(&metadata),
            column: columns.plotted().cloned(),
            columns: columns.numbers(),
            sheet,
            notes,
        })
    }

    fn picture(&self) -> Result<Picture> {
        let Source::Series(library, symbol) = &self.source else {
            return Err(invalid!("a table has no picture"));
        };
        let Address {
            period,
            period_keys,
            plot,
            ..
        } = self.address;
        let scan = self.scan_with_provenance()?;
        let columns = self.columns(scan.schema());
        let Some(column) = columns.plotted() else {
            return Err(match period {
                Some(period) if scan.count_up_to(1)? == 0 => {
                    not_found!("{}", self.why_no_revisions(*period))
                }
                _ => invalid!("there are no numbers to plot"),
            });
        };
        let mut options = self.options.clone().columns([column]);
        let view = match period {
            Some(period) => {
                options.start = None;
                options.end = None;
                options.where_keys = choice(period_keys);
                vintagedb_plot::View::Period(*period)
            }
            None if plot.as_deref() == Some("triangle") => vintagedb_plot::View::Triangle,
            None => vintagedb_plot::View::Fan,
        };
        let mut picture = vintagedb_plot::series(library, symbol, view, &options).map_err(
            |error| match period {
                Some(period) if error.kind() == ErrorKind::NotFound => {
                    not_found!("{}", self.why_no_revisions(*period))
                }
                _ => error,
            },
        )?;
        let metadata = self.source.metadata(&self.address.moment_options()?)?;
        picture.set_unit(&unit_of(&metadata, Some(column)).unwrap_or_default());
        Ok(picture)
    }

    fn rows(&self) -> Result<Rows> {
        self.source.scan(&self.options).map(Rows::Scan)
    }
}
