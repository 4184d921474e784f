//! `extract`: a new store with a part of what a snapshot shows, and its history.
//!
//! It is written from reads of the snapshot, so its cost follows what is extracted, and its files
//! hold nothing that the snapshot hides.

mod panels;
mod series;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::rewrite::NewStore;
use crate::schema::Vantage;
use crate::store::View;
use crate::{Result, Snapshot};

options! {
    /// What [`Snapshot::extract`] takes. Where nothing is named, it takes everything.
    ExtractOptions {
        /// Libraries, with all their symbols.
        libraries: List<String>,
        /// By library, some of its symbols.
        symbols: List<(String, Vec<String>)>,
        /// Tables.
        tables: List<String>,
        /// Panels.
        panels: List<String>,
    }
}

/// What [`Snapshot::extract`] wrote.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extraction {
    /// Symbols, in all libraries together.
    pub symbols: u64,
    /// Tables.
    pub tables: u64,
    /// Panels.
    pub panels: u64,
}

/// What is to be extracted. Each is known to exist.
#[derive(Default)]
struct Contents {
    /// By library.
    symbols: BTreeMap<String, BTreeSet<String>>,
    tables: BTreeSet<String>,
    panels: BTreeSet<String>,
}

impl Snapshot {
    /// Writes a new store with some or all of what the snapshot shows. At each as_of up to its own,
    /// that store reads as the snapshot does.
    ///
    /// It has its own commits and version numbers, and no pins and no symbology.
    pub fn extract(
        &self,
        destination: impl AsRef<Path>,
        options: &ExtractOptions,
    ) -> Result<Extraction> {
        let open = &self.store.open;
        self.store.read(|view| {
            let vantage = view.vantage(None)?;
            let contents = Contents::find(view, vantage, options)?;
            let new = NewStore::beside(destination.as_ref(), &view.state().files, &open.options)?;
            for (library, symbols) in &contents.symbols {
                new.commit_now(|draft| series::copy_library(view, draft, library, symbols))?;
            }
            for table in &contents.tables {
                new.commit_now(|draft| series::copy_table(view, draft, table))?;
            }
            for panel in &contents.panels {
                panels::copy(view, vantage, &new, panel)?;
            }
            new.finish(destination.as_ref())?;
            Ok(Extraction {
                symbols: contents.symbols.values().map(|it| it.len() as u64).sum(),
                tables: contents.tables.len() as u64,
                panels: contents.panels.len() as u64,
            })
        })
    }
}

impl Contents {
    fn find(view: &View, vantage: Vantage, options: &ExtractOptions) -> Result<Self> {
        let series = view.series();
        let mut options = options.clone();
        let named = [&options.libraries, &options.tables, &options.panels];
        if options.symbols.is_none() && named.iter().all(|names| names.is_none()) {
            let libraries = series.known_libraries(vantage)?.into_iter();
            let tables = series.known_tables(vantage)?.into_iter();
            options = options
                .libraries(libraries.map(|it| it.name))
                .tables(tables.map(|it| it.name))
                .panels(view.panels().known_panels(vantage)?);
        }
        let mut contents = Self::default();
        for name in options.libraries.unwrap_or_default() {
            let library = series.known_library(&name, vantage)?;
            let symbols = series.known_symbols(&library, vantage)?;
            let symbols = symbols.map(|found| Ok(found?.0)).collect::<Result<_>>()?;
            contents.symbols.insert(name, symbols);
        }
        for (name, symbols) in options.symbols.unwrap_or_default() {
            let library = series.known_library(&name, vantage)?;
            for symbol in &symbols {
                if series
                    .find_known_symbol(&library, symbol, vantage)?
                    .is_none()
                {
                    return Err(series.why_no_symbol(&library, symbol, vantage)?);
                }
            }
            contents.symbols.entry(name).or_default().extend(symbols);
        }
        for name in options.tables.unwrap_or_default() {
            series.known_table(&name, vantage)?;
            contents.tables.insert(name);
        }
        for name in options.panels.unwrap_or_default() {
            view.panels().known_panel(&name, vantage)?;
            contents.panels.insert(name);
        }
        Ok(contents)
    }
}
