//! The symbology: instrument ids that stand for a library and a symbol, and curves made of them.

use std::collections::{BTreeMap, HashSet};

use bincode::{Decode, Encode};
use serde::Deserialize;
use vintagedb_format::log::Target;

use crate::names::check_name;
use crate::{Error, Result};

const MOST_BYTES: usize = 16 << 20;

/// The series that an instrument id stands for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Instrument {
    /// The name of its library.
    pub library: String,
    /// Its symbol there.
    pub symbol: String,
}

/// What one id stands for.
#[derive(Clone, Deserialize, Encode, Decode)]
#[serde(deny_unknown_fields)]
pub(crate) struct Listing {
    library: String,
    symbol: String,
}

impl From<Listing> for Instrument {
    fn from(Listing { library, symbol }: Listing) -> Self {
        Self { library, symbol }
    }
}

/// What all ids with one prefix stand for: the rest of the id is the symbol.
#[derive(Deserialize, Encode, Decode)]
#[serde(deny_unknown_fields)]
struct Rule {
    prefix: String,
    library: String,
    #[serde(default)]
    lowercase: bool,
}

impl Rule {
    fn resolve(&self, id: &str) -> Option<Listing> {
        let rest = id
            .strip_prefix(&self.prefix)
            .filter(|rest| !rest.is_empty())?;
        let symbol = if self.lowercase {
            rest.to_lowercase()
        } else {
            rest.into()
        };
        Some(Listing {
            library: self.library.clone(),
            symbol,
        })
    }
}

#[derive(Default, Deserialize, Encode, Decode)]
#[serde(transparent)]
pub(crate) struct Rules(Vec<Rule>);

impl Rules {
    /// A longer prefix beats a shorter.
    pub fn resolve(&self, id: &str) -> Option<Listing> {
        let fits = |rule: &&Rule| id.len() > rule.prefix.len() && id.starts_with(&rule.prefix);
        let fitting = self.0.iter().filter(fits);
        fitting.max_by_key(|rule| rule.prefix.len())?.resolve(id)
    }
}

/// A symbology as its text has it. The index holds each instrument and each curve by itself.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Symbology {
    pub(super) instruments: BTreeMap<String, Listing>,
    pub(super) rules: Rules,
    curves: BTreeMap<String, Vec<String>>,
}

fn syntax_error(toml: &str, error: &toml::de::Error) -> Error {
    let offset = error.span().map_or(0, |span| span.start);
    let line = 1 + toml
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count();
    invalid!("line {line} of the symbology: {}", error.message())
}

impl Symbology {
    pub fn parse(toml: &str) -> Result<Self> {
        if toml.len() > MOST_BYTES {
            return Err(invalid!(
                "a symbology is limited to {MOST_BYTES} bytes; use prefix rules for large families"
            ));
        }
        let symbology: Self = toml::from_str(toml).map_err(|error| syntax_error(toml, &error))?;
        symbology.check_instruments()?;
        symbology.check_rules()?;
        symbology.check_curves()?;
        Ok(symbology)
    }

    fn check_instruments(&self) -> Result<()> {
        for (id, Listing { library, symbol }) in &self.instruments {
            let checked = check_name("library", library).and(check_name("symbol", symbol));
            checked.map_err(|error| error.within(format_args!("instrument {id:?}")))?;
        }
        Ok(())
    }

    fn check_rules(&self) -> Result<()> {
        let mut prefixes = HashSet::new();
        for Rule {
            prefix, library, ..
        } in &self.rules.0
        {
            check_name("library", library)?;
            if !prefixes.insert(prefix) {
                return Err(invalid!("two rules have the prefix {prefix:?}; keep one"));
            }
        }
        Ok(())
    }

    fn check_curves(&self) -> Result<()> {
        for (name, contracts) in &self.curves {
            if let Some(unknown) = contracts.iter().find(|id| self.resolve(id).is_none()) {
                return Err(invalid!(
                    "curve {name:?} lists {unknown:?}, which no instrument or rule covers; add one"
                ));
            }
        }
        Ok(())
    }

    /// An exact id beats a rule.
    fn resolve(&self, id: &str) -> Option<Listing> {
        let listed = self.instruments.get(id).cloned();
        listed.or_else(|| self.rules.resolve(id))
    }

    /// An id or a prefix by which it names a library or a symbol, if there is one.
    pub fn naming(&self, target: &Target) -> Option<&str> {
        let is_named = |id: &&String| match (self.resolve(id), target) {
            (Some(found), Target::Library(name)) => found.library == *name,
            (Some(found), Target::Symbol { library, symbol }) => {
                found.library == *library && found.symbol == *symbol
            }
            _ => false,
        };
        let mut ids = self
            .instruments
            .keys()
            .chain(self.curves.values().flatten());
        let has_library = |rule: &&Rule| *target == Target::Library(rule.library.clone());
        let by_rule = || {
            self.rules
                .0
                .iter()
                .find(has_library)
                .map(|rule| &rule.prefix)
        };
        ids.find(is_named).or_else(by_rule).map(String::as_str)
    }

    /// Each curve's name, and its contracts in order.
    pub(super) fn curves(&self) -> impl Iterator<Item = (String, Vec<Listing>)> {
        let resolved = |ids: &[String]| ids.iter().filter_map(|id| self.resolve(id)).collect();
        let curves = self.curves.iter();
        curves.map(move |(name, ids)| (name.clone(), resolved(ids)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_entry_resolves_an_id() {
        let toml = r#"
            instruments."A.B.C" = { library = "exact", symbol = "c" }
            rules = [
                { prefix = "A.B.", library = "long", lowercase = true },
                { prefix = "A.", library = "short" },
            ]
        "#;
        let symbology = Symbology::parse(toml).unwrap();
        let resolve = |id| {
            symbology
                .resolve(id)
                .map(|found| format!("{} {}", found.library, found.symbol))
        };
        assert_eq!(resolve("A.B.C").unwrap(), "exact c");
        assert_eq!(resolve("A.B.D").unwrap(), "long d");
        assert_eq!(resolve("A.B.").unwrap(), "short B.");
        assert_eq!(resolve("A."), None);
    }
}
