//! The list of a store's commits.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use vintagedb_format::log::{Mode, Record, Target};

use super::{Since, Store, View};
use crate::columns::BatchBuilder;
use crate::series::Unpacker;
use crate::{Result, interrupt};

/// What one commit did.
#[derive(Default)]
struct Summary {
    commit: u64,
    committed_at: i64,
    reverted_by: Option<u64>,
    actions: BTreeSet<String>,
    libraries: BTreeSet<String>,
    tables: BTreeSet<String>,
    panels: BTreeSet<String>,
    symbols: u64,
}

/// A summary while the commit's records are read.
struct Summariser<'a> {
    view: &'a View,
    summary: Summary,
    symbols: BTreeSet<(String, String)>,
}

impl Store {
    /// A row for each commit, or for each since some state: `commit`, `committed_at`, its
    /// `actions`, the `libraries`, `tables` and `panels` that it touched, how many `symbols`, and
    /// the commit that it was `reverted_by`.
    ///
    /// It reads the log of those commits.
    pub fn commits(&self, since: Option<&Since>) -> Result<RecordBatch> {
        let rows = self.read(|view| {
            let now = (self.open.options.clock)();
            let first = since.map_or(Ok(0), |since| since.commit(view, now))? + 1;
            let unpacker = &mut Unpacker::without_rows(view.state());
            let each = (first..=view.commit()).map(|commit| Summariser::of(view, unpacker, commit));
            each.collect::<Result<Vec<Summary>>>()
        })?;
        let listed = |names: fn(&Summary) -> &BTreeSet<String>| {
            let list = move |row| Vec::from_iter(names(row).iter().map(String::as_str)).join(", ");
            rows.iter().map(list)
        };
        BatchBuilder::default()
            .numbers("commit", rows.iter().map(|row| row.commit))
            .times("committed_at", rows.iter().map(|row| row.committed_at))
            .texts("actions", listed(|row| &row.actions))
            .texts("libraries", listed(|row| &row.libraries))
            .texts("tables", listed(|row| &row.tables))
            .texts("panels", listed(|row| &row.panels))
            .numbers("symbols", rows.iter().map(|row| row.symbols))
            .numbers("reverted_by", rows.iter().map(|row| row.reverted_by))
            .finish()
    }
}

impl<'a> Summariser<'a> {
    fn of(view: &'a View, unpacker: &mut Unpacker, commit: u64) -> Result<Summary> {
        interrupt::progress(commit as usize, view.commit() as usize)?;
        let entry = view.catalog().commit_entry(commit)?;
        let mut tally = Self {
            view,
            summary: Summary {
                commit,
                committed_at: entry.committed_at,
                reverted_by: entry.reverted_by,
                ..Summary::default()
            },
            symbols: BTreeSet::new(),
        };
        unpacker.for_each_record(commit, |record| tally.add(record))?;
        tally.summary.symbols = tally.symbols.len() as u64;
        Ok(tally.summary)
    }

    fn add(&mut self, record: Record) -> Result<()> {
        let action = match record {
            Record::Library { name, mode } | Record::KeyedLibrary { name, mode, .. } => {
                self.touch(name, mode == Mode::Table, None);
                "create".into()
            }
            Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
                let is_table = vintage.mode == Mode::Table;
                self.touch(vintage.library, is_table, Some(vintage.symbol));
                "write".into()
            }
            Record::Bundle(bundle) => {
                for symbol in bundle.symbols {
                    self.touch(bundle.library.clone(), false, Some(symbol.name));
                }
                "write".into()
            }
            Record::Fetch { library, .. } => {
                self.touch(library, false, None);
                "write".into()
            }
            Record::Panel(change) => {
                self.summary.panels.insert(change.name);
                change.operation
            }
            Record::Metadata(change) => {
                self.touch_named(change.library, change.symbol)?;
                "metadata".into()
            }
            Record::Drop(target) => self.touch_target(target).map(|()| "drop".into())?,
            Record::Rename { target, to } => {
                self.touch_target(target)?;
                format!("rename to {to}")
            }
            Record::Revert { commit } => format!("revert {commit}"),
            Record::Pin { name, commit } => match commit {
                Some(commit) => format!("pin {commit} as {name}"),
                None => format!("unpin {name}"),
            },
            Record::Symbology { .. } => "symbology".into(),
            Record::Discarded { target, .. } => {
                self.touch_target(target)?;
                "discarded".into()
            }
            Record::Settings { target, .. } => {
                self.touch_target(target)?;
                "configure".into()
            }
            // These are about how the log is stored.
            Record::Repacked(_) | Record::Rewritten { .. } => return Ok(()),
            // These go with another record.
            Record::Rows(_)
            | Record::Cells(_)
            | Record::Keys(_)
            | Record::Clears(_)
            | Record::VintageMetadata { .. } => return Ok(()),
        };
        self.summary.actions.insert(action);
        Ok(())
    }

    fn touch(&mut self, library: String, is_table: bool, symbol: Option<String>) {
        if is_table {
            self.summary.tables.insert(library);
            return;
        }
        self.symbols.extend(symbol.map(|it| (library.clone(), it)));
        self.summary.libraries.insert(library);
    }

    /// The same, where the record does not say whether the name is a table's.
    fn touch_named(&mut self, library: String, symbol: Option<String>) -> Result<()> {
        let before = self.summary.commit - 1;
        let held = self.view.catalog().find_library(&library, before)?;
        let is_table = self.summary.tables.contains(&library) || held.is_some_and(|it| it.is_table);
        self.touch(library, is_table, symbol);
        Ok(())
    }

    fn touch_target(&mut self, target: Target) -> Result<()> {
        match target {
            Target::Library(library) => self.touch_named(library, None),
            Target::Symbol { library, symbol } => self.touch_named(library, Some(symbol)),
            Target::Panel(panel) => {
                self.summary.panels.insert(panel);
                Ok(())
            }
        }
    }
}
