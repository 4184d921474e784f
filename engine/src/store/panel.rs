//! The handle on a panel.

use arrow_array::RecordBatch;

use super::clock;
use super::read::Choice;
use super::{Dataset, Grouping, Method, PanelOptions, PanelReadOptions, PanelWriter, Value, Variable};
use crate::series::frame::{SYMBOL, VALID_TIME};
use crate::view::{NEWEST, View};
use crate::{At, Library, ReadOptions, Result, Store, Time};

/// Variables on a time axis and a symbol axis. The panel need not exist yet.
///
/// Each operation is one commit, whose number it returns, or `None` where nothing changes. One that
/// is refused changes nothing. [`crate::Transaction::panel`] joins operations with other changes.
#[derive(Debug, Clone)]
pub struct Panel {
    store: Store,
    name: String,
}

/// A panel without its cells.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PanelInfo {
    /// Its labels and attributes. Each variable has an empty array of its type.
    pub outline: Dataset,
    /// Times and symbols in a chunk.
    pub grid: (u32, u32),
    /// The as_of of its last change.
    pub as_of: Time,
    /// The commit of its last change.
    pub commit: u64,
}

impl Store {
    /// The handle on a panel, which need not exist yet.
    pub fn panel(&self, name: &str) -> Panel {
        Panel { store: self.clone(), name: name.into() }
    }

    /// Every panel, by name.
    pub fn panels(&self) -> Result<Vec<Panel>> {
        panels_at(self, None)
    }
}

/// The panels that a store has, now or at a commit.
pub fn panels_at(store: &Store, at_commit: Option<&At>) -> Result<Vec<Panel>> {
    let panels = store.shared.read(|view| view.panels(view.resolve(at_commit)?))?;
    Ok(panels.iter().map(|(name, _)| store.panel(name)).collect())
}

impl Library {
    /// Replaces a panel with some symbols, or all with `None`, as they were known: a variable for each column.
    pub fn pivot(
        &self,
        panel: &str,
        symbols: Option<&[&str]>,
        read: &ReadOptions,
        write: &PanelOptions,
    ) -> Result<Option<u64>> {
        let mut dataset = Dataset::from_long(&self.read_many(symbols, read)?, VALID_TIME, SYMBOL)?;
        dataset.time.name = "timestamp".into();
        let axis = &mut dataset.time;
        if let Some(zone) = &write.tz {
            axis.labels = clock::in_zone(&axis.labels, &axis.name, zone)?;
        }
        if write.zoneless {
            axis.labels = clock::zoneless(&axis.labels, &axis.name)?;
            clock::check_rising(&axis.labels, &axis.name)?;
        }
        self.store.panel(panel).create(&dataset, &PanelOptions { tz: None, zoneless: false, ..write.clone() })
    }
}

impl Panel {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn change(&self, operation: impl Fn(&mut PanelWriter) -> Result<Option<u64>>) -> Result<Option<u64>> {
        Ok(self.store.with_transaction(|transaction| operation(&mut transaction.panel(&self.name)))?.1)
    }

    /// Replaces the panel, with the symbols in the given order.
    pub fn write(&self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.write(dataset, options))
    }

    /// Replaces the panel, with the symbols sorted.
    pub fn create(&self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.create(dataset, options))
    }

    /// Creates the panel, or adds later times. The window has the panel's symbols, in its order, and its variables.
    pub fn append(&self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.append(window, options))
    }

    /// As `append`, but aligns the window by label, adds its new symbols at the end, sorted, and adds its new variables.
    pub fn widen_and_append(&self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.widen_and_append(window, options))
    }

    /// Adds times before, between or after those held.
    pub fn insert(&self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.insert(window, options))
    }

    /// Overwrites cells at held labels, and leaves the rest.
    pub fn revise(&self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.revise(window, options))
    }

    /// Adds symbols at the end, in the given order, and skips those held.
    pub fn extend_symbol_axis(&self, symbols: &[Value], options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.extend_symbol_axis(symbols, options))
    }

    /// Moves to exactly these symbols, which include all that are held. Each keeps its history.
    pub fn widen_symbol_axis(&self, symbols: &[Value], options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.widen_symbol_axis(symbols, options))
    }

    /// Adds variables that read as their fill over all history, and skips those held. Of their values only the type counts.
    pub fn widen_data_vars(&self, variables: &[Variable], options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.widen_data_vars(variables, options))
    }

    /// Drops the labels after `last` from the axis of this name, or from the time axis.
    pub fn shorten_axis(&self, last: &Value, axis: Option<&str>, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.shorten_axis(last, axis, options))
    }

    fn choose<T>(&self, options: &PanelReadOptions, read: impl Fn(&View, Choice) -> Result<T>) -> Result<T> {
        self.store.shared.read(|view| read(view, Choice::new(view, &self.name, options)?))
    }

    /// Whether the panel exists.
    pub fn exists(&self) -> Result<bool> {
        self.store.shared.read(|view| Ok(view.find_panel(&self.name, NEWEST)?.is_some_and(|entry| entry.latest > 0)))
    }

    /// Reads the chosen cells, from just the tiles that hold them. [`Dataset::to_long`] makes a long frame of them.
    pub fn read(&self, options: &PanelReadOptions) -> Result<Dataset> {
        self.choose(options, |view, choice| choice.read(view))
    }

    /// All that `read` would give but the cells.
    pub fn info(&self, options: &PanelReadOptions) -> Result<PanelInfo> {
        self.choose(options, |view, choice| {
            let (moment, outline) =
                (&choice.moment, choice.dataset(|variable| view.read_array(&choice.moment, variable, &[], &[]))?);
            Ok(PanelInfo {
                outline,
                grid: moment.state.grid,
                as_of: Time::from_nanos(moment.as_of),
                commit: moment.commit,
            })
        })
    }

    /// The first rows of the long frame.
    pub fn head(&self, rows: usize, options: &PanelReadOptions) -> Result<RecordBatch> {
        self.choose(options, |view, mut choice| {
            choice.symbols.truncate(rows);
            choice.times.end =
                choice.times.end.min(choice.times.start.saturating_add(rows.div_ceil(choice.symbols.len().max(1))));
            let long = choice.read(view)?.to_long()?;
            Ok(long.slice(0, rows.min(long.num_rows())))
        })
    }

    /// Groups the time labels, and reduces each variable on the time axis by its method. The others pass through.
    pub fn resample(&self, grouping: &Grouping, how: &[(&str, Method)], options: &PanelReadOptions) -> Result<Dataset> {
        self.choose(options, |view, choice| choice.resample(view, grouping, how))
    }
}
