//! JSON records: an array of objects, an object per line, or such arrays under keys.

mod cells;
mod cursor;
mod path;
mod survey;

use std::collections::HashMap;

use arrow_array::builder::ArrayBuilder;
use jiter::Peek;
use vintagedb::Result;

use super::builder::ColumnBuilder;
use super::text::Text;
use super::{PIECE_CELLS, Pieces};
use crate::Reading;
use crate::sheet::{Column, MOST_COLUMNS, Origin, Sheet};
use cells::Record;
use cursor::Cursor;
use path::{Step, Walk};
use survey::Survey;

/// Records that share few keys make a table of mostly empty cells. It may have this many, and this
/// many more for each byte of the file.
const MOST_EMPTY_CELLS: usize = 100_000_000;
const EMPTY_CELLS_PER_BYTE: usize = 8;

/// Whether a text starts with an object, or with an array that could hold records.
pub(super) fn starts(text: &str) -> bool {
    let text = text.trim_start();
    match text.strip_prefix('[') {
        Some(items) => items.trim_start().starts_with(['{', ']']),
        None => text.starts_with('{'),
    }
}

struct JsonFile {
    walk: Walk,
    /// The path that the user gave.
    stated_path: Option<String>,
    /// What every piece says of the file.
    format: String,
    warning: Option<String>,
    piece_bytes: usize,
    /// A column for each key so far.
    columns: Vec<ColumnBuilder>,
    places: HashMap<String, usize>,
    has_ended: bool,
}

impl JsonFile {
    fn next_piece(&mut self) -> Result<Option<Sheet>> {
        if self.has_ended {
            return Ok(None);
        }
        let rows_before = self.walk.records;
        let end = self.walk.cursor.bytes + self.piece_bytes;
        let mut rows = 0;
        // Keys on the way are repeated in each row, so cells may have more bytes than the file.
        let mut cell_bytes = 0;
        while self.walk.cursor.bytes < end
            && cell_bytes < self.piece_bytes
            && rows * self.columns.len() < PIECE_CELLS
        {
            let Some(record) = self.walk.next_record()? else {
                self.finish()?;
                break;
            };
            cell_bytes += self.add(rows, record)?;
            rows += 1;
        }
        let mut origin = Origin::counted(&self.format, rows_before, rows);
        origin.warnings.extend(self.warning.clone());
        if self.stated_path.is_none() {
            origin.advice = Some("if the rows lie deeper in the file, give --records");
        }
        let columns = self.columns.iter_mut().map(|it| filled_up(it, rows));
        Sheet::new(columns.collect(), origin).map(Some)
    }

    /// Adds a record as a row of the piece, and tells how many bytes its cells have.
    fn add(&mut self, row: usize, record: Record) -> Result<usize> {
        let places = Vec::from_iter(record.iter().map(|(key, _)| self.place_of(key)));
        let room = MOST_EMPTY_CELLS + EMPTY_CELLS_PER_BYTE * self.walk.cursor.bytes;
        let width = self.columns.len();
        if width > MOST_COLUMNS || width * self.walk.records > room {
            return Err(invalid!(
                "row {}: the records have too many different keys to be a table; \
                 if the keys are data, take them into a column with {{NAME}} in --records",
                self.walk.records
            ));
        }
        let mut bytes = 0;
        // Of a key that stands twice, the last value counts.
        for (at, (_, cell)) in places.into_iter().zip(record).rev() {
            let cells = &mut self.columns[at].cells;
            if let Some(lacking) = row.checked_sub(cells.len()) {
                bytes += cell.as_ref().map_or(0, String::len);
                cells.append_nulls(lacking);
                cells.append_option(cell);
            }
        }
        Ok(bytes)
    }

    fn place_of(&mut self, key: &str) -> usize {
        if let Some(at) = self.places.get(key) {
            return *at;
        }
        self.places.insert(key.into(), self.columns.len());
        self.columns.push(ColumnBuilder::new(key.into()));
        self.columns.len() - 1
    }

    /// Refuses a path that led nowhere.
    fn finish(&mut self) -> Result<()> {
        self.has_ended = true;
        let Some(path) = self.stated_path.as_ref().filter(|_| !self.walk.has_arrived) else {
            return Ok(());
        };
        self.walk.cursor.rewind()?;
        let directions = Survey::of(&mut self.walk.cursor)?.directions();
        Err(invalid!(
            "there is nothing under the path {path:?} of --records; {directions}"
        ))
    }
}

/// The cells of a piece, with nulls for the last records if they lack its key.
fn filled_up(builder: &mut ColumnBuilder, rows: usize) -> Column {
    builder.cells.append_nulls(rows - builder.cells.len());
    Column::untyped(builder.name.clone(), builder.cells.finish())
}

/// The arrays of a file that is one object. In any other, the values at the top are the records.
fn survey_lone_object(cursor: &mut Cursor) -> Result<Survey> {
    if cursor.peek(0)? != Peek::Object {
        return Ok(Survey::default());
    }
    let survey = Survey::of(cursor)?;
    let is_alone = cursor.is_at_end()?;
    cursor.rewind()?;
    Ok(if is_alone { survey } else { Survey::default() })
}

pub(super) fn open(text: Text, reading: &Reading) -> Result<Pieces> {
    let mut cursor = Cursor::new(text);
    let mut path = reading.records.clone();
    let mut steps = Vec::new();
    let mut warning = None;
    if let Some(path) = &path {
        steps = path::steps(path)?;
    } else {
        let survey = survey_lone_object(&mut cursor)?;
        if let Some(keys) = survey.longest()? {
            path = Some(keys.join("."));
            steps.extend(keys.iter().cloned().map(Step::Key));
            warning = survey.warning();
        }
    }
    let mut file = JsonFile {
        walk: Walk::new(cursor, steps),
        stated_path: reading.records.clone(),
        format: path.map_or("JSON".into(), |it| format!("JSON, records under {it:?}")),
        warning,
        piece_bytes: reading.piece_bytes(),
        columns: Vec::new(),
        places: HashMap::new(),
        has_ended: false,
    };
    Ok(Box::new(move || file.next_piece()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::sheet_of;

    #[test]
    fn the_longest_array_of_records_is_read() -> Result<()> {
        let reading = Reading::default();
        let json = r#"{"notes": [{"n": 1}], "in": {"data": [{"a": 1}, {"b": "x"}]}}"#;
        let sheet = sheet_of(&reading, json)?;
        assert_eq!(sheet.format(), r#"JSON, records under "in.data""#);
        assert_eq!([0, 1].map(|column| sheet.cell(column, 1)), ["", "x"]);
        assert!(
            reading
                .warnings
                .take()
                .concat()
                .contains(r#"leaves out "notes""#)
        );
        Ok(())
    }

    #[test]
    fn a_file_reads_the_same_wherever_its_pieces_end() -> Result<()> {
        let json = r#"{"skip": [1e3, "é\u00e9\"", {"x": -Infinity}], "in": {
            "ä": [{"a": -12345.678e1, "b": " long enough to pass the margin "}, {"a": NaN}],
            "o": {"a": 12345678901234567890123, "b": [true, null]}}}"#;
        for piece_bytes in 1..json.len() {
            let reading = Reading {
                records: Some("in.{key}".into()),
                piece_bytes: Some(piece_bytes),
                ..Reading::default()
            };
            let sheet = sheet_of(&reading, json)?;
            let row = |row| [0, 1, 2].map(|column| sheet.cell(column, row)).join("|");
            let expected = [
                "ä|-123456.78|long enough to pass the margin",
                "ä|NaN|",
                "o|12345678901234567890123|[true,null]",
            ];
            assert_eq!([0, 1, 2].map(row), expected, "{piece_bytes}");
        }
        Ok(())
    }
}
