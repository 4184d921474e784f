//! Fitting a frame's columns to the types that a symbol has.

use vintagedb_format::log::VintageColumn;
use vintagedb_format::{Column, ColumnType, Field, limits};

use crate::columns::{cast, is_beyond_float};
use crate::error::Remedy;
use crate::schema::Symbol;
use crate::series::frame::Frame;
use crate::{Error, Result};

/// Casts the frame's columns, and describes them for the vintage's record.
pub(crate) fn conform(frame: &mut Frame, symbol: &Symbol) -> Result<Vec<VintageColumn>> {
    let stored = symbol.columns_by_name();
    let mut count = symbol.columns.len();
    for position in 0..frame.columns.len() {
        let (name, given) = &frame.columns[position];
        let Some(stored) = stored.get(name.as_str()) else {
            count += 1;
            continue;
        };
        match fit(stored, given) {
            Ok(fitted) => frame.columns[position].1 = fitted,
            Err(Misfit { row, error }) => return Err(frame.blame(row, error)),
        }
    }
    let limit = limits::COLUMNS;
    if count > limit {
        return Err(invalid!(
            "{count} columns are past the limit of {limit} for a symbol; use more symbols, or a \
             panel"
        ));
    }
    Ok(frame.columns.iter().map(describe).collect())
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

/// The first row of a column that the stored type cannot take.
#[derive(Debug)]
struct Misfit {
    row: usize,
    error: Error,
}

/// The column in the stored type, or in float64 where an integer column has to widen.
fn fit(stored: &VintageColumn, column: &Column) -> Result<Column, Misfit> {
    let Field { name, ty: held } = &stored.field;
    let given = &column.ty;
    let row = match cast(column, held) {
        Ok(column) => return Ok(column),
        Err(_) if *held == ColumnType::Null => return Ok(column.clone()),
        Err(row) => row,
    };
    let has_to_widen = held.is_integer() && matches!(given, ColumnType::Float(_));
    if has_to_widen
        && !stored.beyond_float
        && let Ok(widened) = cast(column, &ColumnType::FLOAT64)
    {
        return Ok(widened);
    }
    let advice = if has_to_widen {
        "it cannot widen to float64, since it holds integers that float64 would round; round the \
         new values"
            .into()
    } else {
        format!("this value cannot be cast without loss; convert the column to {held}")
    };
    let error = invalid!(
        "column {name:?} is stored as {held} and arrives as {given}: {advice}, or store it under \
         another name"
    );
    Err(Misfit {
        row,
        error: error.with_remedies(&[Remedy::Rename]),
    })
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
        let type_for = |values| fit(&integers(), &floats(values)).unwrap().ty;
        assert_eq!(type_for([1.0, 2.0]), ColumnType::INT64);
        assert_eq!(type_for([1.0, 2.5]), ColumnType::FLOAT64);
    }

    #[test]
    fn integers_that_a_float_would_round_do_not_widen() {
        let stored = VintageColumn {
            beyond_float: true,
            ..integers()
        };
        let misfit = fit(&stored, &floats([1.0, 2.5])).err().unwrap();
        assert_eq!(misfit.row, 1);
        assert_eq!(crate::error::remedies(&misfit.error), [Remedy::Rename]);
    }
}
