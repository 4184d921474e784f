//! Counting a library's symbols and their columns, so that nobody has to list them for that.

use std::collections::BTreeMap;

use imbl::Vector;
use vintagedb_format::Field;

use crate::Result;
use crate::schema::keys::{ColumnCountKey, SeriesKeys, SymbolCountKey};
use crate::schema::{Entries, EntriesMut, LibraryId, Symbol, escaped};

/// How one symbol's part in the counts changed.
#[derive(Clone, PartialEq)]
struct Shift {
    library: LibraryId,
    symbols: i64,
    lost: Vec<Field>,
    gained: Vec<Field>,
}

/// What the commit that is being applied does to the counts. A clone is cheap.
///
/// A load's symbols are mostly alike, so each shift is held with how often it came in a row.
#[derive(Clone, Default)]
pub(super) struct Census(Vector<(Shift, i64)>);

/// The keys and the columns of a symbol that exists.
fn fields(symbol: Option<&Symbol>) -> impl Iterator<Item = &Field> {
    symbol.into_iter().flat_map(|symbol| {
        let keys = symbol.keys.iter().flat_map(|book| &book.fields);
        keys.chain(symbol.columns.iter().map(|column| &column.field))
    })
}

impl Census {
    /// Notes that a name which stood for `old` now stands for `new`.
    pub fn note(&mut self, library: LibraryId, old: Option<&Symbol>, new: Option<&Symbol>) {
        let [old, new] = [old, new].map(|symbol| symbol.filter(|symbol| symbol.exists()));
        let pairs = fields(old).zip(fields(new));
        let kept = pairs.take_while(|(old, new)| old == new).count();
        let shift = Shift {
            library,
            symbols: i64::from(new.is_some()) - i64::from(old.is_some()),
            lost: fields(old).skip(kept).cloned().collect(),
            gained: fields(new).skip(kept).cloned().collect(),
        };
        match self.0.back_mut() {
            Some((last, times)) if *last == shift => *times += 1,
            _ => self.0.push_back((shift, 1)),
        }
    }

    pub fn finish(self, entries: &mut EntriesMut<SeriesKeys>) -> Result<()> {
        let mut symbols = BTreeMap::<LibraryId, i64>::new();
        let mut columns = BTreeMap::<(LibraryId, String, String), i64>::new();
        for (shift, times) in self.0 {
            *symbols.entry(shift.library).or_default() += shift.symbols * times;
            for (fields, change) in [(shift.lost, -times), (shift.gained, times)] {
                for Field { name, ty } in fields {
                    let column = (shift.library, name, ty.to_string());
                    *columns.entry(column).or_default() += change;
                }
            }
        }
        for (library, change) in symbols.into_iter().filter(|(_, change)| *change != 0) {
            let key = SymbolCountKey { library };
            let held = Entries::new(entries.state()).get(&key)?.unwrap_or(0);
            entries.put(&key, &held.saturating_add_signed(change));
        }
        columns.retain(|_, change| *change != 0);
        for ((library, name, type_name), change) in columns {
            let column = escaped(&format!("{name}: {type_name}"));
            let key = ColumnCountKey { library, column };
            let held = Entries::new(entries.state()).get(&key)?;
            match held.map_or(0, |it| it.2).saturating_add_signed(change) {
                0 => entries.delete(&key),
                count => entries.put(&key, &(name, type_name, count)),
            }
        }
        Ok(())
    }
}
