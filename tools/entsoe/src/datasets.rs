//! Named training sets. Each keeps its own rows under a pin, so it reads back identical whatever is fetched later.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use serde_json::{Map, Value};
use vintagedb::{At, Mode, ReadOptions, Result, Store, Time, VintageOptions};

use crate::observations::instants;
use crate::{Build, Features, Source, if_found};

const ROWS: &str = "entsoe.training";
const DESCRIPTIONS: &str = "entsoe.datasets";
/// What makes two sets the same, and what else a description holds.
const DEFINITION: [&str; 9] =
    ["zone", "start", "end", "feature_version", "cutoff", "horizons", "inputs", "known_by", "at_commit"];
const OTHERS: [&str; 2] = ["pin", "metadata"];

pub type Metadata = Map<String, Value>;

fn pin(name: &str) -> String {
    format!("entsoe.{name}")
}

fn exists(store: &Store, name: &str) -> Result<bool> {
    Ok(store.pins()?.contains_key(&pin(name)))
}

fn description(cells: Vec<Option<String>>) -> Result<RecordBatch> {
    let texts = cells.into_iter().map(|cell| Arc::new(StringArray::from(vec![cell])) as ArrayRef);
    Ok(RecordBatch::try_from_iter(
        [("valid_time", instants([0]))].into_iter().chain(DEFINITION.into_iter().chain(OTHERS).zip(texts)),
    )?)
}

fn cells(store: &Store, name: &str) -> Result<Vec<Option<String>>> {
    let row = store.library(DESCRIPTIONS)?.read_as_of(name, &ReadOptions::new())?;
    let cell = |name| row.column_by_name(name)?.as_string_opt::<i32>()?.iter().next()?.map(str::to_owned);
    Ok(DEFINITION.into_iter().chain(OTHERS).map(cell).collect())
}

fn labelled(build: Build) -> Build {
    Build { horizons: if build.horizons.is_empty() { vec![1, 24] } else { build.horizons }, ..build }
}

/// Whether a build says anything of the rows to make.
pub fn is_described(build: &Build) -> bool {
    let has_range = build.zone.is_some()
        || build.start.is_some()
        || build.end.is_some()
        || !matches!(build.source, Source::Observations);
    has_range
        || build.cutoff.is_some()
        || build.version.is_some()
        || !build.horizons.is_empty()
        || build.as_of.is_some()
        || build.at_commit.is_some()
}

/// The complete rows of a build with their labels, which are not stored.
pub fn rows(store: &Store, build: Build) -> Result<RecordBatch> {
    let features = labelled(build).run(Some(store))?;
    check_usable(&features).and_then(|()| features.complete_frame())
}

/// Refuses rows that no model could learn from, before they are frozen or trained on.
fn check_usable(features: &Features) -> Result<()> {
    if features.report.complete == 0 {
        return Err(not_found!(
            "no hour from {} has all its inputs and lags; fetch or load them first",
            features.hours
        ));
    }
    features.report.advice().map_or(Ok(()), |advice| Err(invalid!("{advice}")))
}

/// The rows of a training set, which is made first if the build describes one. The metadata is added to its own.
pub fn named(store: &Store, name: &str, build: Build, metadata: &Metadata) -> Result<RecordBatch> {
    if is_described(&build) {
        create(store, name, &labelled(build))?;
    }
    if !exists(store, name)? {
        return Err(not_found!("there is no training set {name:?}; give its zone and range to make it"));
    }
    if !metadata.is_empty() {
        annotate(store, name, metadata)?;
    }
    store.library_at(ROWS, Some(&At::Pin(pin(name))))?.read_as_of(name, &ReadOptions::new())
}

/// One that exists with this definition is left as it is.
fn create(store: &Store, name: &str, build: &Build) -> Result<()> {
    let features = build.run(Some(store))?;
    let (rows, horizons) = (
        features.complete_frame()?,
        Vec::from_iter(BTreeSet::from_iter(&build.horizons).into_iter().map(usize::to_string)),
    );
    let inputs = if let Source::Series(library, symbol) = &build.source {
        Some(build.mappings.iter().fold(format!("{symbol} in {library}"), |text, mapping| {
            format!("{text}, {}={}", mapping.input.name(), mapping.columns)
        }))
    } else {
        None
    };
    let [start, end] = [features.hours.start, features.hours.end].map(|time| Some(Time::from_nanos(time).to_string()));
    let (cutoff, known_by) =
        (build.cutoff.as_ref().map(ToString::to_string), build.as_of.map(|as_of| as_of.to_string()));
    let at_commit = match &build.at_commit {
        Some(At::Commit(commit)) => Some(commit.to_string()),
        Some(At::Pin(pin)) => Some(pin.clone()),
        _ => None,
    };
    let mut own = vec![
        Some(build.zone()?.to_string()),
        start,
        end,
        Some(build.version()),
        cutoff,
        Some(horizons.join(",")),
        inputs,
        known_by,
        at_commit,
    ];
    if exists(store, name)? {
        let differing = own.iter().zip(cells(store, name)?).position(|(own, held)| *own != held);
        return differing.map_or(Ok(()), |at| {
            Err(invalid!(
                "the training set {name:?} exists with another {}, and never changes; choose another name",
                DEFINITION[at]
            ))
        });
    }
    check_usable(&features)?;
    if pin(name).len() > 255 {
        return Err(invalid!("the name of a training set has up to 248 bytes; shorten it"));
    }
    own.extend([Some(pin(name)), Some("{}".into())]);
    let ((), commit) = store.with_transaction(|to| {
        for (library, frame) in [(ROWS, &rows), (DESCRIPTIONS, &description(own.clone())?)] {
            to.create_library(library, Mode::Replace)?;
            to.commit_vintage(library, name, frame, &VintageOptions::new().force(true))?;
        }
        Ok(())
    })?;
    store.pin(&pin(name), commit).map(drop)
}

/// Adds to a training set's metadata, such as a model's name and its scores. Its rows stay as they are.
fn annotate(store: &Store, name: &str, metadata: &Metadata) -> Result<()> {
    let annotated = store.with_transaction(|to| {
        let mut cells = cells(store, name)?;
        let mut held: Metadata =
            cells.pop().flatten().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        held.extend(metadata.clone());
        cells.push(Some(Value::Object(held).to_string()));
        to.commit_vintage(DESCRIPTIONS, name, &description(cells)?, &VintageOptions::new())
    });
    annotated.map(drop)
}

/// A row for each training set: its name, its definition, its pin, and its metadata as JSON.
pub fn list(store: &Store) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for name in if_found(store.library(DESCRIPTIONS))?.map_or(Ok(Vec::new()), |library| library.symbols())? {
        if exists(store, &name)? {
            rows.push([vec![Some(name.clone())], cells(store, &name)?].concat());
        }
    }
    let column = |at: usize| Arc::new(rows.iter().map(|row| row[at].as_deref()).collect::<StringArray>()) as ArrayRef;
    Ok(RecordBatch::try_from_iter(["name"].into_iter().chain(DEFINITION).chain(OTHERS).zip((0..).map(column)))?)
}
