//! The lists beside a view: the store's places, and the symbols of one or those that a search finds.

use serde::Serialize;
use vintagedb::internals::metadata_of_each;
use vintagedb::{Attributes, PanelReadOptions, Result, Snapshot};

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
    fn of_place(place: Place, name: &str, kind: &str) -> Self {
        Self {
            name: name.into(),
            detail: kind.into(),
            link: place.link(),
        }
    }

    fn of_symbol(place: &Place, name: String, detail: String) -> Self {
        let mut link = place.link();
        link.push(("symbol", name.clone()));
        Self { name, detail, link }
    }
}

/// Without a text, the symbols of the place that is open. With one, what matches it in the whole store.
pub fn found(snapshot: &Snapshot, address: &Address, text: &str) -> Result<Found> {
    let places = places(snapshot)?;
    let open = address.place.as_ref();
    // A view of what is not there says so itself.
    let open = open.filter(|open| places.iter().any(|place| place.link == open.link()));
    let mut search = Search::new(text);
    if let Some(place @ Place::Panel(name)) = open {
        let outline = snapshot.panel(name).info(&PanelReadOptions::new())?.outline;
        search.consider_all(place, labels(&outline.symbol)?);
    }
    if !search.words.is_empty() {
        search.consider_store(snapshot, address)?;
    } else if let Some(place @ Place::Library(name)) = open {
        search.consider_all(place, snapshot.library(name)?.symbols()?);
    }
    let Search { mut matches, .. } = search;
    matches.sort_by_key(|(fit, _)| *fit);
    Ok(Found {
        places,
        total: matches.len(),
        entries: matches
            .into_iter()
            .take(MOST_SHOWN)
            .map(|(_, entry)| entry)
            .collect(),
    })
}

fn places(snapshot: &Snapshot) -> Result<Vec<Entry>> {
    let mut places = Vec::new();
    for library in snapshot.libraries()? {
        let name = library.name();
        places.push(Entry::of_place(
            Place::Library(name.into()),
            name,
            &library.mode().to_string(),
        ));
    }
    for table in snapshot.tables()? {
        places.push(Entry::of_place(
            Place::Table(table.name().into()),
            table.name(),
            "table",
        ));
    }
    for panel in snapshot.panels()? {
        places.push(Entry::of_place(
            Place::Panel(panel.name().into()),
            panel.name(),
            "panel",
        ));
    }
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
    matches: Vec<(Fit, Entry)>,
}

impl Search {
    fn new(text: &str) -> Self {
        Self {
            words: text.split_whitespace().map(str::to_lowercase).collect(),
            matches: Vec::new(),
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

    fn consider_all(&mut self, place: &Place, symbols: Vec<String>) {
        for name in symbols {
            if let Some((fit, _)) = self.fit(&name, &Attributes::new()) {
                self.matches
                    .push((fit, Entry::of_symbol(place, name, String::new())));
            }
        }
    }

    /// Metadata counts as it was known at the view's as_of.
    fn consider_store(&mut self, snapshot: &Snapshot, address: &Address) -> Result<()> {
        let options = address.moment_options()?;
        for mut place in places(snapshot)? {
            let metadata = match place.link[0].0 {
                "library" => snapshot.library(&place.name)?.metadata(None, &options)?,
                "table" => snapshot.table(&place.name).metadata(&options)?,
                _ => Attributes::new(),
            };
            if let Some((fit, helping)) = self.fit(&place.name, &metadata) {
                place.detail = [vec![place.detail], helping].concat().join(", ");
                self.matches.push((fit, place));
            }
        }
        for library in snapshot.libraries()? {
            let place = Place::Library(library.name().into());
            for (name, metadata) in metadata_of_each(&library, &options)? {
                if let Some((fit, helping)) = self.fit(&name, &metadata) {
                    let detail = [vec![library.name().to_owned()], helping]
                        .concat()
                        .join(", ");
                    self.matches
                        .push((fit, Entry::of_symbol(&place, name, detail)));
                }
            }
        }
        Ok(())
    }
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
