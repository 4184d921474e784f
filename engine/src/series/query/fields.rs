//! Which columns a result has, and in which types.
//!
//! Only what was known by the read's bound has a say. Otherwise a later write could change an
//! earlier read.

use std::collections::{BTreeSet, HashMap};

use vintagedb_format::log::VintageColumn;
use vintagedb_format::{ColumnType, Field};

use super::symbols::Series;
use crate::columns::wider_type;
use crate::error::some_of;
use crate::schema::{Place, Status, Symbol, SymbolId, VintageEntry};
use crate::series::column_names::VALID_TIME;
use crate::series::reader::Reader;
use crate::series::selection::Selection;
use crate::{Error, Result};

/// Which of a symbol's columns a read shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Showing {
    /// Those of the series as known at the bound.
    Last,
    /// Those of any vintage before the bound.
    Ever,
}

/// The columns that a read of these symbols returns. One that is asked for by name, but not shown,
/// is null.
pub(super) fn result_fields(
    reader: Reader,
    series: &[Series],
    selection: &Selection,
    showing: Showing,
    wanted: Option<&[String]>,
) -> Result<Vec<Field>> {
    let as_typed_then;
    let known = match Union::known(series, selection.before, showing, wanted) {
        Ok(known) if known.is_exact() => known,
        // A type that was widened after the bound may be all that keeps the symbols apart.
        Ok(_) | Err(_) => {
            as_typed_then = with_types_at_bound(reader, series, selection)?;
            Union::known(&as_typed_then, selection.before, showing, wanted)?
        }
    };
    let Some(wanted) = wanted else {
        let is_known = |series: &Series| series.symbol.shown(selection.before).is_some();
        let union = if series.iter().any(is_known) {
            known
        } else {
            Union::first(series)
        };
        return Ok(union.into_fields());
    };
    // These come anyway.
    let books = series
        .iter()
        .filter_map(|series| series.symbol.keys.as_ref());
    let keys = books
        .flat_map(|book| &book.fields)
        .map(|key| key.name.as_str());
    let mut seen: BTreeSet<&str> = keys.chain([VALID_TIME]).collect();
    let mut fields = Vec::new();
    for name in wanted {
        if !seen.insert(name) {
            continue;
        }
        fields.push(match known.get(name) {
            Some(field) => field.clone(),
            None => unshown_field(reader, series, name, selection)?,
        });
    }
    Ok(fields)
}

/// For a call about one column that names valid_time or a key.
pub(super) fn holds_no_values(column: &str) -> Error {
    invalid!("{column:?} tells rows apart, and holds none of their values; take another column")
}

/// The symbols with each column in the type that it had at the read's bound.
fn with_types_at_bound(
    reader: Reader,
    series: &[Series],
    selection: &Selection,
) -> Result<Vec<Series>> {
    let mut all = series.to_vec();
    for Series { symbol, .. } in &mut all {
        let mut typing = Vec::new();
        for vintage in reader.vintages(symbol.id, Place::FIRST, selection.before) {
            let vintage = vintage?;
            if is_stored(&vintage, selection.at) {
                typing.push((vintage.place.version, vintage.columns));
            }
        }
        symbol.take_types_of(&symbol.typed_by(typing));
    }
    Ok(all)
}

fn is_stored(vintage: &VintageEntry, at: u64) -> bool {
    let status = vintage.status(at);
    status.is_some_and(|status| status != Status::Reverted)
}

/// A column of a union.
struct Member<'a> {
    field: Field,
    /// Whether any symbol has an integer in it that float64 cannot hold.
    beyond_float: bool,
    /// The first symbol that has it in that type, or else the first that has it.
    symbol: &'a str,
}

/// The columns of some symbols, each once, in a type that holds them all.
#[derive(Default)]
struct Union<'a> {
    members: Vec<Member<'a>>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Union<'a> {
    /// The columns that the symbols show at a bound, or those of them that are wanted.
    fn known(
        series: &'a [Series],
        before: Place,
        showing: Showing,
        wanted: Option<&[String]>,
    ) -> Result<Self> {
        let wanted: Option<BTreeSet<&String>> = wanted.map(BTreeSet::from_iter);
        let is_wanted = |title: &String| wanted.as_ref().is_none_or(|all| all.contains(title));
        let mut union = Self::default();
        let mut previous = None;
        for Series { name, symbol, .. } in series {
            let Some(last) = symbol.shown(before) else {
                continue;
            };
            // The symbols of a library are mostly alike.
            if showing == Showing::Last && previous.replace(last) == Some(last) {
                continue;
            }
            let shown = match showing {
                Showing::Last => last.iter().collect(),
                Showing::Ever => symbol.ever_shown(before),
            };
            for column in shown {
                if is_wanted(&column.field.name) {
                    union.add(column, name)?;
                }
            }
        }
        Ok(union)
    }

    /// The columns of each symbol's first vintage, for an empty read before all of them.
    fn first(series: &'a [Series]) -> Self {
        let mut union = Self::default();
        for Series { name, symbol, .. } in series {
            for column in symbol.first_shown() {
                // Types that clash later on are no fault of a result without rows.
                let _ = union.add(column, name);
            }
        }
        union
    }

    fn add(&mut self, column: &'a VintageColumn, symbol: &'a str) -> Result<()> {
        let field = &column.field;
        let position = *self
            .positions
            .entry(&field.name)
            .or_insert(self.members.len());
        let Some(held) = self.members.get_mut(position) else {
            self.members.push(Member {
                field: field.clone(),
                beyond_float: column.beyond_float,
                symbol,
            });
            return Ok(());
        };
        let Some(common) = common_type(&held.field.ty, &field.ty) else {
            return Err(invalid!(
                "column {:?} is {} in {:?} and {} in {symbol:?}; read them apart, or leave it out",
                held.field.name,
                held.field.ty,
                held.symbol,
                field.ty
            ));
        };
        if common != held.field.ty && common == field.ty {
            held.symbol = symbol;
        }
        held.field.ty = common;
        held.beyond_float |= column.beyond_float;
        Ok(())
    }

    /// Whether every value has an equal in its column's type.
    fn is_exact(&self) -> bool {
        let rounds = |member: &Member| {
            member.beyond_float && matches!(member.field.ty, ColumnType::Float(_))
        };
        !self.members.iter().any(rounds)
    }

    fn get(&self, name: &str) -> Option<&Field> {
        let position = self.positions.get(name)?;
        Some(&self.members[*position].field)
    }

    fn into_fields(self) -> Vec<Field> {
        self.members
            .into_iter()
            .map(|member| member.field)
            .collect()
    }
}

/// A column that no symbol shows at the read's bound. It has the type that it was first stored in,
/// which no later write can take from it. Symbols that once showed it come before the others.
fn unshown_field(
    reader: Reader,
    series: &[Series],
    name: &str,
    selection: &Selection,
) -> Result<Field> {
    let mut holders: Vec<(&Symbol, &Field)> = all_fields(series)
        .filter(|(_, field)| field.name == name)
        .collect();
    let once_showed = |(symbol, _): &(&Symbol, &Field)| {
        let shown = symbol.ever_shown(selection.before);
        shown.iter().any(|column| column.field.name == name)
    };
    if holders.iter().any(once_showed) {
        holders.retain(once_showed);
    }
    let Some(&(_, mut earliest)) = holders.first() else {
        return Err(no_such_column(series, name));
    };
    if holders.iter().all(|(_, field)| field.ty == earliest.ty) {
        return Ok(earliest.clone());
    }
    let mut earliest_commit = u64::MAX;
    for (symbol, field) in holders {
        let commit = first_commit_with(reader, symbol.id, name, selection.at)?;
        if commit < earliest_commit {
            earliest_commit = commit;
            earliest = field;
        }
    }
    Ok(earliest.clone())
}

/// Every column of every symbol, shown or not.
fn all_fields(series: &[Series]) -> impl Iterator<Item = (&Symbol, &Field)> {
    let symbols = series.iter().map(|series| &series.symbol);
    symbols.flat_map(|symbol| symbol.columns.iter().map(move |held| (symbol, &held.field)))
}

fn no_such_column(series: &[Series], name: &str) -> Error {
    let held: BTreeSet<&String> = all_fields(series).map(|(_, field)| &field.name).collect();
    let held = some_of(held.iter().map(|name| format!("{name:?}")));
    not_found!("there is no column {name:?}; the columns are: {held}")
}

/// The first commit that stored a column in a symbol, or `u64::MAX` if none did.
fn first_commit_with(reader: Reader, symbol: SymbolId, column: &str, at: u64) -> Result<u64> {
    let mut first = u64::MAX;
    for vintage in reader.vintages(symbol, Place::FIRST, Place::LAST) {
        let vintage = vintage?;
        let has_column = vintage.columns.iter().any(|held| held.field.name == column);
        if has_column && is_stored(&vintage, at) {
            first = first.min(vintage.commit);
        }
    }
    Ok(first)
}

/// The type in which a column of two symbols is read together.
pub(crate) fn common_type(one: &ColumnType, other: &ColumnType) -> Option<ColumnType> {
    use ColumnType::{Decimal, Duration, Float, Int, Null, Timestamp, UInt};
    match (one, other) {
        _ if one == other => Some(one.clone()),
        (Null, ty) | (ty, Null) => Some(ty.clone()),
        (UInt(_), UInt(_)) => Some(UInt(8)),
        (Int(_) | UInt(_), Int(_) | UInt(_)) => Some(ColumnType::INT64),
        (Int(_) | UInt(_) | Float(_), Int(_) | UInt(_) | Float(_)) => Some(ColumnType::FLOAT64),
        (Timestamp(unit, _), Timestamp(other, _)) => {
            let finer = if unit.nanos() < other.nanos() {
                unit
            } else {
                other
            };
            Some(Timestamp(*finer, Some("UTC".into())))
        }
        (Decimal(..), Decimal(..) | Int(_) | UInt(_))
        | (Int(_) | UInt(_), Decimal(..))
        | (Duration(_), Duration(_)) => Some(wider_type(one, other).unwrap_or(one.clone())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use ColumnType::{Float, Int, Null, Text, UInt};

    use super::*;

    #[test]
    fn numbers_meet_in_their_widest_type_and_text_meets_only_null() {
        assert_eq!(common_type(&UInt(1), &UInt(2)), Some(UInt(8)));
        assert_eq!(common_type(&UInt(1), &Int(2)), Some(ColumnType::INT64));
        assert_eq!(common_type(&Float(4), &Int(2)), Some(ColumnType::FLOAT64));
        assert_eq!(common_type(&Null, &Text), Some(Text));
        assert_eq!(common_type(&Int(8), &Text), None);
    }
}
