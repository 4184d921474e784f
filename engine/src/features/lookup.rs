//! Which series of its source a feature takes for each request.

use std::borrow::Cow;

use super::feature::Feature;
use super::rule::Rule;
use crate::error::some_of;
use crate::series::{Reach, Requests};
use crate::{Error, Result};

/// What stands for the request's symbol in a feature's.
const PLACEHOLDER: &str = "{symbol}";

/// A feature of a call.
pub(super) struct Wanted<'a> {
    /// Its place among the call's features.
    pub position: usize,
    pub name: &'a str,
    pub feature: &'a Feature,
    pub rule: Rule,
}

/// Where the value of a key, or the label of a further axis, comes from.
pub(super) enum Fixed<'a> {
    /// The feature's `where`.
    Written(&'a str),
    /// The requests' column of that name.
    Requested,
}

impl<'a> Wanted<'a> {
    pub fn new((position, (name, feature)): (usize, &(&'a str, &'a Feature))) -> Result<Self> {
        Ok(Self {
            position,
            name,
            feature,
            rule: Rule::new(feature).map_err(|error| blame(name, error))?,
        })
    }

    /// The same error, as one of this feature.
    pub fn blame(&self, error: Error) -> Error {
        blame(self.name, error)
    }

    /// The symbol that it takes for a request's.
    pub fn symbol_for<'s>(&self, requested: &'s str) -> Cow<'s, str> {
        match &self.feature.symbol {
            Some(pattern) => pattern.replace(PLACEHOLDER, requested).into(),
            None => requested.into(),
        }
    }

    /// Whether both take the same series for every request.
    pub fn has_series_of(&self, other: &Self) -> bool {
        self.feature.symbol == other.feature.symbol
            && self.feature.where_keys == other.feature.where_keys
    }

    /// Refuses a `where` that names anything but these keys or axes, as `kind` calls them.
    pub fn check_where(&self, kind: &str, names: &[String]) -> Result<()> {
        let choice = self.feature.where_keys.iter();
        for (name, values) in choice.flat_map(|choice| choice.conditions()) {
            if !names.contains(name) {
                let names = some_of(names.iter().map(|name| format!("{name:?}")));
                return Err(invalid!(
                    "where names {name:?}, which is no {kind} of its source; those are: {names}"
                ));
            }
            if values.len() != 1 {
                return Err(invalid!(
                    "where gives {} values for {name:?}, and a feature takes one series; make a \
                     feature for each",
                    values.len()
                ));
            }
        }
        Ok(())
    }

    /// What fixes a key or a further axis, if anything does.
    pub fn fixing(&self, name: &str, requests: &Requests) -> Option<Fixed<'a>> {
        let mut conditions = self
            .feature
            .where_keys
            .iter()
            .flat_map(|it| it.conditions());
        match conditions.find(|(named, _)| named == name) {
            Some((_, values)) => Some(Fixed::Written(values.first()?)),
            None => requests.has(name).then_some(Fixed::Requested),
        }
    }
}

fn blame(feature: &str, error: Error) -> Error {
    error.within(format_args!("feature {feature:?}"))
}

pub(super) fn unfixed(kind: &str, name: &str) -> Error {
    invalid!(
        "its source has a series for each value of the {kind} {name:?}; choose one with where, or \
         give the requests such a column"
    )
}

/// What some features need together.
pub(super) fn reach_of(features: &[&Wanted]) -> Reach {
    let each = features.iter().map(|wanted| wanted.rule.reach());
    each.fold(Reach::NOTHING, Reach::joined)
}

/// Features in groups that belong together, in the order in which those first appear.
pub(super) fn grouped<'a>(
    features: impl IntoIterator<Item = &'a Wanted<'a>>,
    belong_together: impl Fn(&Wanted<'a>, &Wanted<'a>) -> bool,
) -> Vec<Vec<&'a Wanted<'a>>> {
    let mut groups = Vec::<Vec<&Wanted>>::new();
    for wanted in features {
        match groups.iter_mut().find(|it| belong_together(it[0], wanted)) {
            Some(group) => group.push(wanted),
            None => groups.push(vec![wanted]),
        }
    }
    groups
}
