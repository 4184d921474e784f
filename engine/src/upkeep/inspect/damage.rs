//! Listing all the damage in a log that cannot be replayed.

use std::ops::RangeInclusive;
use std::path::Path;

use crate::error::some_of;
use crate::schema::Place;
use crate::store::View;
use crate::upkeep::damaged::Damaged;
use crate::{Error, ErrorKind, OpenOptions, Result};

/// The most places that an error lists.
const MOST_LISTED: usize = 1000;
/// What a commit wrote is looked up for so many, since each takes a pass over the index.
const MOST_LOOKED_UP: usize = 20;

/// The error with which a store has failed to open, and all its damage after that.
pub fn list_damage(path: &Path, error: Error) -> Error {
    if error.kind() != ErrorKind::Corrupt {
        return error;
    }
    let places = damage_in(path, &OpenOptions::new(), 1..=u64::MAX, None);
    listing(error, places.unwrap_or_default())
}

/// An error with a line for each of some damaged places.
pub(super) fn listing(error: Error, places: Vec<String>) -> Error {
    let mut message = error.to_string();
    for place in places.iter().take(MOST_LISTED) {
        message += &format!("\n  {place}");
    }
    if places.len() > MOST_LISTED {
        message += &format!("\n  and {} more", places.len() - MOST_LISTED);
    }
    Error::new(error.kind(), message)
}

/// Each damaged place of some commits, in words. A view says what those commits wrote.
pub(super) fn damage_in(
    path: &Path,
    options: &OpenOptions,
    commits: RangeInclusive<u64>,
    view: Option<&View>,
) -> Result<Vec<String>> {
    let store = Damaged::open(path, options, None)?;
    let mut places = Vec::new();
    let mut damaged = Vec::new();
    let mut last = 0;
    let at_end = store.log().for_each_remains(|remains| {
        if !store.was_committed(&remains) {
            return Ok(());
        }
        // The flaws before a commit's first frame may be in the one before it.
        if remains.number >= *commits.start() && last < *commits.end() {
            places.extend(remains.flaws.iter().map(ToString::to_string));
            store.for_each_chunk(&remains, |found| {
                places.extend(found.chunk.err().map(|error| error.to_string()))
            })?;
            damaged.extend((last + 1..remains.number).take(MOST_LOOKED_UP));
            damaged.extend(remains.is_damaged().then_some(remains.number));
        }
        last = remains.number;
        Ok(())
    })?;
    let newest = view.map_or(store.acknowledged, View::commit);
    if last < newest {
        places.extend(at_end.iter().map(ToString::to_string));
        places.push(format!(
            "nothing is left of the commits from {} to {newest}",
            last + 1
        ));
        damaged.extend((last + 1..=newest).take(MOST_LOOKED_UP));
    }
    for commit in damaged.into_iter().take(MOST_LOOKED_UP) {
        let names = view.and_then(|view| written_by(view, commit).ok());
        if let Some(names) = names.filter(|names| !names.is_empty()) {
            places.push(format!("commit {commit} wrote to {}", some_of(names)));
        }
    }
    Ok(places)
}

/// The symbols and panels that a commit wrote to, in words.
fn written_by(view: &View, commit: u64) -> Result<Vec<String>> {
    let series = view.series();
    let mut names = Vec::new();
    for library in view.catalog().libraries(commit)? {
        for (name, symbol) in series.symbols(&library, commit)? {
            let mut vintages = series.vintages(symbol.id, Place::FIRST, Place::LAST);
            if vintages.any(|entry| entry.is_ok_and(|entry| entry.commit == commit)) {
                names.push(format!("symbol {name:?} of {:?}", library.name));
            }
        }
    }
    for (name, entry) in view.catalog().panels(commit)? {
        if entry.commit == commit {
            names.push(format!("panel {name:?}"));
        }
    }
    Ok(names)
}
