//! Which columns a result has, and in which types.

use std::collections::{BTreeSet, HashMap};

use vintagedb_format::{ColumnType, Field};

use super::Place;
use super::frame::VALID_TIME;
use super::read::Series;
use crate::Result;
use crate::error::some_of;

/// The columns that a read of these symbols returns. A column that is asked for by name but was not yet known is null.
///
/// `ever` takes the columns of every vintage before the bound, and not only those that the last shows.
pub(crate) fn result_fields(
    series: &[Series],
    before: Place,
    ever: bool,
    wanted: Option<&[String]>,
) -> Result<Vec<Field>> {
    let (mut fields, mut positions) = (Vec::<(Field, &str)>::new(), HashMap::<&str, usize>::new());
    // A symbol that was not yet known adds no columns, unless no symbol was.
    let any_known = series.iter().any(|series| series.symbol.shown(before).is_some());
    let mut previous = None;
    for Series { name, symbol, .. } in series {
        let shown: &[String] = match symbol.shown(before) {
            None if any_known => &[],
            _ if ever => &symbol.ever_shown(before),
            _ => symbol.shown_or_first(before),
        };
        // The symbols of a library are mostly alike.
        if !ever
            && previous.replace((&symbol.columns, symbol.shown(before)))
                == Some((&symbol.columns, symbol.shown(before)))
            && any_known
        {
            continue;
        }
        let columns = symbol.columns_by_name();
        for column in wanted.unwrap_or(shown).iter().filter_map(|column| columns.get(column.as_str())) {
            let at = *positions.entry(&column.field.name).or_insert(fields.len());
            let Some((held, held_by)) = fields.get_mut(at) else {
                fields.push((column.field.clone(), name));
                continue;
            };
            let clash = || {
                let (title, other) = (&held.name, &column.field.ty);
                invalid!(
                    "column {title:?} is {} in {held_by:?} and {other} in {name:?}; read them apart, or leave it out",
                    held.ty
                )
            };
            held.ty = common_type(&held.ty, &column.field.ty).ok_or_else(clash)?;
        }
    }
    let Some(wanted) = wanted else { return Ok(fields.into_iter().map(|(field, _)| field).collect()) };
    let mut seen = BTreeSet::from([VALID_TIME]);
    let field = |name: &String| {
        positions.get(name.as_str()).map(|at| fields[*at].0.clone()).ok_or_else(|| {
            let held: BTreeSet<&String> =
                series.iter().flat_map(|series| &series.symbol.columns).map(|column| &column.field.name).collect();
            not_found!(
                "there is no column {name:?}; the columns are: {}",
                some_of(held.iter().map(|name| format!("{name:?}")))
            )
        })
    };
    wanted.iter().filter(|name| seen.insert(name)).map(field).collect()
}

/// The type in which a column of two symbols is read together.
fn common_type(one: &ColumnType, other: &ColumnType) -> Option<ColumnType> {
    use ColumnType::{Float, Int, Null, Timestamp, UInt};
    match (one, other) {
        _ if one == other => Some(one.clone()),
        (Null, ty) | (ty, Null) => Some(ty.clone()),
        (UInt(_), UInt(_)) => Some(UInt(8)),
        (Int(_) | UInt(_), Int(_) | UInt(_)) => Some(ColumnType::INT64),
        (Int(_) | UInt(_) | Float(_), Int(_) | UInt(_) | Float(_)) => Some(ColumnType::FLOAT64),
        (Timestamp(unit, _), Timestamp(other, _)) => {
            Some(Timestamp(if unit.nanos() < other.nanos() { *unit } else { *other }, Some("UTC".into())))
        }
        _ => None,
    }
}
