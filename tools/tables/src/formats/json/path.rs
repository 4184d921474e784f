//! The way from the top of a JSON file to its records, such as `items.{item}.{unit}`.

use jiter::Peek;
use vintagedb::{Error, Result};

use super::cells::{self, Record};
use super::cursor::Cursor;

/// The column of a value that stands where a record was expected.
const LONE_VALUE: &str = "value";

#[derive(PartialEq)]
pub(super) enum Step {
    Key(String),
    /// Every key, which becomes a cell of this column.
    Each(String),
}

impl Step {
    /// In an array, a number chooses one item, counted from 0.
    fn position(&self) -> Option<usize> {
        match self {
            Self::Key(key) => key.parse().ok(),
            Self::Each(_) => None,
        }
    }
}

pub(super) fn steps(path: &str) -> Result<Vec<Step>> {
    let step = |part: &str| match part.strip_prefix('{').and_then(|it| it.strip_suffix('}')) {
        Some("") => Err(invalid!(
            "{{}} in --records needs the name of a column, as in {{item}}"
        )),
        Some(column) => Ok(Step::Each(column.trim().into())),
        None => Ok(Step::Key(part.into())),
    };
    path.split('.').map(step).collect()
}

/// How many steps a key takes, if it lies on the way. A key may have dots of its own.
fn steps_taken(steps: &[Step], key: &str) -> Option<usize> {
    let is = |step: &Step, part: &str| matches!(step, Step::Key(own) if own == part);
    let first = steps.first()?;
    if matches!(first, Step::Each(_)) || is(first, key) {
        return Some(1);
    }
    let parts = key.split('.');
    let count = parts.clone().count();
    let mut pairs = steps.get(..count)?.iter().zip(parts);
    pairs.all(|(step, part)| is(step, part)).then_some(count)
}

/// An array or an object that the walk is in.
struct Entered {
    is_array: bool,
    /// The steps and the columns that led to it.
    steps: usize,
    columns: usize,
    /// How many of its values were met.
    values: usize,
}

/// Gives the records at the end of a path, one by one. Arrays on the way are entered.
pub(super) struct Walk {
    pub cursor: Cursor,
    steps: Vec<Step>,
    entered: Vec<Entered>,
    /// The keys on the way to the value at hand that become cells.
    keys: Record,
    /// Whether anything stood at the end of the path.
    pub has_arrived: bool,
    pub records: usize,
}

impl Walk {
    pub fn new(cursor: Cursor, steps: Vec<Step>) -> Self {
        Self {
            cursor,
            steps,
            entered: Vec::new(),
            keys: Vec::new(),
            has_arrived: false,
            records: 0,
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>> {
        while let Some(steps) = self.next_value()? {
            let depth = self.entered.len();
            let kind = self.cursor.peek(depth)?;
            let is_at_end = steps == self.steps.len();
            let is_item = (self.entered.last()).is_some_and(|it| it.is_array && it.steps == steps);
            self.has_arrived |= is_at_end;
            let own = match (kind, is_at_end) {
                (Peek::Object, true) => self.cursor.parse(cells::record)?,
                (_, true) if is_item || (depth == 0 && kind != Peek::Array) => {
                    return Err(self.no_record(kind));
                }
                (Peek::Array | Peek::Object, _) => {
                    self.enter(kind, steps);
                    continue;
                }
                (_, true) => vec![(LONE_VALUE.into(), self.cursor.parse(cells::cell)?)],
                (_, false) => {
                    self.cursor.skip(depth)?;
                    continue;
                }
            };
            return self.with_keys(own).map(Some);
        }
        Ok(None)
    }

    fn no_record(&self, kind: Peek) -> Error {
        let row = self.records + 1;
        let as_array = match self.entered.last().filter(|_| kind == Peek::Array) {
            Some(array) => format!(
                ", or if it holds them, end the path of --records with its position, {}",
                array.values - 1
            ),
            None => String::new(),
        };
        invalid!(
            "row {row} is not an object; write records such as {{\"valid_time\": ...}}{as_array}"
        )
    }

    fn enter(&mut self, kind: Peek, steps: usize) {
        self.entered.push(Entered {
            is_array: kind == Peek::Array,
            steps,
            columns: self.keys.len(),
            values: 0,
        });
    }

    fn with_keys(&mut self, mut own: Record) -> Result<Record> {
        self.records += 1;
        for (column, _) in &self.keys {
            if own.iter().any(|(key, _)| key == column) {
                return Err(invalid!(
                    "row {} has a key {column:?} of its own; \
                     give {{{column}}} in --records another name",
                    self.records
                ));
            }
        }
        own.splice(..0, self.keys.iter().cloned());
        Ok(own)
    }

    /// Moves on to the next value that lies on the way, and tells how many steps lead to it.
    fn next_value(&mut self) -> Result<Option<usize>> {
        while let Some(inner) = self.entered.last_mut() {
            let Entered { steps, values, .. } = *inner;
            let is_first = values == 0;
            inner.values += 1;
            self.keys.truncate(inner.columns);
            if inner.is_array {
                if self.cursor.next_item(is_first)? {
                    match self.steps.get(steps).and_then(Step::position) {
                        None => return Ok(Some(steps)),
                        Some(wanted) if wanted == values => return Ok(Some(steps + 1)),
                        Some(_) => self.cursor.skip(self.entered.len())?,
                    }
                    continue;
                }
            } else if let Some(key) = self.cursor.next_key(is_first)? {
                let Some(taken) = steps_taken(&self.steps[steps..], &key) else {
                    self.cursor.skip(self.entered.len())?;
                    continue;
                };
                if let Step::Each(column) = &self.steps[steps] {
                    self.keys.push((column.clone(), Some(key.trim().into())));
                }
                return Ok(Some(steps + taken));
            }
            self.entered.pop();
        }
        Ok((!self.cursor.is_at_end()?).then_some(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_with_dots_takes_several_steps() -> Result<()> {
        let path = steps("v1.2.{unit}")?;
        assert_eq!(steps_taken(&path, "v1.2"), Some(2));
        assert_eq!(steps_taken(&path, "v1"), Some(1));
        assert_eq!(steps_taken(&path, "v1.3"), None);
        assert_eq!(steps_taken(&path[2..], "a.b"), Some(1));
        Ok(())
    }
}
