//! Finding where many rows came from, at a cost that follows the vintages and not the lookups.

use std::sync::Arc;

use super::bundles::VintageTable;
use super::origin::Origin;
use super::reader::Reader;
use super::selected::{PageRows, Repeated, Selected};
use super::vintages::Located;
use crate::schema::{Place, SymbolId, VintageEntry};
use crate::{Result, machine};

/// Looking up a vintage is about as much work as handling this many values.
const LOOKUP_WORK: usize = 64;
/// A walk along a symbol's vintages ends after this many in a row that are not wanted.
const MOST_MISSES: usize = 8;

/// Who published a vintage, and where it was fetched.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Source {
    pub name: Option<Arc<str>>,
    pub url: Option<Arc<str>>,
}

/// What a row can say about its vintage.
#[derive(Clone, Copy)]
pub(super) struct Provenance {
    pub place: Place,
    pub fetched_at: i64,
    pub commit: u64,
    pub reconstructed: bool,
    /// Its position among the sources.
    pub source: u32,
}

/// The provenance of some rows, in their order.
#[derive(Default)]
pub(super) struct Provenances {
    /// `None` for rows that no vintage gave.
    pub rows: Vec<Repeated<Option<Provenance>>>,
    pub sources: Vec<Source>,
}

impl Provenances {
    /// The provenance of the selected rows, symbol by symbol.
    pub fn of_selected(reader: Reader, selected: &Selected) -> Result<Vec<Self>> {
        let by_symbol = selected.0.chunk_by(|page, next| page.symbol == next.symbol);
        let origins: usize = selected.0.iter().map(|page| page.origins.len()).sum();
        machine::map(by_symbol.collect(), origins * LOOKUP_WORK, |pages| {
            Self::of_pages(reader, pages)
        })
    }

    /// A row for each of some vintages.
    pub fn of_vintages<'v>(vintages: impl IntoIterator<Item = &'v VintageEntry>) -> Self {
        let mut all = Self::default();
        for vintage in vintages {
            let value = Some(all.of_single(vintage));
            all.rows.push(Repeated { value, rows: 1 });
        }
        all
    }

    /// The provenance of each row in turn.
    pub fn each(&self) -> impl Iterator<Item = Option<Provenance>> {
        let rows = self.rows.iter();
        rows.flat_map(|same| std::iter::repeat_n(same.value, same.rows))
    }

    /// The pages are all of one symbol.
    fn of_pages(reader: Reader, pages: &[PageRows]) -> Result<Self> {
        let origins = || pages.iter().flat_map(|page| &page.origins);
        let given = origins().filter(|origin| origin.value != Origin::NONE);
        let mut versions: Vec<u64> = given.map(|origin| origin.value.version()).collect();
        versions.sort_unstable();
        versions.dedup();

        let mut all = Self::default();
        let found = all.find(reader, pages[0].symbol, &versions)?;
        // The next row mostly has the next version.
        let mut next = 0;
        let mut provenance_of = |version: u64| {
            if versions.get(next) != Some(&version) {
                next = versions.binary_search(&version).ok()?;
            }
            next += 1;
            found[next - 1]
        };
        let rows = origins().map(|origin| Repeated {
            value: provenance_of(origin.value.version()),
            rows: origin.rows,
        });
        all.rows = rows.collect();
        Ok(all)
    }

    /// The provenance of each of some rising versions.
    fn find(
        &mut self,
        reader: Reader,
        symbol: SymbolId,
        versions: &[u64],
    ) -> Result<Vec<Option<Provenance>>> {
        let mut found = vec![None; versions.len()];
        for position in 0..versions.len() {
            if found[position].is_some() {
                continue;
            }
            let wanted = &versions[position..];
            let found = &mut found[position..];
            match reader.locate(symbol, wanted[0])? {
                Located::Bundled(entry) => {
                    let table = VintageTable::read(reader.state(), entry)?;
                    self.find_in_bundle(&table, wanted, found);
                }
                Located::Single(vintage) => {
                    found[0] = Some(self.of_single(&vintage));
                    if wanted.len() > MOST_MISSES {
                        let later =
                            reader.single_vintages(symbol, vintage.place.next(), Place::LAST);
                        self.find_among(later, wanted, found)?;
                    }
                }
            }
        }
        Ok(found)
    }

    fn find_in_bundle(
        &mut self,
        table: &VintageTable,
        wanted: &[u64],
        found: &mut [Option<Provenance>],
    ) {
        let entry = &table.entry;
        let source = self.number_source(&entry.source, &entry.source_url);
        for (&version, found) in wanted.iter().zip(found) {
            let number = (version - entry.bundle.first.version) as usize;
            let Some(&as_of) = table.as_ofs.get(number) else {
                return;
            };
            *found = Some(Provenance {
                place: Place { as_of, version },
                fetched_at: table.fetched_at[number],
                commit: table.commits[number] as u64,
                reconstructed: entry.bundle.reconstructed,
                source,
            });
        }
    }

    /// Versions mostly rise with their as_of, so one scan finds many.
    fn find_among(
        &mut self,
        vintages: impl Iterator<Item = Result<VintageEntry>>,
        wanted: &[u64],
        found: &mut [Option<Provenance>],
    ) -> Result<()> {
        let mut misses = 0;
        for vintage in vintages {
            let vintage = vintage?;
            match wanted.binary_search(&vintage.place.version) {
                Ok(position) if found[position].is_none() => {
                    found[position] = Some(self.of_single(&vintage));
                    misses = 0;
                }
                _ if misses == MOST_MISSES => break,
                _ => misses += 1,
            }
        }
        Ok(())
    }

    fn of_single(&mut self, vintage: &VintageEntry) -> Provenance {
        Provenance {
            place: vintage.place,
            fetched_at: vintage.fetched_at,
            commit: vintage.commit,
            reconstructed: vintage.reconstructed,
            source: self.number_source(&vintage.source, &vintage.source_url),
        }
    }

    /// Neighbouring vintages mostly share their source.
    fn number_source(&mut self, name: &Option<Arc<str>>, url: &Option<Arc<str>>) -> u32 {
        let is_last = |last: &Source| last.name == *name && last.url == *url;
        if !self.sources.last().is_some_and(is_last) {
            self.sources.push(Source {
                name: name.clone(),
                url: url.clone(),
            });
        }
        self.sources.len() as u32 - 1
    }
}
