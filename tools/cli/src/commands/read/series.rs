//! Naming series: by a library and symbols, or by an instrument id.

use vintagedb::internals::{Asked, Scan, scan, scan_one};
use vintagedb::{At, Library, ReadOptions, Result, Store};

use crate::commands::access::Reader;

/// The library and the symbol that a name stands for, if it is an instrument id and no library's
/// name.
pub fn instrument(store: &Store, name: &str, at_commit: Option<&At>) -> Option<(String, String)> {
    if store.library_at(name, at_commit).is_ok() {
        return None;
    }
    let found = store.instrument(name, at_commit).ok()?;
    Some((found.library, found.symbol))
}

/// The symbols as the engine takes them, where naming none means all.
pub fn chosen_symbols(symbols: &[String]) -> Option<Vec<&str>> {
    if symbols.is_empty() {
        return None;
    }
    Some(symbols.iter().map(String::as_str).collect())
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
    /// Runs `read` on the series's library and symbol.
    pub fn with<T>(
        &self,
        options: &ReadOptions,
        read: impl FnOnce(&Library, &str, &ReadOptions) -> Result<T>,
    ) -> Result<T> {
        let at_commit = options.at_commit.as_ref();
        self.store.with(|store| {
            if let Some(symbol) = &self.symbol {
                return read(
                    &store.library_at(&self.library, at_commit)?,
                    symbol,
                    options,
                );
            }
            let is_library = store.library_at(&self.library, at_commit).is_ok();
            let reworded = |error| match is_library {
                true => not_found!(
                    "{:?} is a library; name one of its symbols too",
                    self.library
                ),
                false => error,
            };
            let found = store
                .instrument(&self.library, at_commit)
                .map_err(reworded)?;
            read(
                &store.library_at(&found.library, at_commit)?,
                &found.symbol,
                options,
            )
        })
    }
}

/// One series of a store, several, or all of a library.
#[derive(clap::Args)]
pub struct ManySeries {
    #[command(flatten)]
    store: Reader,
    /// The library to read from, or an instrument id
    library: String,
    /// One symbol; or several, or none for all, which adds a symbol column
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
}

impl ManySeries {
    /// Runs `write` on a scan of them.
    pub fn scan(
        &self,
        asked: Asked,
        options: &ReadOptions,
        write: impl FnOnce(&Scan) -> Result<()>,
    ) -> Result<()> {
        let at_commit = options.at_commit.as_ref();
        self.store.with(|store| {
            let found =
                (self.symbols.is_empty()).then(|| instrument(store, &self.library, at_commit));
            let (library, symbols) = match found.flatten() {
                Some((library, symbol)) => (library, vec![symbol]),
                None => (self.library.clone(), self.symbols.clone()),
            };
            let library = store.library_at(&library, at_commit)?;
            write(&match &symbols[..] {
                [symbol] => scan_one(&library, symbol, asked, options)?,
                _ if asked == Asked::FirstRelease => {
                    return Err(invalid!("--first-release reads one symbol; name it"));
                }
                _ => scan(
                    &library,
                    chosen_symbols(&symbols).as_deref(),
                    asked,
                    options,
                )?,
            })
        })
    }
}
