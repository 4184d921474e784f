//! The stored rows one by one, and the vintages whether they count or not.

use std::collections::HashMap;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use vintagedb_format::{Column, RowId, Run};

use crate::Result;
use crate::columns::{BatchBuilder, to_arrow};
use crate::schema::keys::{BundleKey, DeltaKey};
use crate::schema::{Bundle, Entries, NEWEST, Place, Span, Symbol, SymbolId, VintageEntry};
use crate::series::{provenance_table, read_releases};
use crate::storage::State;
use crate::store::View;

/// A symbol to be dumped.
pub(super) struct Chosen {
    library: String,
    name: String,
    id: SymbolId,
    is_table: bool,
    /// The keys of each slot, spelled.
    keys: HashMap<u64, String>,
}

/// The symbols of one library or of all, or only those of one name.
pub(super) fn choose(
    view: &View,
    library: Option<&str>,
    symbol: Option<&str>,
) -> Result<Vec<Chosen>> {
    let libraries = match library {
        Some(name) => vec![view.catalog().library(name, NEWEST)?],
        None => view.catalog().libraries(NEWEST)?,
    };
    let series = view.series();
    let mut chosen = Vec::new();
    for library in libraries {
        let symbols = match symbol {
            Some(name) => vec![(name.to_owned(), series.symbol(&library, name, NEWEST)?)],
            None => series
                .symbol_entries(&library, NEWEST)
                .collect::<Result<_>>()?,
        };
        for (name, symbol) in symbols {
            chosen.push(Chosen {
                library: library.name.clone(),
                name,
                id: symbol.id,
                is_table: library.is_table,
                keys: spell_keys(view, &symbol)?,
            });
        }
    }
    Ok(chosen)
}

fn spell_keys(view: &View, symbol: &Symbol) -> Result<HashMap<u64, String>> {
    let book = view.series().key_rows(symbol)?;
    let names = symbol
        .keys
        .iter()
        .flat_map(|book| &book.fields)
        .map(|key| key.name.as_str());
    let spelled = spell(names.zip(book.columns.clone()), book.len())?;
    Ok(book.slots.zip(spelled).collect())
}

struct RowLine<'a> {
    symbol: &'a Chosen,
    id: RowId,
    place: Place,
    commit: u64,
    /// `None` for a row that was removed.
    values: Option<String>,
}

pub(super) fn dump_rows(view: &View, symbols: &[Chosen]) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for symbol in symbols {
        lines.extend(rows_of_symbol(view, symbol)?);
    }
    let valid_time = |line: &RowLine| (!line.symbol.is_table).then_some(line.id.time);
    let mut batch = BatchBuilder::default()
        .texts("library", lines.iter().map(|line| &line.symbol.library))
        .texts("symbol", lines.iter().map(|line| &line.symbol.name))
        .times("valid_time", lines.iter().map(valid_time));
    if lines.iter().any(|line| line.id.slot > 0) {
        batch = batch
            .numbers("slot", lines.iter().map(|line| line.id.slot))
            .optional_texts(
                "keys",
                lines.iter().map(|line| line.symbol.keys.get(&line.id.slot)),
            );
    }
    batch
        .times("as_of", lines.iter().map(|line| line.place.as_of))
        .numbers("version", lines.iter().map(|line| line.place.version))
        .numbers("commit", lines.iter().map(|line| line.commit))
        .flags("removed", lines.iter().map(|line| line.values.is_none()))
        .optional_texts("values", lines.iter().map(|line| line.values.as_ref()))
        .finish()
}

fn rows_of_symbol<'a>(view: &View, symbol: &'a Chosen) -> Result<Vec<RowLine<'a>>> {
    let state = view.state();
    let mut lines = Vec::new();
    for (page, entry) in view.series().pages(symbol.id, Span::ALL)? {
        if let Some(open) = entry.open {
            lines.extend(rows_of_bundle(state, symbol, open.bundle)?);
        }
        for found in Entries::new(state).under::<BundleKey>(&page) {
            lines.extend(rows_of_bundle(state, symbol, found?.value()?)?);
        }
        for found in Entries::new(state).under::<DeltaKey>(&page) {
            let found = found?;
            let DeltaKey { place, commit, .. } = found.key()?;
            let Some(delta) = found.value()? else {
                continue;
            };
            let run = Run::parse(state.bytes(delta.run)?)?;
            let line = |id, values| RowLine {
                symbol,
                id,
                place,
                commit,
                values,
            };
            for (id, values) in run.ids()?.ids().iter().zip(spell_rows(&run)?) {
                lines.push(line(id, Some(values)));
            }
            for id in run.removed()?.ids().iter() {
                lines.push(line(id, None));
            }
        }
    }
    lines.sort_by_key(|line| (line.id, line.place, line.commit));
    Ok(lines)
}

fn rows_of_bundle<'a>(
    state: &State,
    symbol: &'a Chosen,
    bundle: Bundle,
) -> Result<Vec<RowLine<'a>>> {
    let commits = bundle.commits.to_vec()?;
    let releases = read_releases(state, bundle.changed)?;
    let stamps = releases.stamps()?;
    let line = |(row, values): (usize, String)| {
        let vintage = stamps.vintages[row];
        RowLine {
            symbol,
            id: stamps.ids.ids().at(row),
            place: Place {
                as_of: stamps.as_ofs[row],
                version: bundle.first.version + vintage as u64,
            },
            commit: commits
                .get(vintage as usize)
                .map_or(0, |commit| *commit as u64),
            values: Some(values),
        }
    };
    Ok(spell_rows(releases.run())?
        .into_iter()
        .enumerate()
        .map(line)
        .collect())
}

fn spell_rows(run: &Run) -> Result<Vec<String>> {
    let mut columns = Vec::new();
    for name in run.names() {
        columns.extend(run.column(name)?.map(|column| (name, column)));
    }
    spell(columns.into_iter(), run.rows())
}

/// Each row of some columns as `column=value` pairs. A null is left out.
fn spell<'a>(columns: impl Iterator<Item = (&'a str, Column)>, len: usize) -> Result<Vec<String>> {
    let mut rows = vec![Vec::new(); len];
    for (name, column) in columns {
        let array = to_arrow(&column)?;
        let formatter = ArrayFormatter::try_new(&array, &FormatOptions::new().with_null("null"))?;
        for (at, row) in rows.iter_mut().enumerate() {
            if !column.is_null(at) {
                row.push(format!("{name}={}", formatter.value(at)));
            }
        }
    }
    Ok(rows.into_iter().map(|row| row.join(" ")).collect())
}

struct VintageLine<'a> {
    symbol: &'a Chosen,
    vintage: VintageEntry,
}

impl VintageLine<'_> {
    fn status(&self) -> Option<String> {
        let status = self.vintage.status(NEWEST)?;
        Some(format!("{status:?}").to_lowercase())
    }
}

pub(super) fn dump_vintages(view: &View, symbols: &[Chosen]) -> Result<RecordBatch> {
    let series = view.series();
    let mut lines = Vec::new();
    for symbol in symbols {
        for vintage in series.vintages(symbol.id, Place::FIRST, Place::LAST) {
            lines.push(VintageLine {
                symbol,
                vintage: vintage?,
            });
        }
    }
    let batch = BatchBuilder::default()
        .texts("library", lines.iter().map(|line| &line.symbol.library))
        .texts("symbol", lines.iter().map(|line| &line.symbol.name))
        .numbers("commit", lines.iter().map(|line| line.vintage.commit))
        .optional_texts("status", lines.iter().map(VintageLine::status))
        .numbers(
            "rows_changed",
            lines.iter().map(|line| line.vintage.rows_changed),
        )
        .numbers(
            "rows_restated",
            lines.iter().map(|line| line.vintage.rows_restated),
        );
    provenance_table(batch, lines.iter().map(|line| &line.vintage))?.finish()
}
