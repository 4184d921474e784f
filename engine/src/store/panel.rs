//! The handle on a panel.

use arrow_array::RecordBatch;

use super::{Batches, PanelWriter, Scan, Store};
use crate::Result;
use crate::panel::{
    self, Dataset, Grouping, Method, PanelInfo, PanelOptions, PanelReadOptions, Query, Value,
    Variable,
};

/// Variables on a time axis, a symbol axis and any further axes. The panel need not exist yet.
///
/// Each operation is one commit, whose number it returns, or `None` where nothing changes. One that
/// is refused changes nothing. [`crate::Transaction::panel`] joins operations with other changes.
#[derive(Debug, Clone)]
pub struct Panel {
    pub(super) store: Store,
    name: String,
}

impl Panel {
    pub(super) fn new(store: Store, name: &str) -> Self {
        Self {
            store,
            name: name.into(),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn change(
        &self,
        operation: impl Fn(&mut PanelWriter) -> Result<Option<u64>>,
    ) -> Result<Option<u64>> {
        let (_, commit) = self
            .store
            .with_transaction(|transaction| operation(&mut transaction.panel(&self.name)))?;
        Ok(commit)
    }

    /// Replaces the panel, with the symbols in the given order.
    pub fn write(&self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.write(dataset, options))
    }

    /// Replaces the panel, with the symbols sorted.
    pub fn create(&self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.create(dataset, options))
    }

    /// Creates the panel, or adds later times. The window has the panel's other labels, in its
    /// order, and its variables. One that the panel holds, cell for cell, changes nothing.
    pub fn append(&self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.change(|panel| panel.append(window, options))
    }

    /// As `append`, but aligns the window by label, adds its new symbols at the end, sorted, and
    /// adds its new variables, axes and labels of further axes.
    pub fn widen_and_append(
        &self,
        window: &Dataset,
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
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
    pub fn extend_symbol_axis(
        &self,
        symbols: &[Value],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.change(|panel| panel.extend_symbol_axis(symbols, options))
    }

    /// The same for any axis but time, by its name.
    pub fn extend_axis(
        &self,
        axis: &str,
        labels: &[Value],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.change(|panel| panel.extend_axis(axis, labels, options))
    }

    /// Moves to exactly these symbols, which include all that are held. Each keeps its history.
    pub fn widen_symbol_axis(
        &self,
        symbols: &[Value],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.change(|panel| panel.widen_symbol_axis(symbols, options))
    }

    /// Adds variables that read as their fill over all history, and skips those held. Of their
    /// values only the type counts. One on both axes that names no further ones lies on them all.
    pub fn widen_data_vars(
        &self,
        variables: &[Variable],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.change(|panel| panel.widen_data_vars(variables, options))
    }

    /// Drops the labels after `last` from the axis of this name, or from the time axis.
    pub fn shorten_axis(
        &self,
        last: &Value,
        axis: Option<&str>,
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.change(|panel| panel.shorten_axis(last, axis, options))
    }

    /// Asks one question of one view.
    fn query<T>(&self, options: &PanelReadOptions, ask: impl Fn(Query) -> Result<T>) -> Result<T> {
        self.store
            .read(|view| ask(view.query_panel(&self.name, options)?))
    }

    /// Whether the panel exists.
    pub fn exists(&self) -> Result<bool> {
        let entry = self.store.read(|view| {
            view.panels()
                .find_known_panel(&self.name, view.vantage(None)?)
        })?;
        Ok(entry.is_some())
    }

    /// Reads the chosen cells, from just the tiles that hold them. [`Dataset::to_long`] makes a
    /// long frame of them.
    pub fn read(&self, options: &PanelReadOptions) -> Result<Dataset> {
        self.query(options, |query| query.read())
    }

    /// All that `read` would give but the cells.
    pub fn info(&self, options: &PanelReadOptions) -> Result<PanelInfo> {
        self.query(options, |query| query.info())
    }

    /// The long frame in batches, for a result that need not fit in memory.
    pub fn batches(&self, options: &PanelReadOptions) -> Result<Batches> {
        self.scan(options)?.batches()
    }

    pub(crate) fn scan(&self, options: &PanelReadOptions) -> Result<Scan> {
        let scan = self.query(options, panel::Scan::new)?;
        Ok(Scan::of_panel(&self.store, scan))
    }

    /// The first rows of the long frame.
    pub fn head(&self, rows: usize, options: &PanelReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.head(rows))
    }

    /// Groups the time labels, and reduces each variable on the time axis by its method. The others
    /// pass through.
    pub fn resample(
        &self,
        grouping: &Grouping,
        how: &[(&str, Method)],
        options: &PanelReadOptions,
    ) -> Result<Dataset> {
        self.query(options, |query| query.resample(grouping, how))
    }
}
