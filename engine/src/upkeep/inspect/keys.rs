//! The index, key by key.

use std::collections::HashMap;

use arrow_array::RecordBatch;
use vintagedb_format::key::KeyReader;

use crate::columns;
use crate::index::{Table, decode};
use crate::series::pages::{Delta, Page, Restated};
use crate::view::{NEWEST, View};
use crate::{Result, Time};

/// What a kind of key is called, and its parts. A part is named for what it means, which also says how it is stored.
fn shape(table: Table, letter: u8) -> (&'static str, &'static [&'static str]) {
    match (table, letter) {
        (Table::Catalog, b'c') => ("commit", &["commit"]),
        (Table::Catalog, b'i') => ("last id", &[]),
        (Table::Catalog, b'l') => ("library", &["name", "since"]),
        (Table::Catalog, b's') => ("symbol", &["library", "name", "since"]),
        (Table::Catalog, b't') => ("tip", &["symbol"]),
        (Table::Rows, b'p') => ("page", &["symbol", "valid_time"]),
        (Table::Rows, b'd') => ("run", &["symbol", "valid_time", "as_of", "version", "commit"]),
        (Table::Images, b'i') => ("image", &["symbol", "valid_time", "as_of", "version"]),
        (Table::Vintages, b'v') => ("vintage", &["symbol", "as_of", "version"]),
        (Table::Vintages, b'n') => ("version", &["symbol", "version"]),
        (Table::Vintages, b's') => ("restated", &["symbol", "valid_time", "as_of", "version", "commit"]),
        (Table::Catalog, b'r') => ("symbology", &["since"]),
        (Table::Catalog, b'm') => ("symbology text", &[]),
        (Table::Catalog, b'n') => ("pin", &["name", "since"]),
        (Table::Catalog, b'x') => ("discarded", &["name", "name", "from", "to"]),
        (Table::Catalog, b'y') => ("discarded", &["name", "from", "to"]),
        (Table::Catalog, b'p') => ("panel", &["name", "since"]),
        (Table::Panels, b'e') => ("change", &["panel", "change"]),
        (Table::Panels, b's') => ("axes", &["panel", "change"]),
        (Table::Panels, b'a') => ("as_of", &["panel", "as_of", "change"]),
        (Table::Panels, b'k') => ("cells", &["panel", "epoch", "variable", "down", "across", "by_change", "record"]),
        (Table::Panels, b'f') => ("file", &["commit", "number"]),
        _ => ("unknown", &[]),
    }
}

/// The names behind the ids in keys.
pub(super) struct Names(HashMap<u64, String>);

impl Names {
    pub fn new(view: &View) -> Result<Self> {
        let mut names = HashMap::new();
        for library in view.libraries(NEWEST)? {
            names.extend(
                view.symbols(&library, NEWEST)?
                    .into_iter()
                    .map(|(name, symbol)| (symbol.id, format!("{}:{name}", library.name))),
            );
            names.insert(library.id, library.name);
        }
        names.extend(view.panels(NEWEST)?.into_iter().map(|(name, entry)| (entry.id, name)));
        Ok(Self(names))
    }

    /// A key's kind, and its parts in words.
    pub fn describe(&self, table: Table, key: &[u8]) -> Result<(&'static str, String)> {
        let ((kind, parts), mut reader) = (shape(table, key.first().copied().unwrap_or(0)), KeyReader::new(key));
        let describe = |part: &&str| {
            let value = match *part {
                "name" => reader.name()?.to_owned(),
                "since" | "by_change" | "record" => (!reader.number()?).to_string(),
                "valid_time" | "as_of" => match reader.time()? {
                    i64::MIN => "start".into(),
                    nanos => Time::from_nanos(nanos).to_string(),
                },
                "library" | "symbol" | "panel" => {
                    reader.number().map(|id| self.0.get(&id).cloned().unwrap_or(format!("#{id}")))?
                }
                _ => reader.number()?.to_string(),
            };
            Ok(format!("{part}={value}"))
        };
        Ok((kind, parts.iter().map(describe).collect::<Result<Vec<_>>>()?.join(" ")))
    }
}

fn describe_value(kind: &str, value: &[u8]) -> Result<Option<String>> {
    let cancelled = || "cancelled".to_owned();
    Ok(match kind {
        "page" => Some(format!("about {} rows", decode::<Page>(value)?.rows)),
        "run" => Some(
            decode::<Option<Delta>>(value)?
                .map_or_else(cancelled, |delta| format!("{} rows; {}", delta.rows, super::log::place(&delta.run))),
        ),
        "restated" => Some(
            decode::<Option<Restated>>(value)?.map_or_else(cancelled, |entry| format!("{} rows", entry.times.count())),
        ),
        _ => None,
    })
}

pub(super) fn dump(view: &View) -> Result<RecordBatch> {
    let (names, mut lines) = (Names::new(view)?, Vec::new());
    for table in Table::ALL {
        for entry in view.index.scan_all(table) {
            let (key, value) = entry?;
            let (kind, parts) = names.describe(table, &key)?;
            lines.push((table.name(), kind, parts, value.len() as u64, describe_value(kind, &value)?));
        }
    }
    columns::Table::default()
        .texts("family", lines.iter().map(|line| line.0))
        .texts("kind", lines.iter().map(|line| line.1))
        .texts("key", lines.iter().map(|line| &line.2))
        .numbers("bytes", lines.iter().map(|line| line.3))
        .optional_texts("value", lines.iter().map(|line| line.4.as_ref()))
        .finish()
}
