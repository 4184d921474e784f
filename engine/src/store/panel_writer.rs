//! Changing a panel as part of a transaction.

use super::Transaction;
use crate::Result;
use crate::panel::{Dataset, PanelOptions, Value, Variable, Writer};
use crate::schema::Recorder;

/// Changes one panel as part of a [`Transaction`]. [`super::Panel`] describes each operation.
pub struct PanelWriter<'a> {
    transaction: &'a mut Transaction,
    name: &'a str,
}

impl Transaction {
    /// The panel of this name, which need not exist yet.
    pub fn panel<'a>(&'a mut self, name: &'a str) -> PanelWriter<'a> {
        PanelWriter {
            transaction: self,
            name,
        }
    }
}

#[allow(missing_docs)]
impl PanelWriter<'_> {
    /// Runs one operation. Returns the commit's number, or `None` where nothing changes.
    fn run(
        &mut self,
        options: &PanelOptions,
        operation: impl Fn(Writer) -> Result<Option<u64>>,
    ) -> Result<Option<u64>> {
        let name = self.name;
        let changed = self.transaction.step_upgrading(|draft| {
            draft.check_format(options.format())?;
            operation(Writer::new(draft, name, options))
        });
        changed.map_err(|error| error.refusal_within(format_args!("panel {name:?}")))
    }

    pub fn write(&mut self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run(options, |writer| writer.write(dataset))
    }

    pub fn create(&mut self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run(options, |writer| writer.create(dataset))
    }

    pub fn append(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run(options, |writer| writer.append(window))
    }

    pub fn widen_and_append(
        &mut self,
        window: &Dataset,
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.run(options, |writer| writer.widen_and_append(window))
    }

    pub fn insert(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run(options, |writer| writer.insert(window))
    }

    pub fn revise(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run(options, |writer| writer.revise(window))
    }

    pub fn extend_symbol_axis(
        &mut self,
        symbols: &[Value],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.run(options, |writer| writer.extend_symbol_axis(symbols))
    }

    pub fn extend_axis(
        &mut self,
        axis: &str,
        labels: &[Value],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.run(options, |writer| writer.extend_axis(axis, labels))
    }

    pub fn widen_symbol_axis(
        &mut self,
        symbols: &[Value],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.run(options, |writer| writer.widen_symbol_axis(symbols))
    }

    pub fn widen_data_vars(
        &mut self,
        variables: &[Variable],
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.run(options, |writer| writer.widen_data_vars(variables))
    }

    pub fn shorten_axis(
        &mut self,
        last: &Value,
        axis: Option<&str>,
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        self.run(options, |writer| writer.shorten_axis(last, axis))
    }
}
