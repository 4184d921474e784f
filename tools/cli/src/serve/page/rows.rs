//! The view of a symbol or a table.

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use vintagedb::internals::Scan;
use vintagedb::{ErrorKind, Library, Mode, Period, ReadOptions, Result, Table, Time};
use vintagedb_plot::Picture;

use super::Commit;
use super::address::{Address, choice};
use super::columns::Columns;
use super::history::{Step, Steps};
use super::marks::{MarkedLines, times_of};
use super::sheet::{Paging, Sheet, shorten_times};
use super::source::Source;
use super::view::{Filter, Subject, View, listed, unit_of};
use crate::serve::body::Rows;

const MORE_REMOVED: &str = "This vintage removed more rows here than fit on the page. Narrow the \
                            view to see others, or step back one vintage, which has them all.";

pub struct RowsSubject<'a> {
    source: Source,
    keys: Vec<String>,
    address: &'a Address,
    options: ReadOptions,
}

/// The rows on one page of a view.
struct PageOfRows {
    rows: RecordBatch,
    paging: Paging,
    /// How many rows a full page has.
    size: usize,
    /// The view's options, narrowed to the valid_times between the pages on either side.
    range: ReadOptions,
    /// The first valid_time of the page with later rows.
    next_page_begins: Option<i64>,
}

impl PageOfRows {
    /// Whether none of a symbol's rows lies before the first of some valid_times.
    fn has_no_row_before(&self, times: &[i64]) -> bool {
        let first = times.first().copied().unwrap_or(i64::MAX);
        times_of(&self.rows).iter().all(|own| *own >= first)
    }
}

impl<'a> RowsSubject<'a> {
    /// Of the symbol that the address names, or else of the library's first, if it has any.
    pub fn of_series(library: Library, address: &'a Address) -> Result<Option<Self>> {
        let symbol = match address.symbols.first() {
            Some(symbol) => Some(symbol.clone()),
            None => library.symbols()?.into_iter().next(),
        };
        let keys = library.keys().into();
        let subject = |symbol| Self::new(Source::Series(library, symbol), keys, address);
        symbol.map(subject).transpose()
    }

    pub fn of_table(table: Table, address: &'a Address) -> Result<Self> {
        let keys = table.key()?;
        Self::new(Source::Table(table), keys, address)
    }

    fn new(source: Source, keys: Vec<String>, address: &'a Address) -> Result<Self> {
        Ok(Self {
            options: address.series_options(&keys)?,
            source,
            keys,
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
    fn page(&self, scan: &Scan, columns: &Columns) -> Result<PageOfRows> {
        let size = Paging::size_for(columns.headings().len());
        let paging = Paging::new(scan.count_up_to(usize::MAX)?, self.address.page, size);
        let count = paging.rows.len();
        let mut range = self.options.clone();
        let mut next_page_begins = None;
        let rows = if self.source.mode().is_none() {
            scan.rows_before_end(paging.total - paging.rows.start, count)?
        } else {
            // With the row after it, the pages' ranges leave no gap in which a removed row could hide.
            let rows = scan.rows_before_end(paging.rows.end, count + 1)?;
            let times = times_of(&rows);
            next_page_begins = times.get(count).copied();
            range.end = next_page_begins.map(Time::from_nanos).or(range.end);
            if paging.page < paging.pages {
                range.start = times.first().copied().map(Time::from_nanos);
            }
            rows.slice(0, count)
        };
        Ok(PageOfRows {
            rows,
            paging,
            size,
            range,
            next_page_begins,
        })
    }

    /// Marks what the vintage after an earlier one did. Returns whether all the rows that it removed
    /// had room, which a page has for as many as its own.
    fn mark(&self, lines: &mut MarkedLines, page: &PageOfRows, earlier: &Step) -> Result<bool> {
        let is_symbol = self.source.mode().is_some();
        let mut have_room = true;
        for changes in self.source.diff(earlier.as_of, &page.range)? {
            let changes = changes?;
            lines.mark_by_diff(&changes)?;
            if is_symbol || page.paging.page == 1 {
                have_room &= lines.add_removed(&changes, page.next_page_begins, page.size)?;
            }
            if !have_room && is_symbol && page.has_no_row_before(times_of(&changes)) {
                break;
            }
        }
        Ok(have_room)
    }

    fn sheet(
        &self,
        scan: &Scan,
        columns: &Columns,
        steps: &Steps,
        notes: &mut Vec<String>,
    ) -> Result<Sheet> {
        let page = self.page(scan, columns)?;
        let mut lines = MarkedLines::new(columns, &page.rows)?;
        if let Some((earlier, current)) = steps.earlier().zip(steps.current()) {
            if !columns.tell_rows_apart() {
                let replaced = self.rows_replaced(earlier.as_of)?;
                lines.mark_by_as_of(
                    current.as_of,
                    replaced.saturating_sub(page.paging.rows.start),
                );
            }
            if !self.mark(&mut lines, &page, earlier)? {
                notes.push(MORE_REMOVED.into());
            }
        }
        Ok(Sheet {
            headings: columns.headings(),
            lines: lines.finish(),
            paging: page.paging,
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
        let columns = self.columns(scan.schema());
        let sheet = self.sheet(&scan, &columns, &steps, &mut notes)?;
        if sheet.lines.is_empty() {
            notes.push(self.address.why_empty());
        }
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
                options.where_keys = choice(period_keys, &self.keys)?;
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
