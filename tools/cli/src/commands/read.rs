//! The commands that read series.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use vintagedb::{Ahead, At, Library, PanelReadOptions, Period, ReadOptions, Result, Store, Value};

use super::access::Reader;
use crate::output::Output;

/// The period that a flag gives. One that states no zone is in `zone`, or else in UTC.
pub fn period(flag: &str, text: Option<&str>, zone: Option<&str>) -> Result<Option<Period>> {
    text.map(|text| Period::parse_in(text, zone.unwrap_or("UTC"))).transpose().map_err(|error| error.within(flag))
}

/// The moment to read at.
#[derive(Debug, clap::Args)]
pub struct Moment {
    /// Show what was known at this time; a date alone means its 00:00 [default: everything]
    #[arg(long, value_name = "T")]
    as_of: Option<String>,
    /// Read the store as it was after this commit or pin
    #[arg(long, value_name = "N|PIN")]
    at_commit: Option<String>,
}

impl Moment {
    /// An as_of that states no zone is in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<ReadOptions> {
        let mut options = ReadOptions::new();
        options.as_of = period("--as-of", self.as_of.as_deref(), zone)?.map(Period::as_of);
        options.at_commit = self.at_commit.as_deref().map(At::from);
        Ok(options)
    }

    /// The options for a panel, whose bounds are labels of its own axis.
    pub fn panel_options(&self, from: Option<&str>, to: Option<&str>, zone: Option<&str>) -> Result<PanelReadOptions> {
        let (mut options, known) = (PanelReadOptions::new(), self.options(zone)?);
        options.tz = zone.map(Into::into);
        (options.as_of, options.at_commit) = (known.as_of, known.at_commit);
        (options.start, options.end) = (from.map(Value::from), to.map(Value::from));
        Ok(options)
    }
}

/// The part of a series to read.
#[derive(Debug, clap::Args)]
pub struct Part {
    #[command(flatten)]
    moment: Moment,
    /// The first valid_time
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    from: Option<String>,
    /// The last valid_time; a date alone includes that whole day
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    to: Option<String>,
    /// The columns to show [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Answer as if no reconstructed vintage were stored
    #[arg(long)]
    exclude_reconstructed: bool,
}

impl Part {
    /// Times that state no zone are in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<ReadOptions> {
        let mut options = self.moment.options(zone)?.exclude_reconstructed(self.exclude_reconstructed);
        options.start = period("--from", self.from.as_deref(), zone)?.map(Period::start);
        options.end = period("--to", self.to.as_deref(), zone)?.map(Period::end);
        options.columns = self.columns.clone();
        Ok(options)
    }
}

/// The part of a series to read, for the reads that can look ahead.
#[derive(Debug, clap::Args)]
pub struct PartAhead {
    #[command(flatten)]
    part: Part,
    /// Take each row as known this long before its valid_time: "24h", or "12:00 Europe/Berlin the day before"
    #[arg(long, value_name = "WHEN")]
    ahead: Option<Ahead>,
}

impl PartAhead {
    /// Times that state no zone are in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<ReadOptions> {
        let mut options = self.part.options(zone)?;
        options.ahead = self.ahead.clone();
        Ok(options)
    }

    pub fn at_commit(&self) -> Option<At> {
        self.part.moment.at_commit.as_deref().map(At::from)
    }

    /// The same flags, given for a panel.
    pub fn panel_options(&self) -> Result<PanelReadOptions> {
        let Part { moment, from, to, columns, exclude_reconstructed } = &self.part;
        if self.ahead.is_some() || *exclude_reconstructed {
            return Err(invalid!("--ahead and --exclude-reconstructed are for series; leave them out"));
        }
        let mut options = moment.panel_options(from.as_deref(), to.as_deref(), None)?;
        options.variables = columns.clone();
        Ok(options)
    }
}

/// For the reads whose provenance is optional.
#[derive(Debug, clap::Args)]
pub struct Origins {
    /// Add the columns that say where and when each row came from
    #[arg(long)]
    pub provenance: bool,
}

/// The library and the symbol of an instrument id.
pub fn resolved(store: &Store, id: &str, at_commit: Option<&At>) -> Result<(String, String)> {
    store.instrument(id, at_commit).map(|found| (found.library, found.symbol))
}

/// The library and the symbol that a name stands for, if it is an instrument id and no library's name.
pub fn instrument(store: &Store, name: &str, at_commit: Option<&At>) -> Option<(String, String)> {
    store.library_at(name, at_commit).err().and_then(|_| resolved(store, name, at_commit).ok())
}

/// One series of a store.
#[derive(clap::Args)]
pub struct Series {
    #[command(flatten)]
    store: Reader,
    /// The symbol's library, or an instrument id
    library: String,
    /// The symbol, unless an instrument id is given
    symbol: Option<String>,
}

impl Series {
    pub fn with<T>(
        &self,
        options: &ReadOptions,
        read: impl FnOnce(&Library, &str, &ReadOptions) -> Result<T>,
    ) -> Result<T> {
        self.store.with(|store| {
            let (library, symbol) = self.symbol.clone().map_or_else(
                || resolved(store, &self.library, options.at_commit.as_ref()),
                |symbol| Ok((self.library.clone(), symbol)),
            )?;
            read(&store.library_at(&library, options.at_commit.as_ref())?, &symbol, options)
        })
    }
}

/// Show series as they were known
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb read s.vdb macro GDP --as-of 2019-01-01 --from 2018-01-01")]
pub struct Read {
    #[command(flatten)]
    store: Reader,
    /// The library to read from, or an instrument id
    library: String,
    /// One symbol; or several, or none for all, which adds a symbol column
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
    /// Show each row as it was first published; for one symbol
    #[arg(long)]
    first_release: bool,
    #[command(flatten)]
    part: PartAhead,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    output: Output,
}

impl Read {
    pub fn run(self) -> Result<()> {
        let options = self.part.options(None)?.provenance(self.origins.provenance);
        self.output.write(&self.store.with(|store| {
            let routed =
                instrument(store, &self.library, options.at_commit.as_ref()).filter(|_| self.symbols.is_empty());
            let (library, symbols) =
                routed.map_or((self.library, self.symbols), |(library, symbol)| (library, vec![symbol]));
            let library = store.library_at(&library, options.at_commit.as_ref())?;
            let symbols: Vec<&str> = symbols.iter().map(String::as_str).collect();
            match symbols[..] {
                [symbol] if self.first_release => library.first_release(symbol, &options),
                _ if self.first_release => Err(invalid!("--first-release reads one symbol; name it")),
                [] => library.read_many(None, &options),
                [symbol] => library.read_as_of(symbol, &options),
                _ => library.read_many(Some(&symbols), &options),
            }
        })?)
    }
}

/// List the libraries and panels of a store, or the symbols of a library
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb ls s.vdb macro")]
pub struct Ls {
    #[command(flatten)]
    store: Reader,
    /// The library whose symbols to list
    library: Option<String>,
    #[command(flatten)]
    output: Output,
}

fn contents(store: &Store) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for library in store.libraries()? {
        lines.push((
            library.name().to_owned(),
            "library",
            Some(library.mode().to_string()),
            library.symbols()?.len(),
            None,
        ));
    }
    for panel in store.panels()? {
        let outline = panel.info(&PanelReadOptions::new())?.outline;
        lines.push((
            panel.name().into(),
            "panel",
            None,
            outline.symbol.labels.len(),
            Some(outline.time.labels.len() as u64),
        ));
    }
    Ok(RecordBatch::try_from_iter([
        ("name", Arc::new(StringArray::from_iter_values(lines.iter().map(|line| &line.0))) as ArrayRef),
        ("kind", Arc::new(StringArray::from_iter_values(lines.iter().map(|line| line.1)))),
        ("mode", Arc::new(lines.iter().map(|line| line.2.as_ref()).collect::<StringArray>())),
        ("symbols", Arc::new(UInt64Array::from_iter_values(lines.iter().map(|line| line.3 as u64)))),
        ("times", Arc::new(lines.iter().map(|line| line.4).collect::<UInt64Array>())),
    ])?)
}

impl Ls {
    pub fn run(self) -> Result<()> {
        self.output.write(&self.store.with(|store| {
            self.library.as_ref().map_or_else(|| contents(store), |name| store.library(name)?.describe())
        })?)
    }
}

/// List the vintages of a symbol
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb vintages s.vdb macro GDP")]
pub struct Vintages {
    #[command(flatten)]
    series: Series,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    output: Output,
}

impl Vintages {
    pub fn run(self) -> Result<()> {
        self.output.write(&self.series.with(&self.moment.options(None)?, Library::vintages)?)
    }
}
