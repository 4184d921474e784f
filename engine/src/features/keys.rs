//! The keys by which each request finds its rows in a library or a table.

use vintagedb_format::Column;

use super::lookup::{Fixed, Wanted, unfixed};
use crate::Result;
use crate::error::some_of;
use crate::schema::LibraryEntry;
use crate::series::{Requests, SYMBOL};

/// For each key of the source, a row for each request.
pub(super) fn key_columns(
    source: &LibraryEntry,
    wanted: &Wanted,
    requests: &Requests,
) -> Result<Vec<(String, Column)>> {
    wanted.check_where("key", &source.keys)?;
    let symbol_key = match source.is_table {
        true => symbol_key(source, wanted, requests)?,
        false => None,
    };
    let column = |key: &String| match wanted.fixing(key, requests) {
        _ if symbol_key == Some(key) => Ok(Column {
            words: requests.symbol_numbers.clone().into(),
            ..Column::of_texts(requests.symbols.iter().map(|it| wanted.symbol_for(it)))
        }),
        Some(Fixed::Written(value)) => Ok(Column {
            words: vec![0; requests.len()].into(),
            ..Column::of_texts([value])
        }),
        _ => requests.column(key)?.ok_or_else(|| unfixed("key", key)),
    };
    let named = |key: &String| Ok((key.clone(), column(key)?));
    source.keys.iter().map(named).collect()
}

/// The key of a table that holds the symbol: the one of that name, or the one that nothing else
/// fixes. There is none where `where` and the requests' columns fix them all.
fn symbol_key<'t>(
    table: &'t LibraryEntry,
    wanted: &Wanted,
    requests: &Requests,
) -> Result<Option<&'t String>> {
    let name = &table.name;
    if table.keys.is_empty() {
        return Err(invalid!(
            "table {name:?} has no key; write it with a key that holds the symbols"
        ));
    }
    let is_open = |key: &&String| match wanted.fixing(key, requests) {
        Some(Fixed::Written(_)) => false,
        Some(Fixed::Requested) => *key == SYMBOL,
        None => true,
    };
    let open: Vec<&String> = table.keys.iter().filter(is_open).collect();
    match open[..] {
        [only] => Ok(Some(only)),
        [] if wanted.feature.symbol.is_none() => Ok(None),
        [] => Err(invalid!(
            "every key of table {name:?} is fixed by where or by a column of the requests; leave \
             one for the symbol, or leave the symbol out"
        )),
        _ => Err(invalid!(
            "table {name:?} has the keys {}, and only one can hold the symbol; fix the others with \
             where, or give the requests such columns",
            some_of(open.iter().map(|key| format!("{key:?}")))
        )),
    }
}
