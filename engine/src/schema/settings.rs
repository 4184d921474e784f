//! The settings of a library, which bind every writer.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use vintagedb_format::limits;

use super::Check;
use crate::{Error, Result};

/// What a library or a table asks of every write, and when it counts as stale.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// By column, the values that it may have. A write that brings another is refused whole.
    pub checks: BTreeMap<String, Check>,
    /// Which columns a frame may have.
    pub columns: ColumnRule,
    /// What every write does with two rows for one time.
    pub on_duplicate: OnDuplicate,
    /// Whether a pull that brings nothing new is stored too, as a small vintage.
    pub keep_unchanged: bool,
    /// How long after its last pull a symbol is stale.
    #[serde(with = "length_as_text")]
    pub stale_after: Option<Duration>,
}

/// Which columns a frame may have.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnRule {
    /// A new one is added, and one that the frame lacks is null in its rows.
    #[default]
    Any,
    /// Exactly those that its symbol has.
    Strict,
}

/// What a write does where several of its rows have one valid_time and the same keys.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnDuplicate {
    /// The last of them counts, and the receipt counts the others.
    #[default]
    Last,
    /// The write is refused.
    Error,
}

impl FromStr for OnDuplicate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "last" => Ok(Self::Last),
            "error" => Ok(Self::Error),
            _ => Err(invalid!(
                "{text:?} does not say what to do with a duplicate; use last or error"
            )),
        }
    }
}

impl Settings {
    /// All that the format asks of a record. So a later release can add a setting, and this one
    /// still reads the store.
    pub(crate) fn check_record(json: &str) -> Result<()> {
        check_size(json)?;
        serde_json::from_str::<Map<String, Value>>(json).map_err(unreadable)?;
        Ok(())
    }

    /// A writer cannot keep to a setting that it does not know, so that is refused.
    pub(crate) fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| {
            corrupt!("these settings are from a later release ({error}); upgrade VintageDB")
        })
    }

    /// Refuses settings that cannot be meant.
    pub(crate) fn to_json(&self) -> Result<String> {
        for (column, check) in &self.checks {
            let checked = check.check_makes_sense();
            checked.map_err(|error| error.within(format_args!("the check of {column:?}")))?;
        }
        if self.stale_after == Some(Duration::ZERO) {
            return Err(invalid!(
                "with a stale_after of 0 all would be stale; give a length such as 2h, or none"
            ));
        }
        let json = serde_json::to_string(self).map_err(unreadable)?;
        check_size(&json)?;
        Ok(json)
    }

    /// Each check has only the rules that it sets.
    pub(crate) fn to_object(&self) -> Result<Map<String, Value>> {
        let mut all: Map<String, Value> =
            serde_json::from_str(&self.to_json()?).map_err(unreadable)?;
        let checks = all.get_mut("checks").and_then(Value::as_object_mut);
        let checks = checks.into_iter().flat_map(Map::values_mut);
        for check in checks.filter_map(Value::as_object_mut) {
            check.retain(|rule, value| !value.is_null() && (rule != "finite" || *value == true));
        }
        Ok(all)
    }

    /// Sets those that a JSON object names. A null puts the default back.
    #[doc(hidden)]
    pub fn update(&mut self, values: &Map<String, Value>) -> Result<()> {
        for (name, value) in values {
            let mut all = self.to_object()?;
            match value {
                Value::Null if all.contains_key(name) => all.remove(name),
                Value::String(word) => all.insert(name.clone(), word.to_lowercase().into()),
                _ => all.insert(name.clone(), value.clone()),
            };
            *self = serde_json::from_value(all.into())
                .map_err(|error| error.to_string().replace("f64", "a number"))
                .map_err(|flaw| invalid!("{name} cannot be {value}: {flaw}"))?;
        }
        Ok(())
    }

    /// The same without those that refuse a write.
    pub(crate) fn without_checks(self) -> Self {
        Self {
            keep_unchanged: self.keep_unchanged,
            stale_after: self.stale_after,
            ..Self::default()
        }
    }
}

fn check_size(json: &str) -> Result<()> {
    let limit = limits::ATTRIBUTE_BYTES;
    if json.len() > limit {
        return Err(invalid!(
            "settings are limited to {limit} bytes of JSON; list fewer values"
        ));
    }
    Ok(())
}

fn unreadable(error: serde_json::Error) -> Error {
    invalid!("the settings cannot be read: {error}")
}

/// A length of time in JSON, such as `"2h"`.
mod length_as_text {
    use std::time::Duration;

    use jiff::SignedDuration;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    pub fn serialize<S: Serializer>(length: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        let signed = length.map(SignedDuration::try_from).transpose();
        let signed = signed.map_err(ser::Error::custom)?;
        signed.map(|it| format!("{it:#}")).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Duration>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        let length = text.map(|text| crate::time::duration(&text)).transpose();
        length.map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn updated(mut settings: Settings, values: Value) -> Result<Settings> {
        settings.update(values.as_object().unwrap())?;
        Settings::parse(&settings.to_json()?)
    }

    #[test]
    fn an_update_leaves_the_others_and_a_null_puts_the_default_back() {
        let first = json!({"stale_after": "1D", "columns": "Strict"});
        let first = updated(Settings::default(), first).unwrap();
        let second = updated(first, json!({"columns": null})).unwrap();
        assert_eq!(second.stale_after, Some(Duration::from_secs(86_400)));
        assert_eq!(second.columns, ColumnRule::Any);
    }

    #[test]
    fn a_setting_of_a_later_release_stops_only_writers() {
        let json = r#"{"columns": "strict", "retention": "5y"}"#;
        assert!(Settings::check_record(json).is_ok() && Settings::check_record("[]").is_err());
        let refusal = Settings::parse(json).unwrap_err();
        assert!(refusal.message().contains("later release"), "{refusal}");
    }

    #[test]
    fn a_slip_is_named() {
        for (values, words) in [
            (json!({"checks": {"x": {"minimum": 1}}}), "`min`"),
            (json!({"checks": {"x": {"min": 2, "max": 1}}}), "\"x\""),
            (json!({"stale": null}), "`stale_after`"),
            (json!({"stale_after": "soon"}), "24h"),
        ] {
            let error = updated(Settings::default(), values).unwrap_err();
            assert!(error.message().contains(words), "{error}");
        }
    }
}
