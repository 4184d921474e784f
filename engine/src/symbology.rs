//! The symbology: instrument ids that stand for a library and a symbol, and curves made of them.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use bincode::{Decode, Encode};
use serde::Deserialize;
use vintagedb_format::key::Key;
use vintagedb_format::log::Record;

use crate::catalog::check_name;
use crate::error::some_of;
use crate::index::Table;
use crate::series::read::Selection;
use crate::view::View;
use crate::{At, ErrorKind, ReadOptions, Result, Store};

const MOST_BYTES: usize = 16 << 20;

#[derive(Deserialize, Encode, Decode)]
#[serde(deny_unknown_fields)]
struct Entry {
    library: String,
    symbol: String,
}

#[derive(Deserialize, Encode, Decode)]
#[serde(deny_unknown_fields)]
struct Rule {
    prefix: String,
    library: String,
    #[serde(default)]
    lowercase: bool,
}

#[derive(Default, Deserialize, Encode, Decode)]
#[serde(default, deny_unknown_fields)]
struct Symbology {
    instruments: BTreeMap<String, Entry>,
    rules: Vec<Rule>,
    curves: BTreeMap<String, Vec<String>>,
}

impl Symbology {
    fn parse(toml: &str) -> Result<Self> {
        if toml.len() > MOST_BYTES {
            return Err(invalid!("a symbology is limited to {MOST_BYTES} bytes; use prefix rules for large families"));
        }
        let symbology: Self = toml::from_str(toml).map_err(|error| {
            let line =
                error.span().map_or(1, |span| 1 + toml.bytes().take(span.start).filter(|byte| *byte == b'\n').count());
            invalid!("line {line} of the symbology: {}", error.message())
        })?;
        for (id, Entry { library, symbol }) in &symbology.instruments {
            check_name("library", library)
                .and(check_name("symbol", symbol))
                .map_err(|error| error.within(format_args!("instrument {id:?}")))?;
        }
        let mut prefixes = std::collections::HashSet::new();
        for Rule { prefix, library, .. } in &symbology.rules {
            check_name("library", library)?;
            prefixes
                .insert(prefix)
                .then_some(())
                .ok_or_else(|| invalid!("two rules have the prefix {prefix:?}; keep one"))?;
        }
        for (name, contracts) in &symbology.curves {
            if let Some(unknown) = contracts.iter().find(|id| symbology.resolve(id).is_none()) {
                return Err(invalid!("curve {name:?} lists {unknown:?}, which no instrument or rule covers; add one"));
            }
        }
        Ok(symbology)
    }

    /// An exact id beats a rule, and a longer prefix a shorter.
    fn resolve(&self, id: &str) -> Option<(String, String)> {
        if let Some(Entry { library, symbol }) = self.instruments.get(id) {
            return Some((library.clone(), symbol.clone()));
        }
        let tails = self
            .rules
            .iter()
            .filter_map(|rule| Some((rule, id.strip_prefix(&rule.prefix).filter(|tail| !tail.is_empty())?)));
        let (rule, tail) = tails.min_by_key(|(_, tail)| tail.len())?;
        Some((rule.library.clone(), if rule.lowercase { tail.to_lowercase() } else { tail.into() }))
    }
}

impl View {
    fn symbology(&self, at: u64) -> Result<Symbology> {
        Ok(self.index.get_at(Table::Catalog, Key::new(b'r'), at)?.unwrap_or_default())
    }

    fn symbology_text(&self) -> Result<Option<String>> {
        self.index.get(Table::Catalog, &Key::new(b'm'))
    }

    pub fn resolve_instrument(&self, id: &str, at: u64) -> Result<Option<(String, String)>> {
        Ok(self.symbology(at)?.resolve(id))
    }

    pub fn apply_symbology(&mut self, toml: &str) -> Result<()> {
        self.index.put_from(Table::Catalog, Key::new(b'r'), self.next_commit(), &Symbology::parse(toml)?);
        self.index.put(Table::Catalog, Key::new(b'm'), &toml);
        Ok(())
    }
}

/// The series that an instrument id stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instrument {
    /// The name of its library.
    pub library: String,
    /// Its symbol there.
    pub symbol: String,
}

impl Store {
    /// Replaces the symbology with this TOML text. Returns the commit, or `None` where it is unchanged.
    ///
    /// ```toml
    /// [instruments]
    /// "FRED.WTI.SPOT" = { library = "prices", symbol = "wti" }
    ///
    /// [[rules]]
    /// prefix = "CME.CL."
    /// library = "futures"
    /// lowercase = true
    ///
    /// [curves]
    /// crude = ["FRED.WTI.SPOT", "CME.CL.F27", "CME.CL.G27"]
    /// ```
    pub fn load_symbology(&self, toml: &str) -> Result<Option<u64>> {
        Symbology::parse(toml)?;
        let load = |transaction: &mut crate::Transaction| match transaction.view.symbology_text()? {
            Some(held) if held == toml => Ok(()),
            _ => transaction.record(Record::Symbology { toml: toml.into() }),
        };
        Ok(self.with_transaction(|transaction| transaction.step(load))?.1)
    }

    /// The symbology, as it was loaded.
    pub fn symbology(&self) -> Result<Option<String>> {
        self.shared.read(View::symbology_text)
    }

    /// The library and the symbol that an instrument id stands for, now or at a commit.
    pub fn instrument(&self, id: &str, at_commit: Option<&At>) -> Result<Instrument> {
        let resolved = self.shared.read(|view| view.resolve_instrument(id, view.resolve(at_commit)?))?;
        resolved.map(|(library, symbol)| Instrument { library, symbol }).ok_or_else(|| {
            not_found!("the symbology has no instrument or rule for {id:?}; add one, or name a library and a symbol")
        })
    }

    /// Every contract of a curve from one snapshot, in contract order, with a `symbol` column. Contracts
    /// that were not yet known are left out.
    pub fn read_curve(&self, commodity: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.shared.read(|view| {
            let selection = Selection::new(view, options)?;
            let (symbology, mut series) = (view.symbology(selection.at)?, Vec::new());
            let curves = || some_of(symbology.curves.keys().map(|name| format!("{name:?}")));
            let contracts = symbology
                .curves
                .get(commodity)
                .ok_or_else(|| not_found!("the symbology has no curve {commodity:?}; its curves are: {}", curves()))?;
            for (library, symbol) in contracts.iter().filter_map(|id| symbology.resolve(id)) {
                view.check_kept(
                    || vintagedb_format::log::Target::Symbol { library: library.clone(), symbol: symbol.clone() },
                    selection.at,
                )?;
                match view
                    .library(&library, selection.at)
                    .and_then(|library| view.series(&library, Some(&[&symbol]), &selection))
                {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    found => series.extend(found?),
                }
            }
            view.read_series(&series, &selection, options, true)
        })
    }
}
