//! What is kept about a training set beside its rows, as one row of texts.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use serde_json::{Map, Value};
use vintagedb::{At, Result, Time};

use crate::calendar::Hours;
use crate::columns::instants;
use crate::features::{Build, Source};

pub type Metadata = Map<String, Value>;

const DEFINING_FIELDS: [&str; 9] = [
    "zone",
    "start",
    "end",
    "feature_version",
    "cutoff",
    "horizons",
    "inputs",
    "known_by",
    "at_commit",
];

/// What makes two sets the same.
pub(super) struct Definition {
    /// One for each of [`DEFINING_FIELDS`].
    texts: [Option<String>; DEFINING_FIELDS.len()],
}

impl Definition {
    pub fn of(build: &Build, hours: Hours) -> Result<Self> {
        let horizons: Vec<String> = build
            .distinct_horizons()
            .iter()
            .map(usize::to_string)
            .collect();
        let at_commit = match &build.at_commit {
            Some(At::Commit(commit)) => Some(commit.to_string()),
            Some(At::Pin(pin)) => Some(pin.clone()),
            _ => None,
        };
        let texts = [
            Some(build.zone()?.to_string()),
            Some(Time::from_nanos(hours.start).to_string()),
            Some(Time::from_nanos(hours.end).to_string()),
            Some(build.version()),
            build.cutoff.as_ref().map(ToString::to_string),
            Some(horizons.join(",")),
            own_inputs(build),
            build.as_of.map(|as_of| as_of.to_string()),
            at_commit,
        ];
        Ok(Self { texts })
    }

    /// The name of the first field in which the two differ.
    pub fn first_difference(&self, other: &Self) -> Option<&'static str> {
        let mut pairs = self.texts.iter().zip(&other.texts);
        let field = pairs.position(|(own, other)| own != other)?;
        Some(DEFINING_FIELDS[field])
    }
}

/// The series and the mappings of a build that does not take the observations.
fn own_inputs(build: &Build) -> Option<String> {
    let Source::Series { library, symbol } = &build.source else {
        return None;
    };
    let mut text = format!("{symbol} in {library}");
    for mapping in &build.mappings {
        text += &format!(", {}={}", mapping.input.name(), mapping.columns);
    }
    Some(text)
}

pub(super) struct Description {
    pub definition: Definition,
    pin: Option<String>,
    /// A JSON object.
    metadata: Option<String>,
}

impl Description {
    pub fn new(definition: Definition, pin: &str) -> Self {
        Self {
            definition,
            pin: Some(pin.into()),
            metadata: Some("{}".into()),
        }
    }

    pub fn from_row(row: &RecordBatch) -> Self {
        let texts = DEFINING_FIELDS.map(|field| first_text(row, field));
        Self {
            definition: Definition { texts },
            pin: first_text(row, "pin"),
            metadata: first_text(row, "metadata"),
        }
    }

    pub fn to_row(&self) -> Result<RecordBatch> {
        let mut columns = vec![("valid_time", instants([0]))];
        columns.extend(text_columns(std::slice::from_ref(self)));
        Ok(RecordBatch::try_from_iter(columns)?)
    }

    pub fn add_metadata(&mut self, more: &Metadata) {
        let held = self.metadata.as_deref().unwrap_or_default();
        let mut metadata: Metadata = serde_json::from_str(held).unwrap_or_default();
        metadata.extend(more.clone());
        self.metadata = Some(Value::Object(metadata).to_string());
    }
}

/// A row for each set, with its name in front.
pub(super) fn listing(names: Vec<String>, sets: &[Description]) -> Result<RecordBatch> {
    let names: ArrayRef = Arc::new(StringArray::from(names));
    let mut columns = vec![("name", names)];
    columns.extend(text_columns(sets));
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn text_columns(sets: &[Description]) -> Vec<(&'static str, ArrayRef)> {
    let mut columns = Vec::new();
    for (index, field) in DEFINING_FIELDS.into_iter().enumerate() {
        columns.push((field, text_column(sets, |set| &set.definition.texts[index])));
    }
    columns.push(("pin", text_column(sets, |set| &set.pin)));
    columns.push(("metadata", text_column(sets, |set| &set.metadata)));
    columns
}

fn text_column(sets: &[Description], text: impl Fn(&Description) -> &Option<String>) -> ArrayRef {
    let texts: StringArray = sets.iter().map(|set| text(set).as_deref()).collect();
    Arc::new(texts)
}

fn first_text(row: &RecordBatch, column: &str) -> Option<String> {
    let texts = row.column_by_name(column)?.as_string_opt::<i32>()?;
    texts.iter().next()?.map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::HOUR;

    fn with_horizons(horizons: &[usize]) -> Result<Definition> {
        let build = Build {
            zone: Some("NL".parse()?),
            horizons: horizons.into(),
            ..Build::default()
        };
        Definition::of(
            &build,
            Hours {
                start: 0,
                end: HOUR,
            },
        )
    }

    #[test]
    fn a_stored_definition_differs_only_from_another() -> Result<()> {
        let row = Description::new(with_horizons(&[1, 24])?, "entsoe.a").to_row()?;
        let held = Description::from_row(&row).definition;
        assert_eq!(with_horizons(&[24, 1, 1])?.first_difference(&held), None);
        assert_eq!(
            with_horizons(&[1])?.first_difference(&held),
            Some("horizons")
        );
        Ok(())
    }
}
