//! The columns of a caller's frame, before each has its role.

use std::collections::HashSet;

use arrow_array::{Array, RecordBatch};
use vintagedb_format::{Column, limits};

use super::column_names::{
    AS_OF, FETCHED_AT, PROVENANCE, RECONSTRUCTED, RETRACTED, SOURCE, SOURCE_URL, VALID_TIME,
    VERSION,
};
use super::options::VintageOptions;
use crate::Result;
use crate::columns::from_arrow;
use crate::error::{Remedy, some_of};

/// A caller's array as a column. An error names it.
pub(super) fn named_column(name: &str, array: &dyn Array) -> Result<Column> {
    from_arrow(array).map_err(|error| error.within(format_args!("column {name:?}")))
}

/// The provenance columns of a frame that was read from a store.
pub(super) struct GivenProvenance {
    pub as_of: Column,
    pub version: Column,
    pub source: Column,
    pub source_url: Column,
    pub fetched_at: Column,
    pub reconstructed: Column,
}

/// A caller's columns, from which a write takes those with a role.
pub(super) struct GivenColumns(pub Vec<(String, Column)>);

impl GivenColumns {
    pub fn new(batch: &RecordBatch) -> Result<Self> {
        let limit = limits::NAME_BYTES;
        let mut seen = HashSet::new();
        let mut columns = Vec::new();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let name = field.name();
            if !(1..=limit).contains(&name.len()) {
                let number = columns.len() + 1;
                return Err(invalid!(
                    "column number {number} needs a name of 1 to {limit} bytes; rename it"
                ));
            }
            if !seen.insert(name) {
                return Err(invalid!("two columns are named {name:?}; rename one"));
            }
            columns.push((name.clone(), named_column(name, array)?));
        }
        Ok(Self(columns))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(held, _)| held == name)
    }

    /// Takes a column out. `advice` says how to mend a frame that lacks it.
    pub fn take(&mut self, name: &str, advice: &str) -> Result<Column> {
        let Some(position) = self.0.iter().position(|(held, _)| held == name) else {
            let names = some_of(self.0.iter().map(|(name, _)| format!("{name:?}")));
            return Err(invalid!(
                "there is no column {name:?} (the others are: {names}); {advice}"
            ));
        };
        let (_, column) = self.0.remove(position);
        Ok(column)
    }

    /// Takes the valid_times out as they were given, from the column that the options name.
    pub fn take_valid_time(&mut self, options: &VintageOptions) -> Result<Column> {
        let Some(name) = &options.time_column else {
            let advice = "give that name to the column of the times that the rows describe, or name it as time_column";
            return self.take(VALID_TIME, advice);
        };
        let times = self.take(name, "name the column of the times that the rows describe")?;
        if self.has(VALID_TIME) {
            return Err(invalid!(
                "column {name:?} is the valid_time, and another has that name; rename or drop the other"
            ));
        }
        Ok(times)
    }

    /// Takes out a column for each of these keys.
    pub fn take_keys(&mut self, keys: &[String]) -> Result<Vec<(String, Column)>> {
        let advice = "it is a key, so every row needs it";
        keys.iter()
            .map(|key| Ok((key.clone(), self.take(key, advice)?)))
            .collect()
    }

    /// Takes the provenance columns out, if the whole set is there.
    pub fn take_provenance(&mut self) -> Result<Option<GivenProvenance>> {
        if !PROVENANCE.iter().all(|name| self.has(name)) {
            return Ok(None);
        }
        Ok(Some(GivenProvenance {
            as_of: self.take(AS_OF, "")?,
            version: self.take(VERSION, "")?,
            source: self.take(SOURCE, "")?,
            source_url: self.take(SOURCE_URL, "")?,
            fetched_at: self.take(FETCHED_AT, "")?,
            reconstructed: self.take(RECONSTRUCTED, "")?,
        }))
    }

    /// Refuses what is left of the reserved names.
    pub fn check_reserved(&self) -> Result<()> {
        let mut reserved = PROVENANCE.into_iter().chain([RETRACTED]);
        let error = match reserved.find(|name| self.has(name)) {
            None => return Ok(()),
            Some(AS_OF) => invalid!(
                "the column name \"as_of\" is reserved; rename the column, or load the frame with \
                 it as the as_of column"
            ),
            Some(name) => invalid!(
                "the column name {name:?} is reserved for provenance; rename the column, or, if it \
                 says when each row became known, load the frame with it as the as_of column"
            ),
        };
        Err(error.with_remedies(&[Remedy::Rename, Remedy::AsOfColumn]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reserved_name_is_refused_with_both_ways_out() {
        let columns = GivenColumns(vec![("source".into(), Column::of_texts(["x"]))]);
        let error = columns.check_reserved().unwrap_err();
        assert_eq!(
            crate::error::remedies(&error),
            [Remedy::Rename, Remedy::AsOfColumn]
        );
    }
}
