//! Comparing a store's reads with the model's.

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use fastrand::Rng;
use vintagedb::{ErrorKind, Mode, ReadOptions, Store, Time};

use super::model::Known;
use super::{AS_OFS, Model, SYMBOLS, TIMES};
use crate::frames::{as_of, cells, names, nanos};

/// A column's cells, with whole floats spelled as integers.
pub fn plain(batch: &RecordBatch, name: &str) -> Vec<Option<String>> {
    cells(&batch[name])
        .into_iter()
        .map(|cell| cell.map(|cell| cell.trim_end_matches(".0").into()))
        .collect()
}

fn assert_rows(
    batch: &RecordBatch,
    known: &Known,
    columns: &[&str],
    provenance: bool,
    place: &str,
) {
    assert_eq!(
        nanos(&batch["valid_time"]),
        known.rows.keys().copied().collect::<Vec<_>>(),
        "{place}"
    );
    assert_eq!(
        names(batch)[1..batch.num_columns() - if provenance { 6 } else { 0 }],
        *columns,
        "{place}"
    );
    for name in columns {
        assert_eq!(
            plain(batch, name),
            known
                .rows
                .values()
                .map(|(row, _)| row.get(name).cloned())
                .collect::<Vec<_>>(),
            "{name} {place}"
        );
    }
    if provenance {
        let from = || known.rows.values().map(|(_, from)| from);
        assert_eq!(
            plain(batch, "version"),
            from()
                .map(|from| Some(from.version.to_string()))
                .collect::<Vec<_>>(),
            "{place}"
        );
        assert_eq!(
            plain(batch, "source"),
            from()
                .map(|from| Some(from.source.clone()))
                .collect::<Vec<_>>(),
            "{place}"
        );
        assert_eq!(
            plain(batch, "vintage_reconstructed"),
            from()
                .map(|from| Some(from.reconstructed.to_string()))
                .collect::<Vec<_>>()
        );
        assert_eq!(
            nanos(&batch["as_of"]),
            from().map(|from| from.as_of).collect::<Vec<_>>(),
            "{place}"
        );
    }
}

impl Model {
    /// Compares every symbol at every as_of, at one commit or at the newest.
    pub fn check(&self, store: &Store, commit: Option<u64>, random: &mut Rng) {
        let at = commit.unwrap_or(u64::MAX);
        let at_commit =
            |options: ReadOptions| commit.into_iter().fold(options, ReadOptions::at_commit);
        for ((library, name, mode), symbol) in SYMBOLS.iter().zip(&self.symbols) {
            let library = store.library(library).unwrap();
            let live = symbol.live(i64::MAX, at);
            let Some(first) = live.first() else {
                assert_eq!(
                    library
                        .read_as_of(name, &at_commit(ReadOptions::new()))
                        .unwrap_err()
                        .kind(),
                    ErrorKind::NotFound
                );
                continue;
            };
            let listed = live
                .iter()
                .filter(|_| *mode != Mode::Degenerate)
                .map(|vintage| Some(vintage.version.to_string()));
            assert_eq!(
                plain(
                    &library
                        .vintages(name, &at_commit(ReadOptions::new()))
                        .unwrap(),
                    "version"
                ),
                listed.collect::<Vec<_>>()
            );
            super::queries::check(&library, name, symbol, commit, random);
            for time in -1..AS_OFS {
                let (mut known, mut options) = (
                    symbol.known(time, at),
                    at_commit(as_of(time)).provenance(random.bool()),
                );
                if random.u8(0..3) == 0 {
                    let start = random.i64(-1..TIMES);
                    let end = random.i64(start..=TIMES);
                    known.rows.retain(|time, _| (start..=end).contains(time));
                    options = options
                        .start(Time::from_nanos(start))
                        .end(Time::from_nanos(end));
                }
                let batch = library.read_as_of(name, &options).unwrap();
                let columns = if time < first.as_of {
                    &first.columns
                } else {
                    &known.columns
                };
                assert_rows(
                    &batch,
                    &known,
                    columns,
                    options.provenance,
                    &format!("in {mode} {name} as of {time} at {commit:?}"),
                );
                if let Some(column) = batch.column_by_name("n") {
                    assert_eq!(
                        *column.data_type() == DataType::Float64,
                        symbol.stored(at).any(|vintage| vintage.is_wide)
                    );
                }
            }
        }
    }
}
