//! Reading series as they were known.

use std::collections::HashMap;

use arrow_array::RecordBatch;
use vintagedb_format::log::Target;
use vintagedb_format::{Column, ColumnBuilder, Field};

use super::frame::{PROVENANCE, SYMBOL, VALID_TIME};
use super::pages::state::{Cell, Origin, Runs, Span, cells_between, overlay, spans, times};
use super::pages::{Page, PageId};
use super::queries::Question;
use super::result_fields::Showing;
use super::symbol::Symbol;
use super::vintages::VintageEntry;
use super::{Place, ReadOptions};
use crate::catalog::LibraryEntry;
use crate::columns::{Table, time_array, to_arrow};
use crate::view::View;
use crate::{Mode, Result, machine};

/// Which rows of a symbol to take.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Selection {
    /// The vintages before this bound count.
    pub before: Place,
    pub at: u64,
    pub first: i64,
    pub last: i64,
    /// Whether the caller will ask where each row came from.
    pub origins: bool,
    pub witnessed_only: bool,
}

impl Selection {
    pub fn all(before: Place, at: u64) -> Self {
        Self { before, at, first: i64::MIN, last: i64::MAX, origins: false, witnessed_only: false }
    }

    pub fn new(view: &View, options: &ReadOptions) -> Result<Self> {
        if let (Some(start), Some(end)) = (options.start, options.end)
            && start > end
        {
            return Err(invalid!("the range starts at {start}, after its end at {end}; swap the two"));
        }
        let mut before = options.as_of.map_or(Place::LAST, |as_of| Place::after(as_of.nanos()));
        // Reading ahead sees nothing after the last row's cutoff, not even a column.
        if let (Some(ahead), Some(end)) = (&options.ahead, options.end) {
            before = before.min(Place::after(ahead.cutoff(end.nanos())?));
        }
        Ok(Self {
            before,
            at: view.resolve(options.at_commit.as_ref())?,
            first: options.start.map_or(i64::MIN, |start| start.nanos()),
            last: options.end.map_or(i64::MAX, |end| end.nanos()),
            origins: options.provenance,
            witnessed_only: options.exclude_reconstructed,
        })
    }
}

/// A symbol to read.
pub(crate) struct Series {
    pub name: String,
    pub symbol: Symbol,
    pub mode: Mode,
}

/// Rows of one page, found but not yet decoded.
pub(crate) struct Part {
    symbol: u64,
    runs: Runs,
    spans: Vec<Span>,
    rows: usize,
    /// `None` where the part is one whole run, whose times are decoded straight into the result.
    times: Option<Vec<i64>>,
    /// Each origin, and how many neighbouring rows have it.
    origins: Vec<(Origin, usize)>,
}

impl Part {
    pub fn new(symbol: u64, runs: Runs, cells: &[Cell]) -> Self {
        let origins =
            cells.chunk_by(|cell, next| cell.origin == next.origin).map(|same| (same[0].origin, same.len())).collect();
        Self { symbol, runs, spans: spans(cells), rows: cells.len(), times: Some(times(cells)), origins }
    }
}

/// The rows of a result.
#[derive(Default)]
pub(crate) struct Selected(pub Vec<Part>);

impl Selected {
    pub fn rows(&self) -> usize {
        self.0.iter().map(|part| part.rows).sum()
    }

    pub fn times(&self) -> Result<Vec<i64>> {
        let mut all = machine::room(self.rows())?;
        for part in &self.0 {
            match &part.times {
                Some(times) => all.extend_from_slice(times),
                None => all.extend(part.runs.times(&part.spans[0])?),
            }
        }
        Ok(all)
    }

    pub fn column(&self, field: &Field) -> Result<Column> {
        let mut out = ColumnBuilder::new(field.ty.clone(), machine::room(self.rows() * field.ty.words_per_row())?);
        self.0.iter().try_for_each(|part| part.runs.gather(&part.spans, field, &mut out))?;
        Ok(out.finish())
    }

    /// Adds `valid_time` and the fields' columns to a table.
    pub fn add_to(&self, table: Table, fields: &[Field]) -> Result<Table> {
        let wanted: Vec<Option<&Field>> = [None].into_iter().chain(fields.iter().map(Some)).collect();
        let decode = |field: Option<&Field>| match field {
            Some(field) => to_arrow(&self.column(field)?),
            None => Ok(time_array(self.times()?.into(), None)),
        };
        // Decoding a value is a quarter of the work that other calls do for one.
        let arrays = machine::map(wanted, self.rows() * (1 + fields.len()) / 4, decode)?;
        let names = [VALID_TIME].into_iter().chain(fields.iter().map(|field| field.name.as_str()));
        Ok(names.zip(arrays).fold(table, |table, (name, array)| table.with(name, array)))
    }

    /// For each row, whether it is absent.
    pub fn absences(&self) -> impl Iterator<Item = bool> {
        self.0.iter().flat_map(|part| &part.spans).flat_map(Span::absences)
    }

    /// Each row's symbol and version, with how many neighbouring rows share them.
    pub fn versions(&self) -> impl Iterator<Item = (Option<(u64, u64)>, usize)> {
        self.0.iter().flat_map(|part| {
            part.origins
                .iter()
                .map(|(origin, rows)| ((*origin != Origin::NONE).then(|| (part.symbol, origin.version())), *rows))
        })
    }
}

/// Adds the provenance columns of some vintages, a row for each. A row without a vintage is null.
pub(crate) fn provenance_table(
    table: Table,
    vintages: &[Option<VintageEntry>],
    rows: Option<&arrow_array::UInt32Array>,
) -> Result<Table> {
    let each = || vintages.iter().map(Option::as_ref);
    let versions: arrow_array::Int64Array = each().map(|entry| Some(entry?.place.version as i64)).collect();
    let flags: arrow_array::BooleanArray = each().map(|entry| Some(entry?.reconstructed)).collect();
    let distinct = Table::default()
        .times(PROVENANCE[0], each().map(|entry| Some(entry?.place.as_of)))
        .with(PROVENANCE[1], std::sync::Arc::new(versions))
        .optional_texts(PROVENANCE[2], each().map(|entry| entry?.source.as_ref()))
        .optional_texts(PROVENANCE[3], each().map(|entry| entry?.source_url.as_ref()))
        .times(PROVENANCE[4], each().map(|entry| Some(entry?.fetched_at)))
        .with(PROVENANCE[5], std::sync::Arc::new(flags))
        .finish()?;
    PROVENANCE.iter().zip(distinct.columns()).try_fold(table, |table, (name, array)| {
        let Some(rows) = rows else { return Ok(table.with(name, array.clone())) };
        // Arrow's plain text arrays end at 2 GiB.
        let longest =
            || each().flatten().flat_map(|entry| [&entry.source, &entry.source_url]).flatten().map(String::len).max();
        let array = match array.data_type() {
            arrow_schema::DataType::Utf8 if longest().unwrap_or(0).saturating_mul(rows.len()) > i32::MAX as usize => {
                arrow_cast::cast(array, &arrow_schema::DataType::LargeUtf8)?
            }
            _ => array.clone(),
        };
        Ok(table.with(name, arrow_select::take::take(&array, rows, None)?))
    })
}

/// A text column that has each name as many times as it says.
pub(crate) fn repeated<'a>(names: impl Iterator<Item = (&'a str, usize)>) -> Result<arrow_array::ArrayRef> {
    let (names, counts): (Vec<&str>, Vec<usize>) = names.unzip();
    let mut words = machine::room(counts.iter().sum())?;
    counts.into_iter().zip(0_u64..).for_each(|(count, at)| words.extend(std::iter::repeat_n(at, count)));
    to_arrow(&Column { words: words.into(), ..Column::of_texts(names) })
}

/// Adds the `symbol` column of a long frame.
pub(crate) fn with_symbols(table: Table, series: &[Series], selected: &Selected) -> Result<Table> {
    if table.has(SYMBOL) {
        return Err(invalid!(
            "the result names its own column {SYMBOL:?}, and so does the data; list the other columns to read"
        ));
    }
    let names: HashMap<u64, &str> = series.iter().map(|series| (series.symbol.id, series.name.as_str())).collect();
    Ok(table.insert(1, SYMBOL, repeated(selected.0.iter().map(|part| (names[&part.symbol], part.rows)))?))
}

impl View {
    fn select_page(&self, id: PageId, page: &Page, selection: &Selection) -> Result<Part> {
        let (mut runs, mut layers) = (Runs::default(), self.layers(id, page, selection.before, selection.at)?);
        let is_inside = page.span.is_some_and(|span| selection.first <= span.0 && span.1 <= selection.last);
        if is_inside
            && layers.len() == 1
            && let Some((run, origin)) = layers.pop_if(|(_, origin)| origin.is_some() || !selection.origins)
        {
            let rows = run.rows();
            let (spans, origins) =
                (vec![runs.add_whole(run)], origin.map(|origin| (origin, rows)).into_iter().collect());
            return Ok(Part { symbol: id.symbol, runs, spans, rows, times: None, origins });
        }
        let cells = overlay(layers, &mut runs)?;
        Ok(Part::new(id.symbol, runs, &cells[cells_between(&cells, selection.first, selection.last)]))
    }

    pub fn select(&self, symbol: u64, selection: &Selection) -> Result<Selected> {
        let pages = self.pages(symbol, selection.first, selection.last)?;
        let rows = pages.iter().map(|(_, page)| page.rows).sum();
        Ok(Selected(machine::map(pages, rows, |(id, page)| self.select_page(id, &page, selection))?))
    }

    /// Adds the provenance columns for rows with these symbols and versions.
    pub fn add_provenance(
        &self,
        table: Table,
        versions: impl Iterator<Item = (Option<(u64, u64)>, usize)>,
    ) -> Result<Table> {
        let (mut positions, mut vintages, mut rows) = (HashMap::new(), Vec::new(), Vec::<u32>::new());
        for (version, count) in versions {
            let at = *positions.entry(version).or_insert(vintages.len());
            if at == vintages.len() {
                vintages.push(version.map(|(symbol, version)| self.vintage(symbol, version)).transpose()?);
            }
            rows.extend(std::iter::repeat_n(at as u32, count));
        }
        provenance_table(table, &vintages, Some(&rows.into()))
    }

    /// A symbol to read, by its name or an instrument id, whose history at this commit is all there.
    pub fn kept_symbol(&self, library: &LibraryEntry, name: &str, at: u64) -> Result<Symbol> {
        self.check_kept(|| Target::Symbol { library: library.name.clone(), symbol: name.into() }, at)?;
        self.symbol(library, name, at).or_else(|missing| match self.resolve_instrument(name, at)? {
            Some((routed, symbol)) if routed == library.name && self.find_symbol(library, &symbol, at)?.is_some() => {
                self.check_kept(|| Target::Symbol { library: routed, symbol: symbol.clone() }, at)?;
                self.symbol(library, &symbol, at)
            }
            _ => Err(missing),
        })
    }

    /// The named symbols, or all of the library's.
    pub fn series(&self, library: &LibraryEntry, names: Option<&[&str]>, selection: &Selection) -> Result<Vec<Series>> {
        let (mode, at) = (library.mode, selection.at);
        let symbols = match names {
            Some(names) => {
                names.iter().map(|name| Ok((name.to_string(), self.kept_symbol(library, name, at)?))).collect()
            }
            None => {
                self.check_kept(|| Target::Library(library.name.clone()), at).and_then(|()| self.symbols(library, at))
            }
        };
        let series = |(name, symbol)| {
            Ok(Series {
                name,
                symbol: if selection.witnessed_only { self.witnessed(symbol, mode, at)? } else { symbol },
                mode,
            })
        };
        symbols?.into_iter().map(series).collect()
    }

    pub fn select_series(&self, series: &Series, selection: &Selection, question: Question) -> Result<Selected> {
        if matches!(question, Question::Last) && !selection.witnessed_only {
            return self.select(series.symbol.id, selection);
        }
        let pages = self.pages(series.symbol.id, selection.first, selection.last)?;
        let rows = pages.iter().map(|(_, page)| page.rows * 16).sum();
        Ok(Selected(machine::map(pages, rows, |(id, _)| self.answer(series, id, selection, question))?))
    }

    /// The answers of some symbols one after another: `valid_time` and the values, and the rows behind them.
    pub fn ask(
        &self,
        series: &[Series],
        selection: &Selection,
        options: &ReadOptions,
        question: Question,
    ) -> Result<(Table, Selected)> {
        if options.ahead.is_some() && !matches!(question, Question::Ahead(_)) {
            return Err(invalid!("`ahead` does not apply to this read; leave it out"));
        }
        let showing = if matches!(question, Question::Last) { Showing::Last } else { Showing::Ever };
        let fields = self.result_fields(series, selection, showing, options.columns.as_deref())?;
        let each = machine::map(series.iter().collect(), series.len() * 512, |series| {
            self.select_series(series, selection, question)
        })?;
        let selected = Selected(each.into_iter().flat_map(|selected| selected.0).collect());
        Ok((selected.add_to(Table::default(), &fields)?, selected))
    }

    pub fn finish(&self, table: Table, selected: &Selected, options: &ReadOptions) -> Result<RecordBatch> {
        if options.provenance { self.add_provenance(table, selected.versions())?.finish() } else { table.finish() }
    }

    /// Reads symbols into one frame. A long frame has a `symbol` column.
    pub fn read_series(
        &self,
        series: &[Series],
        selection: &Selection,
        options: &ReadOptions,
        long: bool,
    ) -> Result<RecordBatch> {
        let (mut table, selected) =
            self.ask(series, selection, options, options.ahead.as_ref().map_or(Question::Last, Question::Ahead))?;
        if long {
            table = with_symbols(table, series, &selected)?;
        }
        self.finish(table, &selected, options)
    }
}
