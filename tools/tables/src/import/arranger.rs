//! From a sheet to its frame.

use std::path::Path;
use std::sync::Arc;

use arrow_array::TimestampNanosecondArray;
use vintagedb::{Mode, Result};

use super::frame::{Frame, FrameBuilder};
use super::options::{AsOfSource, ImportOptions, Roles, Symbols};
use super::roles::{PROVENANCE, Places};
use super::shapes::{Melted, Named};
use super::stored::StoredColumns;
use super::vintages::Dating;
use crate::{Meaning, Reading, Sheet, Times, ValidTimes};

/// What the frame's own as_of is called. Where the file has provenance, "as_of" is taken.
fn as_of_name(sheet: &Sheet, places: &Places) -> String {
    let Some(of_provenance) = places.provenance_as_of() else {
        return "as_of".into();
    };
    match places.as_of {
        Some(at) if at != of_provenance => sheet.columns[at].name.clone(),
        _ => "as_of of the import".into(),
    }
}

/// Makes a symbol of each column of values.
fn melt_symbols(sheet: &Sheet, frame: &mut FrameBuilder) -> Result<()> {
    let melted = Melted::whole(sheet, &frame.values)?;
    let symbols = melted.names(frame.values.iter().map(|column| &column.name))?;
    frame.melt(melted)?;
    frame.add_symbols(symbols);
    Ok(())
}

/// Arranges the sheets of one table, one after another.
pub(super) struct Arranger<'a> {
    roles: &'a Roles,
    reading: &'a Reading,
    dating: Dating<'a>,
    stored: &'a StoredColumns,
    valid_times: ValidTimes<'a>,
}

impl<'a> Arranger<'a> {
    pub fn new(options: &'a ImportOptions, stored: &'a StoredColumns) -> Self {
        let mut valid_times =
            ValidTimes::new(&options.reading).of_events(options.mode == Some(Mode::Events));
        valid_times.are_files_apart = matches!(options.roles.as_of, AsOfSource::FileName { .. });
        Self {
            roles: &options.roles,
            reading: &options.reading,
            dating: Dating {
                reading: &options.reading,
                meaning: Meaning::AsOf(options.as_of_time.as_ref()),
            },
            stored,
            valid_times,
        }
    }

    pub fn arrange(&mut self, sheet: Sheet) -> Result<Frame> {
        sheet.require_all(&self.reading.text, "--text")?;
        let sheet = (self.reading).with_joined_times(sheet, self.roles.time_column.as_deref())?;
        let places = Places::find(&sheet, self.roles, self.reading)?;
        let mut sheet = self
            .valid_times
            .without_skipped(sheet, places.time, &places.taken)?;
        let valid_times = self
            .valid_times
            .read(&sheet, places.time, &places.vintage_keys())?;
        sheet.valid_times = Some(valid_times.clone());

        // A rule counts its days in the zone that the times were written in.
        let zone = self.reading.zone_of(&sheet, places.time)?;
        let valid_times = valid_times.with_timezone(zone.iana_name().unwrap_or("UTC"));
        let mut frame = FrameBuilder::new(Arc::new(valid_times));
        frame.with_offset = self.valid_times.with_offset.clone();
        frame.as_of = self.as_of(&sheet, &places)?;
        self.add_provenance(&sheet, &places, &mut frame)?;
        self.add_symbols(&sheet, &places, &mut frame)?;
        for (name, at) in self.roles.key_columns.iter().zip(&places.keys) {
            frame.labels.push(Named::new(
                name,
                self.stored.key(self.reading, &sheet, *at, name)?,
            ));
        }
        frame.keys.clone_from(&self.roles.key_columns);
        let values = places.values(&sheet, self.roles, self.reading)?;
        for at in &values {
            frame.values.push(self.value_column(&sheet, *at)?);
        }
        if self.roles.has_vintage_columns() {
            (self.dating).melt_vintages(&sheet, &values, &self.roles.as_of, &mut frame)?;
        } else if matches!(self.roles.symbols, Symbols::Wide) {
            melt_symbols(&sheet, &mut frame)?;
        }
        let as_of_name = as_of_name(&sheet, &places);
        frame.finish(sheet, places.time, &as_of_name)
    }

    /// Each row's as_of, where a column or the file's name gives it.
    fn as_of(&self, sheet: &Sheet, places: &Places) -> Result<Option<Times>> {
        if let AsOfSource::FileName { format } = &self.roles.as_of {
            return self.as_of_of_file(sheet, format.as_deref()).map(Some);
        }
        let Some(at) = places.as_of else {
            return Ok(None);
        };
        // The engine reads that of the provenance itself.
        if places.provenance_as_of() == Some(at) {
            return Ok(None);
        }
        self.reading.times(sheet, at, self.dating.meaning).map(Some)
    }

    fn as_of_of_file(&self, sheet: &Sheet, format: Option<&str>) -> Result<Times> {
        let name = Path::new(sheet.file()).file_name().unwrap_or_default();
        let as_of = self
            .dating
            .in_name(&name.to_string_lossy(), format, "--as-of-from-name");
        let as_of = as_of.map_err(|error| sheet.blame(None, error))?;
        let array = TimestampNanosecondArray::from_value(as_of.nanos, sheet.rows());
        Ok(Times {
            array: array.with_timezone("UTC"),
            has_days: as_of.is_day,
        })
    }

    fn add_provenance(
        &self,
        sheet: &Sheet,
        places: &Places,
        frame: &mut FrameBuilder,
    ) -> Result<()> {
        for (name, at) in PROVENANCE.into_iter().zip(&places.provenance) {
            let array = match name {
                "source" | "source_url" => self.reading.text(sheet, *at)?,
                _ => self.reading.values(sheet, *at)?,
            };
            frame.labels.push(Named::new(name, array));
        }
        Ok(())
    }

    fn add_symbols(&self, sheet: &Sheet, places: &Places, frame: &mut FrameBuilder) -> Result<()> {
        if let Symbols::One(symbol) = &self.roles.symbols {
            frame.options.symbol = Some(symbol.clone());
        }
        for at in &places.symbols {
            let name = &sheet.columns[*at].name;
            frame
                .labels
                .push(Named::new(name, self.reading.text(sheet, *at)?));
            frame
                .options
                .symbol_column
                .get_or_insert_default()
                .push(name.clone());
        }
        Ok(())
    }

    /// A column of values, under the library's name for it.
    fn value_column(&self, sheet: &Sheet, at: usize) -> Result<Named> {
        let name = if self.roles.is_long() {
            self.stored.name_for(sheet, at)
        } else {
            &sheet.columns[at].name
        };
        self.stored.values(self.reading, sheet, at, name)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::import::collisions;
    use crate::sheet::cell_text;
    use crate::testing::sheet_of;

    fn arranged(roles: Roles, stored: &StoredColumns, content: &str) -> Result<Frame> {
        let options = ImportOptions {
            roles,
            ..ImportOptions::default()
        };
        Arranger::new(&options, stored).arrange(sheet_of(&options.reading, content)?)
    }

    fn cells(frame: &Frame, name: &str) -> Result<Vec<String>> {
        let array = frame.batch.column(frame.batch.schema().index_of(name)?);
        Ok((0..array.len()).map(|row| cell_text(array, row)).collect())
    }

    #[test]
    fn a_wide_file_has_a_symbol_for_each_column() -> Result<()> {
        let roles = Roles {
            symbols: Symbols::Wide,
            ..Roles::default()
        };
        let content = "day,DE,FR\n2024-01-01,1,3\n2024-01-02,2,4\n";
        let frame = arranged(roles, &StoredColumns::default(), content)?;
        assert_eq!(cells(&frame, "symbol")?, ["DE", "DE", "FR", "FR"]);
        assert_eq!(cells(&frame, "value")?, ["1", "2", "3", "4"]);
        assert!(
            frame
                .blame(Some(3), invalid!("wrong"))
                .message()
                .ends_with("line 3: wrong")
        );
        Ok(())
    }

    #[test]
    fn a_stored_column_keeps_its_name_and_stays_text() -> Result<()> {
        let stored = StoredColumns::new(BTreeSet::from([("code".into(), "text".into())]));
        let frame = arranged(Roles::default(), &stored, "day,CODE\n2024-01-01,1.50\n")?;
        assert_eq!(cells(&frame, "code")?, ["1.50"]);
        Ok(())
    }

    #[test]
    fn rows_that_collide_are_told_apart_by_a_label() -> Result<()> {
        let content = "day,load,zone\n2024-01-01,5.5,DE\n2024-01-01,6.5,FR\n";
        let frame = arranged(Roles::default(), &StoredColumns::default(), content)?;
        let cause = collisions::cause(&frame, &ImportOptions::default()).unwrap_or_default();
        assert!(
            cause.contains("column \"zone\" tells them apart"),
            "{cause}"
        );
        Ok(())
    }
}
