//! Fitting a frame's columns to the types that a symbol has.

use vintagedb_format::log::VintageColumn;
use vintagedb_format::{Column, ColumnType, Field, limits};

use super::frame::Frame;
use super::symbol::Symbol;
use crate::Result;
use crate::columns::{cast, is_beyond_float};

/// The column in the stored type, or in float64 where an integer column has to widen.
fn fit(stored: &VintageColumn, column: &Column) -> Result<Column, (usize, String)> {
    let (held, given) = (&stored.field.ty, &column.ty);
    let row = match cast(column, held) {
        Ok(column) => return Ok(column),
        Err(_) if *held == ColumnType::Null => return Ok(column.clone()),
        Err(row) => row,
    };
    let advice = match held.is_integer() && matches!(given, ColumnType::Float(_)) {
        true if !stored.beyond_float => return cast(column, &ColumnType::FLOAT64).map_err(|row| (row, String::new())),
        true => {
            "it cannot widen to float64, since it holds integers that float64 would round; round the new values".into()
        }
        false => format!("this value cannot be cast without loss; convert the column to {held}"),
    };
    Err((row, format!("is stored as {held} and arrives as {given}: {advice}, or store it under another name")))
}

/// Casts the frame's columns, and describes them for the vintage's record.
pub(super) fn conform(frame: &mut Frame, symbol: &Symbol) -> Result<Vec<VintageColumn>> {
    let (stored, mut described, mut added) = (symbol.columns_by_name(), Vec::new(), 0);
    for at in 0..frame.columns.len() {
        let (name, column) = &frame.columns[at];
        let column = match stored.get(name.as_str()) {
            Some(stored) => {
                fit(stored, column).map_err(|(row, why)| frame.blame(row, invalid!("column {name:?} {why}")))?
            }
            None => {
                added += 1;
                column.clone()
            }
        };
        let field = Field { name: name.clone(), ty: column.ty.clone() };
        described.push(VintageColumn { field, beyond_float: is_beyond_float(&column) });
        frame.columns[at].1 = column;
    }
    let (count, limit) = (symbol.columns.len() + added, limits::COLUMNS);
    if count > limit {
        return Err(invalid!(
            "{count} columns are past the limit of {limit} for a symbol; use more symbols, or a panel"
        ));
    }
    Ok(described)
}
