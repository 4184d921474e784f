//! Comparing a store's reads of each shape with the model's.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use fastrand::Rng;
use vintagedb::{
    Attributes, ErrorKind, JoinOptions, Library, Match, ReadOptions, Result, Store, SymbolOptions,
    Time, Where,
};

use super::LAST;
use super::model::{Id, KEYS, Known, NEWEST, Row, Shape, Symbol, Vintage, overlay};
use crate::frames::{as_of, cells, frame, instants, names, nanos};

/// A row of a result: its time, its position in `KEYS` or 0, and its values unless it has none.
type Line = (i64, usize, Option<Row>);

fn integers(batch: &RecordBatch, name: &str) -> Vec<Option<i64>> {
    match batch.column_by_name(name) {
        Some(column) => cells(column)
            .into_iter()
            .map(|cell| cell?.parse().ok())
            .collect(),
        None => vec![None; batch.num_rows()],
    }
}

/// The rows of a result, whose values are in the columns with this ending.
fn lines(batch: &RecordBatch, ending: &str) -> Vec<Line> {
    let times = batch
        .column_by_name("valid_time")
        .map_or(vec![0; batch.num_rows()], nanos);
    let fuels = batch.column_by_name("fuel").map(cells);
    let [units, xs, ys] = ["unit".into(), format!("x{ending}"), format!("y{ending}")]
        .map(|name| integers(batch, &name));
    let line = |row: usize| {
        let is_own = |key: &(&str, i64)| {
            fuels
                .as_ref()
                .is_none_or(|it| it[row].as_deref() == Some(key.0) && units[row] == Some(key.1))
        };
        (
            times[row],
            KEYS.iter().position(is_own).unwrap(),
            xs[row].map(|x| (x, ys[row])),
        )
    };
    (0..batch.num_rows()).map(line).collect()
}

/// Reads one symbol or table at one commit.
pub struct Reader<'a> {
    pub store: &'a Store,
    pub symbol: &'a Symbol,
    pub at: u64,
}

impl Reader<'_> {
    fn library(&self) -> Result<(Library, &str)> {
        let (library, name) = self.symbol.names_at(self.at);
        let at = (self.at != NEWEST).then(|| self.at.into());
        Ok((self.store.library_at(library, at.as_ref())?, name))
    }

    fn options(&self, limit: i64) -> ReadOptions {
        let mut options = as_of(limit);
        options.at_commit = (self.at != NEWEST).then(|| self.at.into());
        options
    }

    fn table(&self) -> Option<vintagedb::Table> {
        self.symbol
            .shape
            .is_table()
            .then(|| self.store.table(self.symbol.names_at(self.at).0))
    }

    fn read(&self, options: &ReadOptions) -> Result<RecordBatch> {
        match self.table() {
            Some(table) => table.read(options),
            None => self
                .library()
                .and_then(|(library, name)| library.read_as_of(name, options)),
        }
    }

    fn history(&self, options: &ReadOptions) -> Result<RecordBatch> {
        match self.table() {
            Some(table) => table.history(options),
            None => self
                .library()
                .and_then(|(library, name)| library.history(name, options)),
        }
    }

    fn diff(&self, since: i64, options: &ReadOptions) -> Result<RecordBatch> {
        let since = Time::from_nanos(since);
        match self.table() {
            Some(table) => table.diff(since, options),
            None => self
                .library()
                .and_then(|(library, name)| library.diff(name, since, options)),
        }
    }

    fn metadata(&self, limit: i64) -> Result<Attributes> {
        let options = self.options(limit);
        match self.table() {
            Some(table) => table.metadata(&options),
            None => self
                .library()
                .and_then(|(library, name)| library.metadata(Some(name), &options)),
        }
    }

    /// A backward join of some requests, each an as_of and an id.
    fn join(&self, requests: &[(i64, Id)], options: &ReadOptions) -> Result<RecordBatch> {
        let (library, name) = self.library()?;
        let keys = || requests.iter().map(|(_, id)| KEYS[id.1]);
        let mut columns: Vec<(_, ArrayRef)> = vec![
            (
                "symbol",
                Arc::new(StringArray::from(vec![name; requests.len()])),
            ),
            ("as_of", instants(requests.iter().map(|request| request.0))),
        ];
        if self.symbol.shape.has_keys() {
            columns.push((
                "fuel",
                Arc::new(StringArray::from_iter_values(keys().map(|key| key.0))),
            ));
            columns.push((
                "unit",
                Arc::new(Int64Array::from_iter_values(keys().map(|key| key.1))),
            ));
        }
        let requests = frame(requests.iter().map(|request| request.1.0), columns);
        library.asof_join(
            &requests,
            &JoinOptions::new()
                .matching(Match::Backward)
                .read(options.clone()),
        )
    }

    /// All that can be read as of a time, whole and with its types, but for the symbol's name.
    pub fn everything(&self, limit: i64) -> Result<(Vec<RecordBatch>, Attributes)> {
        let options = self.options(limit).provenance(true);
        let witnessed = options.clone().exclude_reconstructed(true);
        let mut all = vec![
            self.read(&options)?,
            self.history(&options)?,
            self.diff(limit / 2, &options)?,
        ];
        // Before its first vintage a read has that one's columns.
        all.extend(Some(self.history(&witnessed)?).filter(|it| it.num_rows() > 0));
        if self.table().is_none() {
            let requests: Vec<_> = (0..40)
                .map(|at| (at % (limit + 1), (at % LAST, at as usize % KEYS.len())))
                .collect();
            let mut joined = self.join(&requests, &options)?;
            joined.remove_column(1);
            let (library, name) = self.library()?;
            all.extend([
                joined,
                library.first_release(name, &options)?,
                library.vintages(name, &options)?,
            ]);
        }
        Ok((all, self.metadata(limit)?))
    }

    fn line(&self, id: Id, row: Option<Row>) -> Line {
        (
            id.0,
            if self.symbol.shape.has_keys() {
                id.1
            } else {
                0
            },
            row,
        )
    }

    /// Compares every read with the model's. Returns false where the store has no such history.
    pub fn check(&self, random: &mut Rng) -> bool {
        match self.read(&self.options(LAST)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return !self.symbol.exists(self.at);
            }
            read => assert!(read.is_ok() && self.symbol.exists(self.at), "{read:?}"),
        }
        // A pin may keep a table's rows, and not the metadata that came after it.
        if self
            .metadata(LAST)
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
        {
            return false;
        }
        let questions = random.i64(0..=LAST);
        for limit in -1..=LAST {
            let view = View::random(self, limit, random);
            view.check_read();
            if limit == questions {
                view.check_changes(random.i64(-1..=limit));
                view.check_join(random);
                self.check_metadata(limit);
            }
        }
        true
    }

    fn check_metadata(&self, limit: i64) {
        let note = self.symbol.note(limit, self.at);
        assert_eq!(
            self.metadata(limit)
                .unwrap()
                .get("note")
                .map(|it| it.as_i64().unwrap()),
            note
        );
        if let Ok((library, name)) = self.library() {
            let choice = SymbolOptions::new()
                .as_of(Time::from_nanos(limit))
                .where_metadata(Where::new().any_of("note", [1]));
            let is_listed = note == Some(1) && !self.symbol.live(limit, self.at).is_empty();
            assert_eq!(
                library.find_symbols(&choice).unwrap(),
                Vec::from_iter(is_listed.then_some(name))
            );
        }
    }
}

/// Some rows of a symbol as of some time, in the store and in the model.
struct View<'a> {
    reader: &'a Reader<'a>,
    options: ReadOptions,
    limit: i64,
    live: Vec<&'a Vintage>,
    fuel: Option<&'static str>,
    times: (i64, i64),
}

impl<'a> View<'a> {
    fn random(reader: &'a Reader, limit: i64, random: &mut Rng) -> Self {
        let shape = reader.symbol.shape;
        let mut options = reader
            .options(limit)
            .exclude_reconstructed(random.u8(0..4) == 0);
        let mut live = reader.symbol.live(limit, reader.at);
        live.retain(|vintage| !(options.exclude_reconstructed && vintage.reconstructed));
        let fuel =
            (shape.has_keys() && random.u8(0..3) == 0).then(|| KEYS[random.usize(..KEYS.len())].0);
        options.where_keys = fuel.map(|fuel| Where::new().any_of("fuel", [fuel]));
        let mut times = (0, LAST);
        if !shape.is_table() && random.u8(0..3) == 0 {
            times.0 = random.i64(0..LAST);
            times.1 = random.i64(times.0..LAST);
            options = options
                .start(Time::from_nanos(times.0))
                .end(Time::from_nanos(times.1));
        }
        Self {
            reader,
            options,
            limit,
            live,
            fuel,
            times,
        }
    }

    /// The chosen rows after the first vintages.
    fn after(&self, count: usize) -> Known {
        let mut known = overlay(
            self.reader.symbol.shape.mode(),
            self.live[..count].iter().copied(),
        );
        known.retain(|id, _| {
            (self.times.0..=self.times.1).contains(&id.0)
                && self.fuel.is_none_or(|fuel| KEYS[id.1].0 == fuel)
        });
        known
    }

    fn known(&self, as_of: i64) -> Known {
        self.after(self.live.partition_point(|vintage| vintage.as_of <= as_of))
    }

    fn check_read(&self) {
        let read = self.reader.read(&self.options).unwrap();
        let known = self.known(self.limit).into_iter();
        let expected: Vec<Line> = known
            .map(|(id, (row, _))| self.reader.line(id, Some(row)))
            .collect();
        assert_eq!(
            lines(&read, ""),
            expected,
            "{:?} {:?}",
            self.reader.symbol.shape,
            self.options
        );
        if self.reader.symbol.shape.has_keys() && !expected.is_empty() {
            assert!(names(&read).ends_with(&["fuel", "unit", "x", "y"].map(String::from)));
        }
    }

    /// The model numbers the rows of a table without a key anew in each write, so it cannot follow one.
    fn check_changes(&self, since: i64) {
        if self.reader.symbol.shape == Shape::Table {
            return;
        }
        let states: Vec<Known> = (0..=self.live.len())
            .map(|count| self.after(count))
            .collect();
        let mut ids: Vec<Id> = states.iter().flat_map(Known::keys).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        let line_in =
            |known: &Known, id: &Id| self.reader.line(*id, known.get(id).map(|held| held.0));
        let mut expected = Vec::new();
        for id in &ids {
            let changes = states
                .windows(2)
                .zip(&self.live)
                .filter(|(pair, _)| pair[0].get(id) != pair[1].get(id));
            expected.extend(changes.map(|(pair, vintage)| (line_in(&pair[1], id), vintage.as_of)));
        }
        let history = self.reader.history(&self.options).unwrap();
        assert_eq!(
            Vec::from_iter(
                lines(&history, "")
                    .into_iter()
                    .zip(nanos(&history["as_of"]))
            ),
            expected
        );

        let (old, new) = (self.known(since), self.known(self.limit));
        let sides = ids.iter().map(|id| (line_in(&old, id), line_in(&new, id)));
        let diff = self.reader.diff(since, &self.options).unwrap();
        let found = lines(&diff, "_old").into_iter().zip(lines(&diff, "_new"));
        assert_eq!(
            Vec::from_iter(found),
            Vec::from_iter(sides.filter(|(old, new)| old != new))
        );
    }

    fn check_join(&self, random: &mut Rng) {
        if self.reader.symbol.shape.is_table() {
            return;
        }
        let request = |_| {
            (
                random.i64(-1..=LAST),
                (random.i64(0..=LAST), random.usize(..KEYS.len())),
            )
        };
        let requests: Vec<(i64, Id)> = (0..12).map(request).collect();
        let has_keys = self.reader.symbol.shape.has_keys();
        let expected = requests.iter().map(|(as_of, (time, key))| {
            let known = self.known(*as_of);
            known
                .iter()
                .rfind(|(id, _)| id.0 <= *time && (!has_keys || id.1 == *key))
                .map(|(_, (row, _))| *row)
        });
        let joined = self.reader.join(&requests, &self.options).unwrap();
        assert_eq!(
            Vec::from_iter(lines(&joined, "").into_iter().map(|line| line.2)),
            Vec::from_iter(expected)
        );
    }
}
