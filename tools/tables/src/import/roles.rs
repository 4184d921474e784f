//! Which column of a sheet plays which role.

use vintagedb::Result;

use super::options::Roles;
use crate::warnings::quoted_names;
use crate::{Reading, Sheet, ValidTimes};

/// The columns that a read with provenance adds. They count as such only all together.
pub(super) const PROVENANCE: [&str; 6] = [
    "as_of",
    "version",
    "source",
    "source_url",
    "fetched_at",
    "vintage_reconstructed",
];

/// The places of a sheet's columns, by their roles.
pub(super) struct Places {
    pub time: usize,
    pub symbols: Vec<usize>,
    pub keys: Vec<usize>,
    pub as_of: Option<usize>,
    /// One for each of [`PROVENANCE`], or none.
    pub provenance: Vec<usize>,
    /// All these, and those that help to tell the time. The other columns hold values.
    pub taken: Vec<usize>,
}

impl Places {
    pub fn find(sheet: &Sheet, roles: &Roles, reading: &Reading) -> Result<Self> {
        let symbols = sheet.require_all(roles.symbol_columns(), "--symbol-column")?;
        let keys = sheet.require_all(&roles.key_columns, "--key-column")?;
        let as_of = sheet.require_if_named(roles.as_of_column(), "--as-of-column")?;
        let provenance: Option<Vec<usize>> =
            PROVENANCE.iter().map(|name| sheet.find(name)).collect();
        let provenance = provenance.unwrap_or_default();
        let helpers = ValidTimes::new(reading).helpers(sheet)?;

        let mut taken = symbols.clone();
        taken.extend(&keys);
        taken.extend(as_of);
        taken.extend(&provenance);
        taken.extend(helpers.into_iter().flatten());
        let time = reading.time_column(sheet, roles.time_column.as_deref(), &taken)?;
        taken.push(time);
        Ok(Self {
            time,
            symbols,
            keys,
            as_of,
            provenance,
            taken,
        })
    }

    /// The as_of among the columns of provenance.
    pub fn provenance_as_of(&self) -> Option<usize> {
        self.provenance.first().copied()
    }

    /// The columns that tell one vintage of one symbol and key from another.
    pub fn vintage_keys(&self) -> Vec<usize> {
        let mut keys = self.symbols.clone();
        keys.extend(&self.keys);
        keys.extend(self.as_of);
        keys.extend(self.provenance_as_of());
        keys
    }

    /// The columns of values: those that are named, or else all that have no other role.
    pub fn values(&self, sheet: &Sheet, roles: &Roles, reading: &Reading) -> Result<Vec<usize>> {
        let mut chosen = sheet.require_all(&roles.value_columns, "--columns")?;
        if chosen.is_empty() {
            chosen.extend(0..sheet.columns.len());
        }
        chosen.retain(|at| !self.taken.contains(at));
        if !roles.is_long() && roles.value_columns.is_empty() {
            leave_out_times(sheet, &mut chosen, reading);
        }
        // Such a column's header and release date are those of another file.
        if reading.as_of_row.is_some() {
            chosen.retain(|at| !sheet.columns[*at].is_absent);
        }
        Ok(chosen)
    }
}

/// Among columns that are each a symbol or a vintage, a further column of times is none. It may
/// hold the ends of the intervals.
fn leave_out_times(sheet: &Sheet, columns: &mut Vec<usize>, reading: &Reading) {
    let is_time = |at: &usize| {
        let column = &sheet.columns[*at];
        // Plain numbers may fit a format such as %Y by chance.
        let could_be_numbers = column.is_untyped && column.evidence.is_all_numbers();
        reading.holds_times(sheet, *at) && !could_be_numbers
    };
    let (times, others): (Vec<usize>, Vec<usize>) = columns.iter().copied().partition(is_time);
    if times.is_empty() || others.is_empty() {
        return;
    }
    let names = Vec::from_iter(times.iter().map(|at| &sheet.columns[*at].name));
    let message = format!(
        "{} is left out, as it holds times and the other columns do not",
        quoted_names(&names)
    );
    reading.warnings.add(&message, sheet.complain(&message));
    *columns = others;
}
