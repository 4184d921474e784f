//! `vintagedb metadata`.

use std::io::Write;

use vintagedb::internals::parse_metadata;
use vintagedb::{At, Attributes, MetadataOptions, ReadOptions, Result, Store, Time};

use super::access::Writer;
use crate::console::{say, unless_closed};

/// Show or change the metadata of a library, a symbol or a table
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  vintagedb metadata s.vdb generation NL --set '{"unit": "MW"}' --always
  vintagedb metadata s.vdb generation NL --as-of 2024-05-01"#)]
pub struct Metadata {
    #[command(flatten)]
    store: Writer,
    /// The library or the table
    library: String,
    /// The symbol. Without it, the metadata is the library's own
    symbol: Option<String>,
    /// Add or replace the keys of this JSON object; null removes one
    #[arg(long, value_name = "JSON", value_parser = parse_metadata)]
    set: Option<Attributes>,
    /// When the change became known [default: now], or the time to show [default: everything]
    #[arg(long, value_name = "T")]
    as_of: Option<Time>,
    /// Make the change known at every as_of, for what never changes
    #[arg(long, requires = "set", conflicts_with = "as_of")]
    always: bool,
    /// Accept an as_of more than a day ahead of the clock
    #[arg(long, requires = "set")]
    allow_future: bool,
    /// Show it as it was after this commit or pin
    #[arg(long, value_name = "N|PIN", conflicts_with = "set")]
    at_commit: Option<String>,
}

impl Metadata {
    pub fn run(self) -> Result<()> {
        let Some(values) = &self.set else {
            return self.show();
        };
        match self.store.with(|store| self.change(store, values))? {
            Some(commit) => say(format_args!("commit {commit}: changed the metadata")),
            None => say("nothing to commit: the metadata is unchanged"),
        }
        Ok(())
    }

    fn show(&self) -> Result<()> {
        let mut options = ReadOptions::new();
        options.as_of = self.as_of;
        options.at_commit = self.at_commit.as_deref().map(At::from);
        let read =
            |store: &Store| read_metadata(store, &self.library, self.symbol.as_deref(), &options);
        let json = serde_json::Value::from(self.store.reader().with(read)?);
        unless_closed(writeln!(std::io::stdout(), "{json:#}"))
    }

    fn change(&self, store: &Store, values: &Attributes) -> Result<Option<u64>> {
        let mut options = MetadataOptions::new()
            .always(self.always)
            .allow_future(self.allow_future);
        options.as_of = self.as_of;
        let table = store.table(&self.library);
        match self.symbol.as_deref() {
            None if table.key().is_ok() => table.set_metadata(values, &options),
            symbol => store
                .library(&self.library)?
                .set_metadata(symbol, values, &options),
        }
    }
}

/// The metadata of a symbol, or with `None` of the library or the table of this name.
fn read_metadata(
    store: &Store,
    name: &str,
    symbol: Option<&str>,
    options: &ReadOptions,
) -> Result<Attributes> {
    match store.library_at(name, options.at_commit.as_ref()) {
        Err(error) if symbol.is_none() => store.table(name).metadata(options).map_err(|_| error),
        library => library?.metadata(symbol, options),
    }
}
