//! Finding the records in a JSON object, where no path to them is given.

use jiter::Peek;
use vintagedb::Result;

use super::cursor::Cursor;
use crate::warnings::first_names;

/// So many arrays are kept, which is enough for any message.
const MOST_KEPT: usize = 16;
const ADVICE: &str = "choose with --records PATH, in which {NAME} stands for every key";

/// An array that could hold rows: one with objects or arrays in it.
struct Candidate {
    keys: Vec<String>,
    /// How many records it holds, if it starts with one.
    records: usize,
}

impl Candidate {
    fn path(&self) -> String {
        self.keys.join(".")
    }
}

/// The arrays under the first value of a file.
#[derive(Default)]
pub(super) struct Survey {
    /// The longest come first.
    kept: Vec<Candidate>,
    count: usize,
}

impl Survey {
    /// Reads the value at the cursor.
    pub fn of(cursor: &mut Cursor) -> Result<Self> {
        let mut survey = Self::default();
        survey.visit(cursor, &mut Vec::new())?;
        Ok(survey)
    }

    fn visit(&mut self, cursor: &mut Cursor, keys: &mut Vec<String>) -> Result<()> {
        match cursor.peek(keys.len())? {
            Peek::Array => self.visit_array(cursor, keys),
            Peek::Object => {
                let mut next = cursor.next_key(true)?;
                while let Some(key) = next {
                    keys.push(key);
                    self.visit(cursor, keys)?;
                    keys.pop();
                    next = cursor.next_key(false)?;
                }
                Ok(())
            }
            _ => cursor.skip(keys.len()),
        }
    }

    fn visit_array(&mut self, cursor: &mut Cursor, keys: &[String]) -> Result<()> {
        let depth = keys.len() + 1;
        let mut items = 0;
        let mut starts_with_record = false;
        let mut could_hold_rows = false;
        while cursor.next_item(items == 0)? {
            let kind = cursor.peek(depth)?;
            starts_with_record |= items == 0 && kind == Peek::Object;
            could_hold_rows |= matches!(kind, Peek::Object | Peek::Array);
            cursor.skip(depth)?;
            items += 1;
        }
        if could_hold_rows {
            let records = if starts_with_record { items } else { 0 };
            let place = self.kept.partition_point(|it| it.records >= records);
            let keys = keys.to_vec();
            self.kept.insert(place, Candidate { keys, records });
            self.kept.truncate(MOST_KEPT);
            self.count += 1;
        }
        Ok(())
    }

    /// The keys that lead to the longest array of records, if there is one.
    pub fn longest(&self) -> Result<Option<&[String]>> {
        match &self.kept[..] {
            [] | [Candidate { records: 0, .. }, ..] => Ok(None),
            [longest, rival, ..] if rival.records == longest.records => Err(invalid!(
                "both {:?} and {:?} hold records; {ADVICE}",
                longest.path(),
                rival.path()
            )),
            [longest, ..] => Ok(Some(&longest.keys)),
        }
    }

    /// The paths of the arrays after the first so many, for a message.
    fn paths_after(&self, passed: usize) -> String {
        let paths = Vec::from_iter(self.kept.iter().skip(passed).map(Candidate::path));
        first_names(&paths, self.count - passed)
    }

    /// What to say where only the longest array is read.
    pub fn warning(&self) -> Option<String> {
        let longest = self.kept.first().filter(|_| self.count > 1)?;
        Some(format!(
            "only the longest array of records is read, {:?}, which leaves out {}; {ADVICE}",
            longest.path(),
            self.paths_after(1)
        ))
    }

    /// Where the records are, for one who has looked for them elsewhere.
    pub fn directions(&self) -> String {
        match self.kept.first() {
            Some(top) if top.keys.is_empty() => {
                "the file is one array, whose items count from 0".into()
            }
            None => "name the keys from the top of the file down, with dots between them".into(),
            _ => format!("the file has arrays under {}", self.paths_after(0)),
        }
    }
}
