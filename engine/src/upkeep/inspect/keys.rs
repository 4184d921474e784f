//! The index, key by key.

use std::collections::HashMap;

use arrow_array::RecordBatch;

use super::whereabouts;
use crate::columns::BatchBuilder;
use crate::schema::{Delta, NEWEST, Page, Restated, Shown, keys};
use crate::storage::index::{Family, decode};
use crate::store::View;
use crate::{Result, Time};

/// A key in words.
pub(super) struct SpelledKey {
    pub kind: &'static str,
    /// `label=value` for each part.
    pub parts: String,
}

/// The names behind the ids in keys.
pub(super) struct Names(HashMap<u64, String>);

impl Names {
    pub fn new(view: &View) -> Result<Self> {
        let mut names = HashMap::new();
        for library in view.catalog().libraries(NEWEST)? {
            for (name, symbol) in view.series().symbols(&library, NEWEST)? {
                names.insert(symbol.id.0, format!("{}:{name}", library.name));
            }
            names.insert(library.id.0, library.name);
        }
        for (name, panel) in view.catalog().panels(NEWEST)? {
            names.insert(panel.id.0, name);
        }
        Ok(Self(names))
    }

    pub fn spell(&self, family: Family, key: &[u8]) -> Result<SpelledKey> {
        let Some(described) = keys::describe(family, key)? else {
            return Ok(SpelledKey {
                kind: "unknown",
                parts: String::new(),
            });
        };
        let mut parts = Vec::new();
        for (label, part) in described.parts {
            parts.push(format!("{label}={}", self.spell_part(part)));
        }
        Ok(SpelledKey {
            kind: described.kind,
            parts: parts.join(" "),
        })
    }

    fn spell_part(&self, part: Shown) -> String {
        match part {
            Shown::Number(number) => number.to_string(),
            Shown::Time(i64::MIN) => "start".into(),
            Shown::Time(nanos) => Time::from_nanos(nanos).to_string(),
            Shown::Name(name) => name,
            Shown::Id(id) => self.0.get(&id).cloned().unwrap_or_else(|| format!("#{id}")),
        }
    }
}

/// A value in a few words, for the kinds of entry that hold rows.
fn describe_value(kind: &str, value: &[u8]) -> Result<Option<String>> {
    let words = match kind {
        "page" => format!("about {} rows", decode::<Page>(value)?.rows),
        "run" => match decode::<Option<Delta>>(value)? {
            Some(delta) => format!("{} rows; {}", delta.rows, whereabouts::of_data(&delta.run)),
            None => "cancelled".into(),
        },
        "restated" => match decode::<Option<Restated>>(value)? {
            Some(restated) => format!("{} rows", restated.ids.count()),
            None => "cancelled".into(),
        },
        _ => return Ok(None),
    };
    Ok(Some(words))
}

struct Line {
    family: Family,
    key: SpelledKey,
    value_bytes: u64,
    value: Option<String>,
}

pub(super) fn dump(view: &View) -> Result<RecordBatch> {
    let names = Names::new(view)?;
    let mut lines = Vec::new();
    for family in Family::ALL {
        for entry in view.state().index.scan_all(family) {
            let (key, value) = entry?;
            let key = names.spell(family, &key)?;
            lines.push(Line {
                family,
                value_bytes: value.len() as u64,
                value: describe_value(key.kind, &value)?,
                key,
            });
        }
    }
    BatchBuilder::default()
        .texts("family", lines.iter().map(|line| line.family.name()))
        .texts("kind", lines.iter().map(|line| line.key.kind))
        .texts("key", lines.iter().map(|line| &line.key.parts))
        .numbers("bytes", lines.iter().map(|line| line.value_bytes))
        .optional_texts("value", lines.iter().map(|line| line.value.as_ref()))
        .finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::keys::{DeltaKey, EntryKey, TipKey};
    use crate::schema::{PageId, Place, SymbolId};

    fn spell<K: EntryKey>(key: K) -> SpelledKey {
        let names = Names(HashMap::from([(7, "macro:a".to_owned())]));
        names.spell(K::FAMILY, &key.encode()).unwrap()
    }

    #[test]
    fn a_run_is_spelled_by_symbol_then_valid_time_then_as_of() {
        let run = spell(DeltaKey {
            page: PageId {
                symbol: SymbolId(7),
                start: vintagedb_format::RowId::MIN,
            },
            place: Place::before(0),
            commit: 1,
        });
        let as_of = Time::from_nanos(0);
        assert_eq!(run.kind, "run");
        assert_eq!(
            run.parts,
            format!("symbol=macro:a valid_time=start as_of={as_of} version=0 commit=1")
        );
    }

    #[test]
    fn an_id_without_a_name_is_shown_as_its_number() {
        assert_eq!(
            spell(TipKey {
                symbol: SymbolId(8)
            })
            .parts,
            "symbol=#8"
        );
    }
}
