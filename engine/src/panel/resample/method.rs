//! The ways to reduce a group, and which types each suits.

use std::collections::HashMap;
use std::str::FromStr;

use vintagedb_format::ColumnType;

use crate::panel::labels::quoted;
use crate::panel::state::PanelState;
use crate::{Error, Result};

/// How the cells of a group become one. NaN, missing timestamps and empty texts are skipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Method {
    First,
    Last,
    Min,
    Max,
    Mean,
    Sum,
    Count,
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "first" => Ok(Self::First),
            "last" => Ok(Self::Last),
            "min" => Ok(Self::Min),
            "max" => Ok(Self::Max),
            "mean" => Ok(Self::Mean),
            "sum" => Ok(Self::Sum),
            "count" => Ok(Self::Count),
            _ => Err(invalid!(
                "{text:?} is not a method; use first, last, min, max, mean, sum or count"
            )),
        }
    }
}

/// Whose cells are reduced, which settles the few points on which the two differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    /// A panel's. They have no nulls, so the empty text stands for a missing one.
    Stored,
    /// A caller's, with the answers that pandas gives.
    InMemory,
}

impl Rules {
    pub(super) fn allow(self, method: Method, ty: &ColumnType) -> bool {
        use Method::{Max, Mean, Min, Sum};
        match (self, ty) {
            (_, ColumnType::List(..)) => false,
            (Self::Stored, ColumnType::Text) => !matches!(method, Min | Max | Mean | Sum),
            (Self::Stored, ColumnType::Timestamp(..) | ColumnType::Duration(_)) => {
                !matches!(method, Mean | Sum)
            }
            (Self::InMemory, ColumnType::Text) => method != Mean,
            (Self::InMemory, ColumnType::Timestamp(..)) => method != Sum,
            (Self::InMemory, ColumnType::Date32 | ColumnType::Date64) => {
                !matches!(method, Mean | Sum)
            }
            _ => true,
        }
    }
}

/// The method for each of the `chosen` variables that lies on the time axis.
pub(crate) fn methods(
    state: &PanelState,
    chosen: &[usize],
    how: &[(&str, Method)],
) -> Result<HashMap<usize, Method>> {
    let mut methods = by_variable(state, how)?;
    methods.retain(|at, _| state.variables[*at].spec.on_time);
    let lacks_method =
        |at: &&usize| state.variables[**at].spec.on_time && !methods.contains_key(at);
    let without: Vec<&str> = chosen
        .iter()
        .filter(lacks_method)
        .map(|at| state.variables[*at].name())
        .collect();
    if !without.is_empty() {
        return Err(invalid!(
            "the variables {} have no method; give each one, or leave them out of the read",
            quoted(without)
        ));
    }
    for at in chosen {
        let held = &state.variables[*at];
        if let Some(method) = methods.get(at)
            && !Rules::Stored.allow(*method, held.ty())
        {
            return Err(invalid!(
                "variable {:?} is {}; use first, last or count for it",
                held.name(),
                held.ty()
            ));
        }
    }
    Ok(methods)
}

fn by_variable(state: &PanelState, how: &[(&str, Method)]) -> Result<HashMap<usize, Method>> {
    let unknown = state.unknown_variables(how.iter().map(|(name, _)| *name));
    if !unknown.is_empty() {
        return Err(not_found!("the panel has no variables {}", quoted(unknown)));
    }
    let numbered = |(name, method): &(&str, Method)| Some((state.variable(name)?, *method));
    let methods: HashMap<usize, Method> = how.iter().filter_map(numbered).collect();
    if methods.len() < how.len() {
        return Err(invalid!(
            "a variable is given two methods; resample once for each"
        ));
    }
    Ok(methods)
}
