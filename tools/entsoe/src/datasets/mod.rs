//! Named training sets. Each keeps its own rows under a pin, so it reads back identical whatever is
//! fetched later.

mod description;

use arrow_array::RecordBatch;
use vintagedb::{At, Mode, ReadOptions, Result, Store, Transaction, VintageOptions};

use crate::features::{Build, Features, Source};
use crate::stored::read_if_found;
pub use description::Metadata;
use description::{Definition, Description};

const ROWS: &str = "entsoe.training";
const DESCRIPTIONS: &str = "entsoe.datasets";
const DEFAULT_HORIZONS: [usize; 2] = [1, 24];
const LONGEST_PIN_BYTES: usize = 255;

/// Whether a build says anything of the rows to make.
pub fn is_described(build: &Build) -> bool {
    build.zone.is_some()
        || build.start.is_some()
        || build.end.is_some()
        || !matches!(build.source, Source::Observations)
        || build.cutoff.is_some()
        || build.version.is_some()
        || !build.horizons.is_empty()
        || build.looks_back()
}

/// The complete rows of a build with their labels, which are not stored.
pub fn rows(store: &Store, build: Build) -> Result<RecordBatch> {
    let features = labelled(build).run(Some(store))?;
    check_usable(&features)?;
    features.complete_frame()
}

/// The rows of a training set, which is made first if the build describes one. The metadata is
/// added to its own.
pub fn named(store: &Store, name: &str, build: Build, metadata: &Metadata) -> Result<RecordBatch> {
    if is_described(&build) {
        create(store, name, &labelled(build))?;
    }
    if !exists(store, name)? {
        return Err(not_found!(
            "there is no training set {name:?}; give its zone and range to make it"
        ));
    }
    if !metadata.is_empty() {
        store.with_transaction(|transaction| annotate(store, transaction, name, metadata))?;
    }
    let library = store.library_at(ROWS, Some(&At::Pin(pin_of(name))))?;
    library.read_as_of(name, &ReadOptions::new())
}

/// A row for each training set: its name, its definition, its pin, and its metadata as JSON.
pub fn list(store: &Store) -> Result<RecordBatch> {
    let described = match read_if_found(store, DESCRIPTIONS, Ok)? {
        Some(library) => library.symbols()?,
        None => Vec::new(),
    };
    let mut names = Vec::new();
    let mut descriptions = Vec::new();
    for name in described {
        if exists(store, &name)? {
            descriptions.push(read_description(store, &name)?);
            names.push(name);
        }
    }
    description::listing(names, &descriptions)
}

fn pin_of(name: &str) -> String {
    format!("entsoe.{name}")
}

fn exists(store: &Store, name: &str) -> Result<bool> {
    Ok(store.pins()?.contains_key(&pin_of(name)))
}

fn read_description(store: &Store, name: &str) -> Result<Description> {
    let row = store
        .library(DESCRIPTIONS)?
        .read_as_of(name, &ReadOptions::new())?;
    Ok(Description::from_row(&row))
}

fn labelled(mut build: Build) -> Build {
    if build.horizons.is_empty() {
        build.horizons = DEFAULT_HORIZONS.into();
    }
    build
}

/// Refuses rows that no model could learn from, before they are frozen or trained on.
fn check_usable(features: &Features) -> Result<()> {
    if features.report.complete == 0 {
        return Err(not_found!(
            "no hour from {} has all its inputs and lags; fetch or load them first",
            features.hours
        ));
    }
    if let Some(advice) = features.report.advice() {
        return Err(invalid!("{advice}"));
    }
    Ok(())
}

/// One that exists with this definition is left as it is.
fn create(store: &Store, name: &str, build: &Build) -> Result<()> {
    let features = build.run(Some(store))?;
    let rows = features.complete_frame()?;
    let definition = Definition::of(build, features.hours)?;
    if exists(store, name)? {
        return check_unchanged(store, name, &definition);
    }
    check_usable(&features)?;
    let pin = pin_of(name);
    if pin.len() > LONGEST_PIN_BYTES {
        return Err(invalid!(
            "the name of a training set has up to 248 bytes; shorten it"
        ));
    }
    let description = Description::new(definition, &pin).to_row()?;
    let ((), commit) = store.with_transaction(|transaction| {
        replace(transaction, ROWS, name, &rows)?;
        replace(transaction, DESCRIPTIONS, name, &description)
    })?;
    store.pin(&pin, commit)?;
    Ok(())
}

fn check_unchanged(store: &Store, name: &str, definition: &Definition) -> Result<()> {
    let held = read_description(store, name)?.definition;
    if let Some(field) = definition.first_difference(&held) {
        return Err(invalid!(
            "the training set {name:?} exists with another {field}, and never changes; \
             choose another name"
        ));
    }
    Ok(())
}

fn replace(
    transaction: &mut Transaction,
    library: &str,
    name: &str,
    frame: &RecordBatch,
) -> Result<()> {
    transaction.create_library(library, Mode::Replace)?;
    transaction.commit_vintage(library, name, frame, &VintageOptions::new().force(true))?;
    Ok(())
}

/// Adds to a training set's metadata, such as a model's name and its scores. Its rows stay as they
/// are.
fn annotate(
    store: &Store,
    transaction: &mut Transaction,
    name: &str,
    metadata: &Metadata,
) -> Result<()> {
    let mut description = read_description(store, name)?;
    description.add_metadata(metadata);
    let row = description.to_row()?;
    transaction.commit_vintage(DESCRIPTIONS, name, &row, &VintageOptions::new())?;
    Ok(())
}
