//! The lists beside a view: the store's places, and the symbols of one or those that a search finds.

use std::collections::BTreeMap;

use serde::Serialize;
use vintagedb::internals::metadata_of_each;
use vintagedb::{Attributes, Library, PanelReadOptions, ReadOptions, Result, Snapshot, Time};

use super::address::{Address, Link, Place};
use super::panel::labels;
use super::view::listed;

/// A longer list is cut, and says so.
const MOST_SHOWN: usize = 200;

#[derive(Serialize)]
pub struct Found {
    /// Every library, table and panel.
    places: Vec<Entry>,
    entries: Vec<Entry>,
    /// How many entries there are, shown or not.
    total: usize,
}

#[derive(Serialize)]
struct Entry {
    name: String,
    /// Where it lies, and the metadata by which it was found.
    detail: String,
    link: Link,
}

impl Entry {
    fn of_place(place: &Place, detail: String) -> Self {
        Self {
            name: place.name().into(),
            detail,
            link: place.link(),
        }
    }

    fn of_symbol(place: &Place, name: String, detail: String) -> Self {
        let mut link = place.link();
        link.push(("symbol", name.clone()));
        Self { name, detail, link }
    }
}

/// A place of the store, with a library's mode or else its kind.
struct Listed {
    place: Place,
    kind: String,
}

/// Without a text, the symbols of the place that is open. With one, what matches it in the whole store.
pub fn found(snapshot: &Snapshot, address: &Address, text: &str) -> Result<Found> {
    let places = places(snapshot)?;
    let open = address.place.as_ref();
    // A view of what is not there says so itself.
    let open = open.filter(|open| places.iter().any(|it| it.place == **open));
    let mut search = Search::new(text);
    if let Some(place @ Place::Panel(name)) = open {
        let outline = snapshot.panel(name).info(&PanelReadOptions::new())?.outline;
        search.consider_all(place, labels(&outline.symbol)?);
    }
    if !search.words.is_empty() {
        // So does one whose as_of cannot be read. Until that is mended, nothing dated is known.
        let before_all = |_| ReadOptions::new().as_of(Time::from_nanos(i64::MIN));
        let options = address.moment_options().unwrap_or_else(before_all);
        search.consider_store(snapshot, &places, &options)?;
    } else if let Some(place @ Place::Library(name)) = open {
        search.consider_all(place, snapshot.library(name)?.symbols()?);
    }
    let entry = |listed: Listed| Entry::of_place(&listed.place, listed.kind);
    let best_first = search.matches.into_values().flatten();
    Ok(Found {
        places: places.into_iter().map(entry).collect(),
        total: search.total,
        entries: best_first.take(MOST_SHOWN).collect(),
    })
}

fn places(snapshot: &Snapshot) -> Result<Vec<Listed>> {
    let of_library = |library: Library| Listed {
        place: Place::Library(library.name().into()),
        kind: library.mode().to_string(),
    };
    let of_other = |place: Place| Listed {
        kind: place.kind().into(),
        place,
    };
    let tables = snapshot.tables()?.into_iter();
    let panels = snapshot.panels()?.into_iter();
    let mut places = Vec::from_iter(snapshot.libraries()?.into_iter().map(of_library));
    places.extend(tables.map(|table| of_other(Place::Table(table.name().into()))));
    places.extend(panels.map(|panel| of_other(Place::Panel(panel.name().into()))));
    Ok(places)
}

/// How well something matches, the best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    WholeName,
    StartOfName,
    InName,
    InMetadata,
}

struct Search {
    /// In lower case. Each has to be found.
    words: Vec<String>,
    /// No more of each fit than can be shown.
    matches: BTreeMap<Fit, Vec<Entry>>,
    total: usize,
}

impl Search {
    fn new(text: &str) -> Self {
        Self {
            words: text.split_whitespace().map(str::to_lowercase).collect(),
            matches: BTreeMap::new(),
            total: 0,
        }
    }

    /// How a name fits, with the lines of its metadata that help it to.
    fn fit(&self, name: &str, metadata: &Attributes) -> Option<(Fit, Vec<String>)> {
        let name = name.to_lowercase();
        let lacking = Vec::from_iter(self.words.iter().filter(|word| !name.contains(*word)));
        if lacking.is_empty() {
            let fit = match name.strip_prefix(&self.words.join(" ")) {
                Some("") => Fit::WholeName,
                Some(_) => Fit::StartOfName,
                None => Fit::InName,
            };
            return Some((fit, Vec::new()));
        }
        let has = |line: &String, word: &String| line.to_lowercase().contains(word);
        let lines = listed(metadata)
            .into_iter()
            .map(|(key, value)| format!("{key}: {value}"));
        let helping =
            Vec::from_iter(lines.filter(|line| lacking.iter().any(|word| has(line, word))));
        let is_found = |word: &&String| helping.iter().any(|line| has(line, word));
        lacking
            .iter()
            .all(is_found)
            .then_some((Fit::InMetadata, helping))
    }

    fn note(&mut self, fit: Fit, entry: impl FnOnce() -> Entry) {
        self.total += 1;
        let alike = self.matches.entry(fit).or_default();
        if alike.len() < MOST_SHOWN {
            alike.push(entry());
        }
    }

    fn consider_all(&mut self, place: &Place, symbols: Vec<String>) {
        for name in symbols {
            if let Some((fit, _)) = self.fit(&name, &Attributes::new()) {
                self.note(fit, || Entry::of_symbol(place, name, String::new()));
            }
        }
    }

    /// Metadata counts as it was known at the options' as_of.
    fn consider_store(
        &mut self,
        snapshot: &Snapshot,
        places: &[Listed],
        options: &ReadOptions,
    ) -> Result<()> {
        for Listed { place, kind } in places {
            let metadata = match place {
                Place::Library(name) => snapshot.library(name)?.metadata(None, options)?,
                Place::Table(name) => snapshot.table(name).metadata(options)?,
                Place::Panel(_) => Attributes::new(),
            };
            if let Some((fit, helping)) = self.fit(place.name(), &metadata) {
                self.note(fit, || Entry::of_place(place, detail(kind, helping)));
            }
        }
        for Listed { place, .. } in places {
            let Place::Library(library) = place else {
                continue;
            };
            for (name, metadata) in metadata_of_each(&snapshot.library(library)?, options)? {
                if let Some((fit, helping)) = self.fit(&name, &metadata) {
                    self.note(fit, || {
                        Entry::of_symbol(place, name, detail(library, helping))
                    });
                }
            }
        }
        Ok(())
    }
}

fn detail(first: &str, mut lines: Vec<String>) -> String {
    lines.insert(0, first.into());
    lines.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_has_to_be_in_the_name_or_the_metadata() {
        let metadata =
            Attributes::from_iter([("unit".into(), "MW".into()), ("town".into(), "Åbo".into())]);
        let fit = |text| Search::new(text).fit("North/Wind", &metadata);
        assert_eq!(fit(" north/wind "), Some((Fit::WholeName, vec![])));
        assert_eq!(fit("wind NORTH"), Some((Fit::InName, vec![])));
        assert_eq!(
            fit("wind åbo"),
            Some((Fit::InMetadata, vec!["town: Åbo".into()]))
        );
        assert_eq!(fit("solar mw"), None);
    }
}
