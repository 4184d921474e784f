//! Fitting a frame's columns to the types that a symbol has, or widening those.

use vintagedb_format::log::VintageColumn;
use vintagedb_format::{Column, ColumnType, Field, limits};

use crate::columns::{cast, holds_all_of, is_beyond_float, wider_type};
use crate::error::Remedy;
use crate::schema::{Mode, NEWEST, Place, Span, Status, Symbol};
use crate::series::cursor::PageCursor;
use crate::series::frame::Frame;
use crate::series::reader::Reader;
use crate::series::selection::{Question, Selection};
use crate::{Error, ErrorKind, Result};

/// The values of a symbol are checked about this many rows at a time.
const CHECKED_ROWS: usize = 1 << 16;

/// A frame's columns as its vintage's record describes them.
pub(crate) struct Conformed {
    pub columns: Vec<VintageColumn>,
    /// The first version of the format that allows their types, and their widening.
    pub format: u32,
}

/// Casts the frame's columns.
pub(crate) fn conform(reader: Reader, frame: &mut Frame, symbol: &Symbol) -> Result<Conformed> {
    let stored = symbol.columns_by_name();
    let mut count = symbol.columns.len();
    let mut format = 1;
    for position in 0..frame.columns.len() {
        let (name, given) = &frame.columns[position];
        let Some(stored) = stored.get(name.as_str()) else {
            count += 1;
            continue;
        };
        let held_fit = |ty: &ColumnType| held_values_fit(reader, symbol, name, ty);
        let fitted = fit(stored, given, held_fit).map_err(|error| match error.row() {
            Some(row) => frame.blame(row, error),
            None => error,
        })?;
        format = format.max(format_of_change(&stored.field.ty, &given.ty, &fitted.ty));
        frame.columns[position].1 = fitted;
    }
    let limit = limits::COLUMNS;
    if count > limit {
        return Err(invalid!(
            "{count} columns are past the limit of {limit} for a symbol; use more symbols, or a panel"
        ));
    }
    Ok(Conformed {
        columns: frame.columns.iter().map(describe).collect(),
        format: frame
            .values()
            .map(|column| column.ty.format())
            .fold(format, u32::max),
    })
}

/// The same for a frame that is only to be compared. Returns false where it does not fit.
pub(crate) fn fits(reader: Reader, frame: &mut Frame, symbol: &Symbol) -> Result<bool> {
    match conform(reader, frame, symbol) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(false),
        conformed => conformed.map(|_| true),
    }
}

/// Format 1 lets only a column without a type take one, and integers become float64.
fn format_of_change(held: &ColumnType, given: &ColumnType, fitted: &ColumnType) -> u32 {
    let is_first_format =
        fitted == held || *held == ColumnType::Null || widens_to_float(held, given, fitted);
    if is_first_format { 1 } else { 2 }
}

fn widens_to_float(held: &ColumnType, given: &ColumnType, wider: &ColumnType) -> bool {
    held.is_integer() && matches!(given, ColumnType::Float(_)) && *wider == ColumnType::FLOAT64
}

fn describe((name, column): &(String, Column)) -> VintageColumn {
    VintageColumn {
        field: Field {
            name: name.clone(),
            ty: column.ty.clone(),
        },
        beyond_float: is_beyond_float(column),
    }
}

/// The column in the stored type, or else in one that holds the stored values too. `held_fit` says
/// whether a type does.
fn fit(
    stored: &VintageColumn,
    column: &Column,
    held_fit: impl Fn(&ColumnType) -> Result<bool>,
) -> Result<Column> {
    let held = &stored.field.ty;
    let row = match cast(column, held) {
        Ok(column) => return Ok(column),
        Err(_) if *held == ColumnType::Null => return Ok(column.clone()),
        Err(row) => row,
    };
    let wider = wider_type(held, &column.ty);
    if let Some(wider) = &wider
        && let Ok(widened) = cast(column, wider)
    {
        let fits = match widens_to_float(held, &column.ty, wider) {
            true => !stored.beyond_float,
            false => holds_all_of(wider, held) || held_fit(wider)?,
        };
        if fits {
            return Ok(widened);
        }
    }
    let has_only_nulls = held_fit(&ColumnType::Null)?;
    if has_only_nulls {
        return Ok(column.clone());
    }
    Err(misfit(&stored.field, &column.ty, wider).at_row(row))
}

fn misfit(stored: &Field, given: &ColumnType, wider: Option<ColumnType>) -> Error {
    let Field { name, ty: held } = stored;
    let advice = match wider {
        Some(wider) if widens_to_float(held, given, &wider) => {
            "it cannot widen to float64, since it holds integers that float64 would round; round the new values".into()
        }
        _ => format!("this value cannot be cast without loss; convert the column to {held}"),
    };
    let error = invalid!(
        "column {name:?} is stored as {held} and arrives as {given}: {advice}, or store it under another name"
    );
    error.with_remedies(&[Remedy::Rename])
}

/// Whether a type holds every value that a column has had. Those of a replaced vintage count too,
/// since a revert may bring it back.
fn held_values_fit(reader: Reader, symbol: &Symbol, name: &str, ty: &ColumnType) -> Result<bool> {
    let mut reads = vec![(
        Selection::plain(Span::ALL, Place::LAST, NEWEST),
        Question::All,
    )];
    for vintage in reader.vintages(symbol.id, Place::FIRST, Place::LAST) {
        let vintage = vintage?;
        if let (Some(Status::Replaced), Some((replaced_by, _))) =
            (vintage.status(NEWEST), vintage.changes.first())
        {
            reads.push((
                Selection::plain(Span::ALL, vintage.place.next(), replaced_by - 1),
                Question::Last,
            ));
        }
    }
    let field = Field {
        name: name.into(),
        ty: ty.clone(),
    };
    for (selection, question) in reads {
        let mut cursor = PageCursor::open(reader, symbol, Mode::Merge, selection, question, None)?;
        while !cursor.is_finished() {
            match cursor
                .take_first(CHECKED_ROWS)
                .rows(reader, question)?
                .column(&field)
            {
                Err(error) if error.kind() == ErrorKind::InvalidInput => return Ok(false),
                decoded => decoded?,
            };
        }
    }
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn integers() -> VintageColumn {
        describe(&("x".into(), Column::new(ColumnType::INT64, vec![1_u64])))
    }

    fn floats(values: [f64; 2]) -> Column {
        Column::new(ColumnType::FLOAT64, values.map(f64::to_bits).to_vec())
    }

    #[test]
    fn integers_widen_only_for_a_fraction() {
        let type_for = |values| fit(&integers(), &floats(values), |_| Ok(false)).unwrap().ty;
        assert_eq!(type_for([1.0, 2.0]), ColumnType::INT64);
        assert_eq!(type_for([1.0, 2.5]), ColumnType::FLOAT64);
    }

    #[test]
    fn integers_that_a_float_would_round_do_not_widen() {
        let stored = VintageColumn {
            beyond_float: true,
            ..integers()
        };
        let error = fit(&stored, &floats([1.0, 2.5]), |_| Ok(false)).unwrap_err();
        assert_eq!(error.row(), Some(1));
        assert_eq!(crate::error::remedies(&error), [Remedy::Rename]);
    }
}
