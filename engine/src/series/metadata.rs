//! The metadata of libraries and symbols: JSON objects whose keys each became known at some time.

use std::collections::BTreeMap;

use serde_json::Value;
use vintagedb_format::limits;
use vintagedb_format::log::{self, Record};

use super::keys::Where;
use super::options::MetadataOptions;
use super::reader::Reader;
use crate::schema::keys::MetadataKey;
use crate::schema::{NEWEST, Recorder};
use crate::time::check_not_future;
use crate::{Attributes, Result, Time};

/// Refuses a text that is no JSON object, or is past the limits.
pub fn parse(json: &str) -> Result<Attributes> {
    check_size(json)?;
    serde_json::from_str(json).map_err(|error| {
        invalid!("metadata has to be a JSON object, nested at most 127 deep: {error}")
    })
}

fn check_size(json: &str) -> Result<()> {
    let limit = limits::ATTRIBUTE_BYTES;
    if json.len() <= limit {
        return Ok(());
    }
    Err(invalid!(
        "metadata of {} bytes is past the limit of {limit}; keep so much in a table",
        json.len()
    ))
}

pub(super) fn to_json(metadata: &Attributes) -> Result<String> {
    let json = Value::from(metadata.clone()).to_string();
    parse(&json).map(|_| json)
}

/// One change to metadata.
#[derive(Debug, Clone, PartialEq)]
pub struct MetadataChange {
    /// From when it is known, or `None` for always.
    pub as_of: Option<Time>,
    /// The keys that it sets. A null removes its key.
    pub values: Attributes,
}

impl MetadataChange {
    fn is_known_by(&self, as_of: Option<Time>) -> bool {
        as_of.is_none() || self.as_of <= as_of
    }
}

/// The changes to the metadata of one library or symbol, in the order of their commits.
pub(crate) struct MetadataHistory(pub Vec<MetadataChange>);

impl MetadataHistory {
    /// The changes that count at a commit, of the library or symbol with this id.
    pub fn read(reader: Reader, id: u64, at: u64) -> Result<Self> {
        let mut changes = Vec::new();
        for found in reader.entries().under::<MetadataKey>(&id) {
            let found = found?;
            let entry = found.value()?;
            if found.key()?.commit <= at && entry.reverted_by.is_none_or(|commit| commit > at) {
                changes.push(MetadataChange {
                    as_of: entry.as_of.map(Time::from_nanos),
                    values: parse(&entry.json)?,
                });
            }
        }
        Ok(Self(changes))
    }

    /// The same, without what became known after an as_of.
    pub fn known_by(mut self, as_of: Option<Time>) -> Self {
        self.0.retain(|change| change.is_known_by(as_of));
        self
    }

    /// Of each key, the change with the latest as_of. What was always so takes the place of all that
    /// was set before it.
    fn last_changes(&self, as_of: Option<Time>) -> BTreeMap<&String, &MetadataChange> {
        let mut last = BTreeMap::new();
        for change in self.0.iter().filter(|change| change.is_known_by(as_of)) {
            for key in change.values.keys() {
                let held: &mut &MetadataChange = last.entry(key).or_insert(change);
                if change.as_of.is_none() || held.as_of <= change.as_of {
                    *held = change;
                }
            }
        }
        last
    }

    /// The metadata as known at an as_of, or with `None` after all changes.
    pub fn as_of(&self, as_of: Option<Time>) -> Attributes {
        let last = self.last_changes(as_of).into_iter();
        let values = last.map(|(key, change)| (key.clone(), change.values[key].clone()));
        values.filter(|(_, value)| !value.is_null()).collect()
    }

    /// Refuses changes that together leave more than the limit.
    fn check_size(&self) -> Result<()> {
        check_size(&Value::from(self.as_of(None)).to_string())
    }

    /// Whether a read at some as_of would show a new change. One that `is_dated` by its writer also
    /// counts where it says the same again later, or removes what is not there, since a backfill
    /// may come under it.
    fn is_news(&self, new: &MetadataChange, is_dated: bool) -> bool {
        let last = self.last_changes(new.as_of);
        new.values.iter().any(|(key, value)| match last.get(key) {
            Some(held) => {
                let is_restated = held.as_of != new.as_of;
                held.values[key] != *value || (is_dated && is_restated)
            }
            None => !value.is_null() || (is_dated && new.as_of.is_some()),
        })
    }
}

/// Records a change to the metadata of a library or one of its symbols, unless it changes nothing.
pub(super) fn set(
    recorder: &mut dyn Recorder,
    library: &str,
    symbol: Option<&str>,
    values: &Attributes,
    options: &MetadataOptions,
) -> Result<Option<u64>> {
    let json = to_json(values)?;
    let as_of = known_from(recorder, options)?;
    let mut history = history_of(Reader::new(recorder.state()), library, symbol)?;
    let change = MetadataChange {
        as_of,
        values: values.clone(),
    };
    if !history.is_news(&change, options.always || options.as_of.is_some()) {
        return Ok(None);
    }
    history.0.push(change);
    history.check_size()?;
    recorder.record(record_of(library, symbol, as_of, json))?;
    Ok(Some(recorder.state().next_commit()))
}

fn record_of(library: &str, symbol: Option<&str>, as_of: Option<Time>, json: String) -> Record {
    Record::Metadata(log::Metadata {
        library: library.into(),
        symbol: symbol.map(Into::into),
        as_of: as_of.map(Time::nanos),
        json,
    })
}

/// Makes some changes again, but for those that were made here before.
pub(crate) fn restore(
    recorder: &mut dyn Recorder,
    library: &str,
    symbol: Option<&str>,
    changes: &[MetadataChange],
) -> Result<()> {
    let mut history = history_of(Reader::new(recorder.state()), library, symbol)?;
    let mut unmatched = history.0.clone();
    // By themselves they were stored before, though maybe beside a later removal.
    let joins_others = !unmatched.is_empty();
    for change in changes {
        if let Some(position) = unmatched.iter().position(|made| made == change) {
            unmatched.remove(position);
            continue;
        }
        let json = to_json(&change.values)?;
        recorder.record(record_of(library, symbol, change.as_of, json))?;
        history.0.push(change.clone());
    }
    match joins_others {
        true => history.check_size(),
        false => Ok(()),
    }
}

/// That of a symbol, or with `None` of a library or a table.
fn history_of(reader: Reader, library: &str, symbol: Option<&str>) -> Result<MetadataHistory> {
    let id = match symbol {
        Some(name) => {
            let library = reader.catalog().series_library(library, NEWEST)?;
            reader.symbol(&library, name, NEWEST)?.id.0
        }
        None => match reader.catalog().library(library, NEWEST)? {
            entry if entry.is_table => reader.table(library, NEWEST)?.id.0,
            entry => entry.id.0,
        },
    };
    MetadataHistory::read(reader, id, NEWEST)
}

fn known_from(recorder: &mut dyn Recorder, options: &MetadataOptions) -> Result<Option<Time>> {
    match (options.always, options.as_of) {
        (true, Some(_)) => Err(invalid!(
            "always and as_of both say from when it is known; give one of them"
        )),
        (true, None) => Ok(None),
        (false, given) => {
            let now = recorder.stamp()?;
            let as_of = given.unwrap_or(now);
            check_not_future(as_of, now, options.allow_future)?;
            Ok(Some(as_of))
        }
    }
}

/// Whether each key that is named has one of its values in some metadata, or lists one.
pub(super) fn is_chosen(metadata: &Attributes, choice: &Where) -> bool {
    choice.conditions().iter().all(|(key, wanted)| {
        let is_wanted = |value: &Value| wanted.iter().any(|text| is_written_as(value, text));
        match metadata.get(key) {
            Some(Value::Array(items)) => items.iter().any(is_wanted),
            value => is_wanted(value.unwrap_or(&Value::Null)),
        }
    })
}

fn is_written_as(value: &Value, text: &str) -> bool {
    match (value, serde_json::from_str::<Value>(text)) {
        (Value::String(own), _) => own == text,
        (Value::Number(own), Ok(Value::Number(other))) if own.is_f64() || other.is_f64() => {
            own.as_f64() == other.as_f64()
        }
        (_, other) => other.is_ok_and(|other| other == *value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(as_of: Option<i64>, json: &str) -> MetadataChange {
        MetadataChange {
            as_of: as_of.map(Time::from_nanos),
            values: parse(json).unwrap(),
        }
    }

    #[test]
    fn each_key_has_the_value_that_was_last_known() {
        let history = MetadataHistory(vec![
            change(Some(5), r#"{"unit": "kW", "owner": "b"}"#),
            change(Some(3), r#"{"owner": "a"}"#),
            change(None, r#"{"unit": "MW"}"#),
            change(Some(7), r#"{"owner": null}"#),
        ]);
        let at = |nanos| history.as_of(Some(Time::from_nanos(nanos)));
        assert_eq!(at(0), parse(r#"{"unit": "MW"}"#).unwrap());
        assert_eq!(at(4), parse(r#"{"unit": "MW", "owner": "a"}"#).unwrap());
        assert_eq!(at(6), parse(r#"{"unit": "MW", "owner": "b"}"#).unwrap());
        assert_eq!(at(7), at(0));
        assert!(!history.is_news(&change(None, r#"{"unit": "MW"}"#), true));
        assert!(history.is_news(&change(None, r#"{"owner": null}"#), true));
        let again = change(Some(4), r#"{"owner": "a"}"#);
        assert!(history.is_news(&again, true) && !history.is_news(&again, false));
    }

    #[test]
    fn a_value_is_chosen_as_it_is_written() {
        let metadata = parse(r#"{"unit": "MW", "size": 2.0, "tags": ["wind", 7]}"#).unwrap();
        let has = |key, value| is_chosen(&metadata, &Where::new().any_of(key, [value]));
        assert!(has("unit", "MW") && has("size", "2") && has("tags", "7") && has("owner", "null"));
        assert!(!has("unit", "mw") && !has("size", "3") && !has("owner", "MW"));
    }
}
