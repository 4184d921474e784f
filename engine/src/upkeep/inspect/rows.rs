//! The stored rows one by one, and the vintages whether they count or not.

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use vintagedb_format::Run;

use crate::Result;
use crate::columns::{Table, to_arrow};
use crate::index::{self, decode};
use crate::series::Place;
use crate::series::pages::{Delta, PageEntry, PageId};
use crate::series::read::provenance_table;
use crate::view::{NEWEST, View};

/// A symbol's library, name and id.
pub(super) type Chosen = (String, String, u64);

pub(super) fn chosen(view: &View, library: Option<&str>, symbol: Option<&str>) -> Result<Vec<Chosen>> {
    let libraries = library.map_or_else(|| view.libraries(NEWEST), |name| Ok(vec![view.library(name, NEWEST)?]))?;
    let mut chosen = Vec::new();
    for library in libraries {
        let symbols = match symbol {
            Some(name) => vec![(name.to_owned(), view.symbol(&library, name, NEWEST)?)],
            None => view.symbol_entries(&library, NEWEST)?,
        };
        chosen.extend(symbols.into_iter().map(|(name, symbol)| (library.name.clone(), name, symbol.id)));
    }
    Ok(chosen)
}

/// Each row of a run as `column=value` pairs. A null is left out.
fn spell_rows(run: &Run) -> Result<Vec<String>> {
    let mut rows = vec![Vec::new(); run.rows()];
    for name in run.names() {
        let Some(column) = run.column(name)? else { continue };
        let array = to_arrow(&column)?;
        let formatter = ArrayFormatter::try_new(&array, &FormatOptions::new().with_null("null"))?;
        for (at, row) in rows.iter_mut().enumerate().filter(|(at, _)| !column.is_null(*at)) {
            row.push(format!("{name}={}", formatter.value(at)));
        }
    }
    Ok(rows.into_iter().map(|row| row.join(" ")).collect())
}

pub(super) fn rows(view: &View, symbols: &[Chosen]) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for symbol in symbols {
        let start = lines.len();
        for (id, _) in view.pages(symbol.2, i64::MIN, i64::MAX)? {
            for entry in view.index.scan_prefix(index::Table::Rows, id.key(Delta::LETTER)) {
                let (key, value) = entry?;
                let (place, mut rest) = PageId::read_place(&key)?;
                let (commit, Some(delta)) = (rest.number()?, decode::<Option<Delta>>(&value)?) else { continue };
                let (run, _) = view.delta_run(place, delta)?;
                let put = run.times()?.into_iter().zip(spell_rows(&run)?.into_iter().map(Some));
                let removed = run.removed()?.into_iter().map(|time| (time, None));
                lines.extend(put.chain(removed).map(|(time, values)| (symbol, time, place, commit, values)));
            }
        }
        lines[start..].sort_by_key(|line| (line.1, line.2, line.3));
    }
    Table::default()
        .texts("library", lines.iter().map(|line| &line.0.0))
        .texts("symbol", lines.iter().map(|line| &line.0.1))
        .times("valid_time", lines.iter().map(|line| line.1))
        .times("as_of", lines.iter().map(|line| line.2.as_of))
        .numbers("version", lines.iter().map(|line| line.2.version))
        .numbers("commit", lines.iter().map(|line| line.3))
        .flags("removed", lines.iter().map(|line| line.4.is_none()))
        .optional_texts("values", lines.iter().map(|line| line.4.as_ref()))
        .finish()
}

pub(super) fn vintages(view: &View, symbols: &[Chosen]) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for symbol in symbols {
        for entry in view.vintages(symbol.2, Place::FIRST, Place::LAST) {
            lines.push((symbol, entry?));
        }
    }
    let table = Table::default()
        .texts("library", lines.iter().map(|line| &line.0.0))
        .texts("symbol", lines.iter().map(|line| &line.0.1))
        .numbers("commit", lines.iter().map(|line| line.1.commit))
        .optional_texts(
            "status",
            lines.iter().map(|line| line.1.status(NEWEST).map(|status| format!("{status:?}").to_lowercase())),
        )
        .numbers("rows_changed", lines.iter().map(|line| line.1.rows_changed))
        .numbers("rows_restated", lines.iter().map(|line| line.1.rows_restated));
    provenance_table(table, &lines.into_iter().map(|line| Some(line.1)).collect::<Vec<_>>(), None)?.finish()
}
