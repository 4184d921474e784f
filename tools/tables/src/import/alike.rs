//! Symbols that look the same and are not, which would split one series in two.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use unicode_normalization::UnicodeNormalization;
use vintagedb::internals::has_symbol;
use vintagedb::{Library, Result, Store};

use crate::Warnings;

/// For so few symbols it is cheaper to look each up than to list a library's.
const MOST_LOOKED_UP: usize = 256;
const INVISIBLE: [char; 4] = ['\u{200b}', '\u{200e}', '\u{200f}', '\u{feff}'];

/// A name without its letter case, its padding and its Unicode form.
fn look_of(name: &str) -> String {
    let visible = name.nfkc().filter(|letter| !INVISIBLE.contains(letter));
    let lower = String::from_iter(visible).to_lowercase();
    Vec::from_iter(lower.split('/').map(str::trim)).join("/")
}

/// The names of some symbols.
#[derive(Debug, Default)]
pub(super) struct SymbolNames(HashSet<String>);

impl SymbolNames {
    pub fn add(&mut self, name: &str) {
        if !self.0.contains(name) {
            self.0.insert(name.into());
        }
    }

    /// Adds each row's cells in some columns, joined with `/`.
    pub fn add_rows(&mut self, columns: &[&ArrayRef]) -> Result<()> {
        let as_text = |column: &&ArrayRef| arrow_cast::cast(column, &DataType::LargeUtf8);
        let texts = columns.iter().map(as_text).collect::<Result<Vec<_>, _>>()?;
        let texts = Vec::from_iter(texts.iter().map(|it| it.as_string::<i64>()));
        let mut name = String::new();
        let mut previous = String::new();
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            name.clear();
            for cells in &texts {
                name.extend([cells.value(row), "/"]);
            }
            name.pop();
            if name != previous {
                self.add(&name);
                std::mem::swap(&mut name, &mut previous);
            }
        }
        Ok(())
    }

    /// Warns where one of these is new to a library, and looks like another.
    pub fn warn_in_library(
        &self,
        store: &Store,
        library: Option<&Library>,
        warnings: &Warnings,
    ) -> Result<()> {
        let mut stored = Self::default();
        if let Some(library) = library {
            let is_held =
                |name: &String| has_symbol(store, library.name(), name, None).unwrap_or(false);
            if self.0.len() <= MOST_LOOKED_UP && self.0.iter().all(is_held) {
                return Ok(());
            }
            stored.0.extend(library.symbols()?);
        }
        self.warn_beside(&stored, warnings);
        Ok(())
    }

    /// Warns where one of these is not among those that are stored, and looks like another.
    pub fn warn_beside(&self, stored: &Self, warnings: &Warnings) {
        const GROUPS_SHOWN: usize = 3;
        let mut by_look = BTreeMap::<String, BTreeSet<&String>>::new();
        for new in self.0.difference(&stored.0) {
            by_look.entry(look_of(new)).or_default().insert(new);
        }
        if by_look.is_empty() {
            return;
        }
        for held in &stored.0 {
            if let Some(names) = by_look.get_mut(&look_of(held)) {
                names.insert(held);
            }
        }
        // With escapes, a difference shows that the eye would miss.
        let spelled = |name: &&String| match stored.0.contains(*name) {
            true => format!("\"{}\" (stored)", name.escape_default()),
            false => format!("\"{}\"", name.escape_default()),
        };
        let in_words =
            |names: &BTreeSet<_>| Vec::from_iter(names.iter().take(4).map(spelled)).join(" and ");
        let groups = Vec::from_iter(by_look.values().filter(|names| names.len() > 1));
        let mut shown = Vec::from_iter(groups.iter().take(GROUPS_SHOWN).map(|it| in_words(it)));
        if groups.len() > GROUPS_SHOWN {
            shown.push(format!("{} more", groups.len() - GROUPS_SHOWN));
        }
        if !shown.is_empty() {
            warnings.say(format_args!(
                "some symbols differ only in letter case, padding or Unicode form, and are kept \
                 apart: {}; if they are one, revert this commit and spell them alike",
                shown.join(", ")
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_padding_and_unicode_form_make_no_other_look() {
        for name in [
            "K\u{d6}LN/a",
            "Ko\u{308}ln / a",
            "\u{ff4b}\u{f6}ln/a\u{a0}\u{200b}",
        ] {
            assert_eq!(look_of(name), "k\u{f6}ln/a");
        }
        assert_ne!(look_of("koln/a"), look_of("k\u{f6}ln/a"));
    }
}
