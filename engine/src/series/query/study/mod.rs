//! Studying revisions: the `triangle` of one column, and a `summary` of how it is revised.

mod summary;
mod triangle;

use std::ops::Range;

use vintagedb_format::{Column, Field, IdList};

use super::fields::{Showing, holds_no_values};
use super::reading::Reading;
use super::symbols::Series;
use crate::Result;
use crate::error::some_of;
use crate::schema::{LibraryEntry, Mode};
use crate::series::provenance::Provenances;
use crate::series::selection::Question;
pub(super) use summary::summary;
pub(super) use triangle::triangle;

/// Every value that each row of a symbol has had in one column, by id and then by vintage.
struct Values {
    ids: IdList,
    as_ofs: Vec<i64>,
    /// A removal is a null.
    column: Column,
}

impl Values {
    fn read(reading: Reading, series: &Series, field: &Field) -> Result<Self> {
        let cursor = reading.cursor(series, Question::All)?;
        let selected = cursor.rows(reading.reader, Question::All)?;
        let provenances = Provenances::of_selected(reading.reader, &selected)?;
        let each = provenances.iter().flat_map(Provenances::each);
        let as_ofs = each.map(|it| it.map_or(i64::MIN, |it| it.place.as_of));
        Ok(Self {
            ids: selected.ids()?,
            as_ofs: as_ofs.collect(),
            column: selected.column(field)?,
        })
    }

    /// The positions of each row's values.
    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        let ids = self.ids.ids();
        let mut start = 0;
        std::iter::from_fn(move || {
            let id = (start < ids.len()).then(|| ids.at(start))?;
            let end = (start..ids.len()).find(|at| ids.at(*at) != id);
            let end = end.unwrap_or(ids.len());
            Some(std::mem::replace(&mut start, end)..end)
        })
    }
}

/// Refuses a library whose rows have no identity from one vintage to the next.
pub(super) fn check_is_revised(library: &LibraryEntry) -> Result<()> {
    if library.mode != Mode::Events {
        return Ok(());
    }
    Err(invalid!(
        "library {:?} holds events, which are added and removed but never revised; read its history",
        library.name
    ))
}

/// The one column that a read names, or that the symbols have.
fn only_field(reading: Reading, series: &[Series]) -> Result<Field> {
    reading.refuse_ahead_and_stated()?;
    let fields = reading.fields(series, Showing::Ever)?;
    if let [only] = &fields[..] {
        return Ok(only.clone());
    }
    if let ([], Some([named, ..])) = (&fields[..], reading.options.columns.as_deref()) {
        return Err(holds_no_values(named));
    }
    let names = some_of(fields.iter().map(|field| format!("{:?}", field.name)));
    Err(invalid!(
        "this is about one column of values; name it. The columns are: {names}"
    ))
}
