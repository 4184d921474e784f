//! The columns that say which vintage each row came from.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array, new_null_array};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, ScalarBuffer};
use arrow_schema::DataType;
use vintagedb_format::Column;

use crate::columns::{BatchBuilder, time_array, to_arrow};
use crate::schema::VintageEntry;
use crate::series::column_names::{AS_OF, FETCHED_AT, RECONSTRUCTED, SOURCE, SOURCE_URL, VERSION};
use crate::series::provenance::{Provenance, Provenances, Source};
use crate::series::reader::Reader;
use crate::series::selected::Selected;
use crate::{Result, machine};

/// Adds the provenance of the selected rows.
pub(super) fn with_provenance(
    reader: Reader,
    batch: BatchBuilder,
    selected: &Selected,
) -> Result<BatchBuilder> {
    Columns::new(&Provenances::of_selected(reader, selected)?).added_to(batch)
}

/// Adds the provenance columns of some vintages, a row for each.
pub(crate) fn provenance_table<'v>(
    batch: BatchBuilder,
    vintages: impl IntoIterator<Item = &'v VintageEntry>,
) -> Result<BatchBuilder> {
    Columns::new(&[Provenances::of_vintages(vintages)]).added_to(batch)
}

/// Makes the columns of some rows. A row without a vintage is null in all.
struct Columns<'a> {
    parts: &'a [Provenances],
    rows: usize,
}

impl<'a> Columns<'a> {
    fn new(parts: &'a [Provenances]) -> Self {
        let rows = parts.iter().flat_map(|part| &part.rows);
        Self {
            parts,
            rows: rows.map(|same| same.rows).sum(),
        }
    }

    fn added_to(&self, batch: BatchBuilder) -> Result<BatchBuilder> {
        let nulls = self.nulls_unless(|_, _| true);
        let as_ofs = self.numbers(|row| row.place.as_of)?;
        let versions = self.numbers(|row| row.place.version as i64)?;
        let fetched_at = self.numbers(|row| row.fetched_at)?;
        let reconstructed = self.flags(|_, row| row.reconstructed).finish();
        let reconstructed = BooleanArray::new(reconstructed, nulls.clone());
        Ok(batch
            .with(AS_OF, time_array(as_ofs, nulls.clone()))
            .with(VERSION, Arc::new(Int64Array::new(versions, nulls.clone())))
            .with(SOURCE, self.texts(|source| &source.name)?)
            .with(SOURCE_URL, self.texts(|source| &source.url)?)
            .with(FETCHED_AT, time_array(fetched_at, nulls))
            .with(RECONSTRUCTED, Arc::new(reconstructed)))
    }

    fn numbers(&self, number: impl Fn(&Provenance) -> i64) -> Result<ScalarBuffer<i64>> {
        let mut numbers = machine::room(self.rows)?;
        for same in self.parts.iter().flat_map(|part| &part.rows) {
            let number = same.value.as_ref().map_or(0, &number);
            numbers.extend(std::iter::repeat_n(number, same.rows));
        }
        Ok(numbers.into())
    }

    /// A row without a vintage is false.
    fn flags(&self, flag: impl Fn(&Provenances, &Provenance) -> bool) -> BooleanBufferBuilder {
        let mut flags = BooleanBufferBuilder::new(self.rows);
        for part in self.parts {
            for same in &part.rows {
                match (same.value.is_some_and(|row| flag(part, &row)), same.rows) {
                    (is_set, 1) => flags.append(is_set),
                    (is_set, rows) => flags.append_n(rows, is_set),
                }
            }
        }
        flags
    }

    fn nulls_unless(&self, has: impl Fn(&Provenances, &Provenance) -> bool) -> Option<NullBuffer> {
        let nulls = NullBuffer::new(self.flags(has).finish());
        (nulls.null_count() > 0).then_some(nulls)
    }

    fn texts(&self, text: fn(&Source) -> &Option<Arc<str>>) -> Result<ArrayRef> {
        let sources = || self.parts.iter().flat_map(|part| &part.sources);
        if sources().all(|source| text(source).is_none()) {
            return Ok(new_null_array(&DataType::Utf8, self.rows));
        }
        let texts = sources().map(|source| text(source).clone().unwrap_or_default());
        let mut column = Column::of_texts(texts);
        let mut words = machine::room(self.rows)?;
        let mut sources_before = 0;
        for part in self.parts {
            let word = |row: Option<Provenance>| row.map_or(0, |row| u64::from(row.source));
            words.extend(part.each().map(|row| sources_before + word(row)));
            sources_before += part.sources.len() as u64;
        }
        column.words = words.into();
        column.nulls =
            self.nulls_unless(|part, row| text(&part.sources[row.source as usize]).is_some());
        to_arrow(&column)
    }
}
