//! Finding the records in a JSON file.

use serde_json::Value;
use vintagedb::Result;

use crate::warnings::quoted_names;

/// The records of a file, and what it holds besides.
#[derive(Default)]
pub(super) struct Records {
    pub records: Vec<Value>,
    /// The keys that lead to them, where they stand inside an object.
    path: Option<String>,
    /// The paths of the other arrays that could hold rows.
    left_out: Vec<String>,
}

/// An array that could hold rows: one with objects or arrays in it.
struct Candidate<'a> {
    path: String,
    items: &'a mut Vec<Value>,
}

impl Candidate<'_> {
    /// How many records it holds, if it starts with one.
    fn record_count(&self) -> usize {
        if self.items.first().is_some_and(Value::is_object) {
            self.items.len()
        } else {
            0
        }
    }
}

fn could_be_row(item: &Value) -> bool {
    item.is_object() || item.is_array()
}

fn find_candidates<'a>(path: String, value: &'a mut Value, found: &mut Vec<Candidate<'a>>) {
    match value {
        Value::Array(items) if items.iter().any(could_be_row) => {
            found.push(Candidate { path, items });
        }
        Value::Object(members) => {
            for (key, member) in members {
                let member_path = if path.is_empty() {
                    key.clone()
                } else {
                    format!("{path}.{key}")
                };
                find_candidates(member_path, member, found);
            }
        }
        _ => {}
    }
}

impl Records {
    /// Values that are each a record.
    pub fn plain(records: Vec<Value>) -> Self {
        Self {
            records,
            ..Self::default()
        }
    }

    /// The records of a file that holds just these values.
    pub fn among(mut values: Vec<Value>) -> Result<Self> {
        let inside = match &mut values[..] {
            [Value::Array(items)] => Some(Self::plain(std::mem::take(items))),
            [only] => Self::longest_inside(only)?,
            _ => None,
        };
        Ok(inside.unwrap_or_else(|| Self::plain(values)))
    }

    /// The longest array of records anywhere under an object.
    fn longest_inside(object: &mut Value) -> Result<Option<Self>> {
        let mut candidates = Vec::new();
        find_candidates(String::new(), object, &mut candidates);
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.record_count()));
        let [longest, others @ ..] = &mut candidates[..] else {
            return Ok(None);
        };
        if longest.record_count() == 0 {
            return Ok(None);
        }
        if let Some(rival) = others.first()
            && rival.record_count() == longest.record_count()
        {
            return Err(invalid!(
                "both {:?} and {:?} hold records; save the one that you mean as a file of its own",
                longest.path,
                rival.path
            ));
        }
        Ok(Some(Self {
            records: std::mem::take(longest.items),
            path: Some(longest.path.clone()),
            left_out: others.iter().map(|other| other.path.clone()).collect(),
        }))
    }

    /// How the file was understood.
    pub fn format(&self) -> String {
        match &self.path {
            Some(path) => format!("JSON, records under {path:?}"),
            None => "JSON".into(),
        }
    }

    pub fn warning(&self) -> Option<String> {
        if self.left_out.is_empty() {
            return None;
        }
        let path = self.path.as_ref()?;
        Some(format!(
            "only the longest array of records is read, {path:?}, which leaves out {}; \
             to read another, save it as a file of its own",
            quoted_names(&self.left_out)
        ))
    }
}
