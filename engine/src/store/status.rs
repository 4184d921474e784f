//! The morning check: how fresh each symbol, table and panel is.

use std::time::Duration;

use arrow_array::RecordBatch;

use super::{Store, View};
use crate::activity::Latest;
use crate::columns::BatchBuilder;
use crate::schema::{LibraryEntry, NEWEST, Symbol};
use crate::series::MetadataHistory;
use crate::time::nanos_of;
use crate::{Result, Time, interrupt, machine};

/// Finding a symbol's last row is about as much work as handling this many values.
const SYMBOL_WORK: usize = 2048;

/// What a row of the status or of the changes is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    /// The name of its library, or its own.
    library: String,
    symbol: Option<String>,
    kind: &'static str,
}

impl Subject {
    pub fn in_library(library: &LibraryEntry, symbol: String) -> Self {
        Self {
            library: library.name.clone(),
            symbol: (!library.is_table).then_some(symbol),
            kind: if library.is_table { "table" } else { "series" },
        }
    }

    pub fn panel(name: String) -> Self {
        Self {
            library: name,
            symbol: None,
            kind: "panel",
        }
    }

    /// A table with these first, then the columns that `add` gives it, and then `kind`.
    pub fn table<'a>(
        subjects: impl Iterator<Item = &'a Self> + Clone,
        add: impl FnOnce(BatchBuilder) -> BatchBuilder,
    ) -> Result<RecordBatch> {
        let named = BatchBuilder::default()
            .texts("library", subjects.clone().map(|it| &it.library))
            .optional_texts("symbol", subjects.clone().map(|it| it.symbol.as_ref()));
        add(named)
            .texts("kind", subjects.map(|it| it.kind))
            .finish()
    }
}

struct Row {
    subject: Subject,
    latest: Latest,
    is_stale: bool,
}

fn is_overdue(latest: &Latest, stale_after: Option<Duration>, now: Time) -> bool {
    let due = |(fetched_at, after): (i64, _)| fetched_at.saturating_add_unsigned(nanos_of(after));
    let due = latest.fetched_at.zip(stale_after).map(due);
    due.is_some_and(|due| due < now.nanos())
}

impl Store {
    /// A row for each symbol, table and panel, by name: `library`, `symbol`, `last_valid_time`, the
    /// `last_as_of` of its newest vintage, `last_fetched_at`, `stale`, and its `kind`.
    ///
    /// It is stale once that fetch is older than its [`stale_after`](crate::Settings::stale_after),
    /// unless it is a symbol with `"retired": true` in its metadata. A table or a panel has its
    /// name as `library`, and no `symbol`.
    pub fn status(&self) -> Result<RecordBatch> {
        self.read(|view| self.status_in(view))
    }

    pub(crate) fn status_in(&self, view: &View) -> Result<RecordBatch> {
        let now = (self.open.options.clock)();
        let mut rows = of_panels(view, now)?;
        for library in view.catalog().libraries(NEWEST)? {
            rows.extend(of_library(view, &library, now)?);
        }
        rows.sort_by(|row, other| row.subject.cmp(&other.subject));
        Subject::table(rows.iter().map(|row| &row.subject), |batch| {
            batch
                .times(
                    "last_valid_time",
                    rows.iter().map(|it| it.latest.valid_time),
                )
                .times("last_as_of", rows.iter().map(|it| it.latest.as_of))
                .times(
                    "last_fetched_at",
                    rows.iter().map(|it| it.latest.fetched_at),
                )
                .flags("stale", rows.iter().map(|row| row.is_stale))
        })
    }
}

fn of_library(view: &View, library: &LibraryEntry, now: Time) -> Result<Vec<Row>> {
    interrupt::check()?;
    let stale_after = view.catalog().settings(library.id.0, NEWEST)?.stale_after;
    let symbols = view.series().symbols(library, NEWEST)?;
    let work = symbols.len() * SYMBOL_WORK;
    machine::map(symbols, work, |(name, symbol)| {
        let mut latest = view.series().latest(&symbol, library.mode)?;
        latest.valid_time.take_if(|_| library.is_table);
        Ok(Row {
            subject: Subject::in_library(library, name),
            is_stale: is_overdue(&latest, stale_after, now) && !is_retired(view, &symbol)?,
            latest,
        })
    })
}

fn is_retired(view: &View, symbol: &Symbol) -> Result<bool> {
    let metadata = MetadataHistory::read(view.series(), symbol.id.0, NEWEST)?.as_of(None);
    Ok(metadata.get("retired").is_some_and(|value| *value == true))
}

fn of_panels(view: &View, now: Time) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (name, entry) in view.catalog().panels(NEWEST)? {
        let stale_after = view.catalog().settings(entry.id.0, NEWEST)?.stale_after;
        let latest = view.panels().latest(entry)?;
        rows.push(Row {
            subject: Subject::panel(name),
            is_stale: is_overdue(&latest, stale_after, now),
            latest,
        });
    }
    Ok(rows)
}
