//! Which columns a result has, and in which types.
//!
//! Only what was known by the read's bound has a say. Otherwise a later write could change an earlier read.

use std::collections::{BTreeSet, HashMap};

use vintagedb_format::{ColumnType, Field};

use super::Place;
use super::frame::VALID_TIME;
use super::read::{Selection, Series};
use super::vintages::Status;
use crate::Result;
use crate::error::some_of;
use crate::view::View;

/// Which of a symbol's columns a read shows.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Showing {
    /// Those of the series as known at the bound.
    Last,
    /// Those of any vintage before the bound.
    Ever,
}

/// The columns of some symbols, each once, in a type that holds them all.
#[derive(Default)]
struct Union<'a> {
    /// Each column, and the symbol that first had it.
    fields: Vec<(Field, &'a str)>,
    positions: HashMap<&'a str, usize>,
}

impl<'a> Union<'a> {
    fn add(&mut self, field: &'a Field, symbol: &'a str) -> Result<()> {
        let at = *self.positions.entry(&field.name).or_insert(self.fields.len());
        let Some((held, held_by)) = self.fields.get_mut(at) else {
            self.fields.push((field.clone(), symbol));
            return Ok(());
        };
        held.ty = common_type(&held.ty, &field.ty).ok_or_else(|| {
            invalid!(
                "column {:?} is {} in {held_by:?} and {} in {symbol:?}; read them apart, or leave it out",
                held.name,
                held.ty,
                field.ty
            )
        })?;
        Ok(())
    }

    fn get(&self, name: &str) -> Option<&Field> {
        self.positions.get(name).map(|at| &self.fields[*at].0)
    }

    fn into_fields(self) -> Vec<Field> {
        self.fields.into_iter().map(|(field, _)| field).collect()
    }

    /// The columns that the symbols show at a bound, or those of them that are wanted.
    fn known(series: &'a [Series], before: Place, showing: Showing, wanted: Option<&[String]>) -> Result<Self> {
        let wanted: Option<BTreeSet<&String>> = wanted.map(|names| names.iter().collect());
        let mut union = Self::default();
        let mut previous = None;
        for Series { name, symbol, .. } in series {
            let Some(last) = symbol.shown(before) else { continue };
            let shown = match showing {
                // The symbols of a library are mostly alike.
                Showing::Last if previous.replace((&symbol.columns, last)) == Some((&symbol.columns, last)) => continue,
                Showing::Last => last,
                Showing::Ever => &symbol.ever_shown(before),
            };
            let columns = symbol.columns_by_name();
            for title in shown.iter().filter(|title| wanted.as_ref().is_none_or(|wanted| wanted.contains(title))) {
                columns.get(title.as_str()).map_or(Ok(()), |column| union.add(&column.field, name))?;
            }
        }
        Ok(union)
    }

    /// The columns of each symbol's first vintage, for an empty read before all of them.
    fn first(series: &'a [Series]) -> Self {
        let mut union = Self::default();
        for Series { name, symbol, .. } in series {
            let columns = symbol.columns_by_name();
            for column in symbol.shown_or_first(Place::FIRST).iter().filter_map(|title| columns.get(title.as_str())) {
                // Types that clash later on are no fault of a result without rows.
                let _ = union.add(&column.field, name);
            }
        }
        union
    }
}

impl View {
    /// The columns that a read of these symbols returns. One that is asked for by name, but not shown, is null.
    pub fn result_fields(
        &self,
        series: &[Series],
        selection: &Selection,
        showing: Showing,
        wanted: Option<&[String]>,
    ) -> Result<Vec<Field>> {
        let known = Union::known(series, selection.before, showing, wanted)?;
        let Some(wanted) = wanted else {
            let is_any_known = series.iter().any(|series| series.symbol.shown(selection.before).is_some());
            return Ok(if is_any_known { known } else { Union::first(series) }.into_fields());
        };
        let mut seen = BTreeSet::from([VALID_TIME]);
        let field = |name: &String| match known.get(name) {
            Some(field) => Ok(field.clone()),
            None => self.unshown_field(series, name, selection.at),
        };
        wanted.iter().filter(|name| seen.insert(name)).map(field).collect()
    }

    /// A column that no symbol shows at the read's bound. It has the type that it was first stored
    /// in, which no later write can take from it.
    fn unshown_field(&self, series: &[Series], name: &str, at: u64) -> Result<Field> {
        let all =
            || series.iter().flat_map(|series| series.symbol.columns.iter().map(move |held| (series, &held.field)));
        let holders: Vec<(&Series, &Field)> = all().filter(|(_, field)| field.name == name).collect();
        let Some((_, first)) = holders.first() else {
            let held: BTreeSet<&String> = all().map(|(_, field)| &field.name).collect();
            let held = some_of(held.iter().map(|name| format!("{name:?}")));
            return Err(not_found!("there is no column {name:?}; the columns are: {held}"));
        };
        if holders.iter().all(|(_, field)| field.ty == first.ty) {
            return Ok((*first).clone());
        }
        let mut earliest = (u64::MAX, *first);
        for (series, field) in &holders {
            let commit = self.first_commit_with(series, name, at)?;
            if commit < earliest.0 {
                earliest = (commit, field);
            }
        }
        Ok(earliest.1.clone())
    }

    fn first_commit_with(&self, series: &Series, column: &str, at: u64) -> Result<u64> {
        let mut first = u64::MAX;
        for vintage in self.vintages(series.symbol.id, Place::FIRST, Place::LAST) {
            let vintage = vintage?;
            let is_stored = vintage.status(at).is_some_and(|status| status != Status::Reverted);
            if is_stored && vintage.columns.iter().any(|held| held.field.name == column) {
                first = first.min(vintage.commit);
            }
        }
        Ok(first)
    }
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
