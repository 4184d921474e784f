//! The as_of of a whole file or a whole column: in its name, or in the row of release dates.

use vintagedb::Result;

use super::frame::FrameBuilder;
use super::options::AsOfSource;
use super::shapes::{ColumnVintage, Melted};
use crate::{Meaning, Reading, Sheet, Times};

/// The as_of of a file or a column.
pub(super) struct NamedAsOf {
    pub nanos: i64,
    /// Whether it is a date alone.
    pub is_day: bool,
    /// The name without it.
    rest: String,
}

pub(super) struct Dating<'a> {
    pub reading: &'a Reading,
    pub meaning: Meaning<'a>,
}

impl Dating<'_> {
    /// `flag` is the one that takes the format.
    pub fn in_name(&self, name: &str, format: Option<&str>, flag: &str) -> Result<NamedAsOf> {
        let advised = |error| match format {
            Some(_) => invalid!("{error}; correct the one or the other"),
            None => invalid!("{error}; rename it, or add its layout, as in {flag}=FORMAT"),
        };
        let time = self.reading.as_of_in_name(name, format).map_err(advised)?;
        let placed = self.meaning.place(time.civil, &self.reading.zone()?)?;
        Ok(NamedAsOf {
            nanos: placed.nanos,
            is_day: placed.is_day,
            rest: time.rest,
        })
    }

    fn in_headers(
        &self,
        sheet: &Sheet,
        columns: &[usize],
        format: Option<&str>,
    ) -> Result<Vec<NamedAsOf>> {
        let of_column = |at: &usize| {
            let as_of = self.in_name(&sheet.columns[*at].name, format, "--vintage-columns");
            as_of.map_err(|error| {
                sheet.blame(
                    None,
                    invalid!("{error}, or name a row of release dates with --as-of-row"),
                )
            })
        };
        columns.iter().map(of_column).collect()
    }

    /// With `are_names_dated`, a time in a header is no part of its symbol.
    fn in_row(
        &self,
        sheet: &Sheet,
        columns: &[usize],
        are_names_dated: bool,
    ) -> Result<Vec<NamedAsOf>> {
        let releases = self.reading.releases(sheet, columns, self.meaning)?;
        let of_column = |(at, times): (&usize, Times)| {
            let release = sheet.columns[*at].release.as_ref();
            let header = release.map_or("", |it| &it.header);
            let dated = are_names_dated.then(|| self.reading.as_of_in_name(header, None).ok());
            NamedAsOf {
                nanos: times.array.value(0),
                is_day: times.has_days,
                rest: dated.flatten().map_or(header.into(), |it| it.rest),
            }
        };
        Ok(columns.iter().zip(releases).map(of_column).collect())
    }

    /// Makes a vintage of each of the frame's columns of values, which are these of the sheet. Its
    /// header gives its symbol, unless the roles do.
    pub fn melt_vintages(
        &self,
        sheet: &Sheet,
        columns: &[usize],
        source: &AsOfSource,
        frame: &mut FrameBuilder,
    ) -> Result<()> {
        let as_ofs = match (source, &self.reading.as_of_row) {
            (AsOfSource::Headers { format }, None) => {
                self.in_headers(sheet, columns, format.as_deref())?
            }
            _ => self.in_row(sheet, columns, !matches!(source, AsOfSource::Row))?,
        };
        let has_days = as_ofs.iter().any(|as_of| as_of.is_day);
        let headers_name_symbols =
            frame.options.symbol.is_none() && frame.options.symbol_column.is_none();
        let mut vintages = Vec::new();
        for (column, mut as_of) in frame.values.iter().zip(as_ofs) {
            if !headers_name_symbols {
                as_of.rest.clear();
            } else if as_of.rest.is_empty() {
                return Err(sheet.complain(format!(
                    "the header {:?} names no symbol; give --symbol",
                    column.name
                )));
            }
            vintages.push(ColumnVintage {
                symbol: as_of.rest,
                as_of: as_of.nanos,
            });
        }

        let melted = Melted::vintages(sheet, &frame.values, &vintages)?;
        let symbols = melted.names(vintages.iter().map(|vintage| &vintage.symbol))?;
        let array = melted.as_of(&vintages);
        frame.melt(melted)?;
        frame.as_of = Some(Times { array, has_days });
        if headers_name_symbols {
            frame.add_symbols(symbols);
        }
        Ok(())
    }
}
