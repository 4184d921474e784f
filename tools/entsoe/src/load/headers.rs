//! What a table's headers say: which columns hold the inputs, and of which zone.

use vintagedb::Result;
use vintagedb_tables::Sheet;

use super::units::check_header;
use crate::input::{Input, Mapping};
use crate::zones::Zone;

/// The words by which the portal's headers name the inputs, beside "day ahead".
const PORTAL_WORDS: [(&str, Input); 5] = [
    ("price", Input::Price),
    ("load", Input::Load),
    ("solar", Input::Solar),
    ("onshore", Input::Onshore),
    ("offshore", Input::Offshore),
];

/// The columns of a sheet that add up to an input.
pub(super) struct InputColumns {
    pub input: Input,
    pub columns: Vec<usize>,
}

/// The columns that the mappings name, or without any, those that are known by their headers.
pub(super) fn find_inputs(sheet: &Sheet, mappings: &[Mapping]) -> Result<Vec<InputColumns>> {
    if !mappings.is_empty() {
        return mappings
            .iter()
            .map(|mapping| mapped(sheet, mapping))
            .collect();
    }
    let mut known = Vec::new();
    for column in 0..sheet.columns.len() {
        if let Some(input) = known_input(sheet, column) {
            known.push(InputColumns {
                input,
                columns: vec![column],
            });
        }
    }
    if known.is_empty() {
        return Err(sheet.complain(format!(
            "none of the columns {} is known as an input; say which are with --map \
             (in Python, mapping), such as --map load_forecast=COLUMN",
            sheet.names()
        )));
    }
    Ok(known)
}

fn mapped(sheet: &Sheet, mapping: &Mapping) -> Result<InputColumns> {
    let mut columns = Vec::new();
    for name in mapping.names(|name| sheet.find(name).is_some()) {
        columns.push(sheet.require(name, "the mapping")?);
    }
    Ok(InputColumns {
        input: mapping.input,
        columns,
    })
}

fn known_input(sheet: &Sheet, column: usize) -> Option<Input> {
    let is_named = |input: &Input| sheet.find(input.name()) == Some(column);
    let named = Input::ALL.into_iter().find(is_named);
    named.or_else(|| portal_input(&sheet.columns[column].name))
}

fn portal_input(header: &str) -> Option<Input> {
    let header = header.to_lowercase().replace(['-', '_'], " ");
    if !header.contains("day ahead") {
        return None;
    }
    let (_, input) = PORTAL_WORDS
        .iter()
        .find(|(word, _)| header.contains(word))?;
    Some(*input)
}

/// Refuses a file whose headers name another currency or unit.
pub(super) fn check_units(sheet: &Sheet, inputs: &[InputColumns]) -> Result<()> {
    for InputColumns { input, columns } in inputs {
        for column in columns {
            let header = &sheet.columns[*column].name;
            check_header(*input, header).map_err(|error| sheet.blame(None, error))?;
        }
    }
    Ok(())
}

/// Refuses a file that names another zone, in a header or under `Area`.
pub(super) fn check_zone(sheet: &Sheet, zone: &Zone) -> Result<()> {
    for column in &sheet.columns {
        check_label(&column.name, zone).map_err(|error| sheet.blame(None, error))?;
    }
    if let Some(area) = sheet.find("Area") {
        for row in 0..sheet.rows() {
            let label = sheet.cell(area, row);
            check_label(&label, zone).map_err(|error| sheet.blame_cell(area, row, error))?;
        }
    }
    Ok(())
}

fn check_label(label: &str, zone: &Zone) -> Result<()> {
    match label.rsplit_once("BZN|") {
        Some((_, named)) => zone.check(named),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_portals_day_ahead_columns_are_inputs() {
        assert_eq!(
            portal_input("Day-ahead Total Load Forecast [MW]"),
            Some(Input::Load)
        );
        assert_eq!(portal_input("Actual Total Load [MW]"), None);
    }
}
