//! Grouping time labels, and reducing each variable over the groups.

use std::collections::{BTreeSet, HashMap};
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::ArrayRef;
use jiff::ToSpan;
use jiff::tz::TimeZone;
use vintagedb_format::log::Fill;
use vintagedb_format::{Column, ColumnType, Field};

use super::Dataset;
use super::cells::cell_array;
use super::labels::{self, quoted, shown_times, time_labels};
use super::read::Choice;
use super::value::{NOT_A_TIME, natural_fill};
use crate::columns::{cast, to_arrow};
use crate::time::{DAY_NANOS, civil};
use crate::view::View;
use crate::{Error, Result, Time};

/// Cells of one variable that are in memory at once.
const BLOCK_CELLS: usize = 1 << 22;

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
        let all = [Self::First, Self::Last, Self::Min, Self::Max, Self::Mean, Self::Sum, Self::Count];
        let method = all.into_iter().find(|method| format!("{method:?}").eq_ignore_ascii_case(text));
        method.ok_or_else(|| invalid!("{text:?} is not a method; use first, last, min, max, mean, sum or count"))
    }
}

/// Which time labels go together. A group's label is the start of its period, or what the mapping says.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Grouping {
    /// `day`, `week` (from Monday), `month`, `quarter`, `year`, or a part of a day such as `hour` or
    /// `15min`, on the calendar of the time axis's zone.
    Period(String),
    /// The group's label for each of the panel's.
    Mapping {
        /// Labels of the panel.
        from: ArrayRef,
        /// The group of each.
        to: ArrayRef,
    },
}

/// The start of the period that holds a time.
fn period_start(period: &str, zone: TimeZone) -> Result<impl Fn(i64) -> Result<i64>> {
    let name = period.trim().to_lowercase();
    let months = [("month", 1), ("quarter", 3), ("year", 12)]
        .into_iter()
        .find(|(word, _)| *word == name)
        .map(|(_, months)| months);
    let span = match name.as_str() {
        "day" | "1d" | "week" | "month" | "quarter" | "year" => Some(DAY_NANOS),
        // A bare "m" is a minute to some and a month to others.
        text if text.ends_with('m') => None,
        text => format!("{}{text}", if text.starts_with(char::is_alphabetic) { "1" } else { "" })
            .parse::<jiff::SignedDuration>()
            .ok()
            .and_then(|span| i64::try_from(span.as_nanos()).ok()),
    };
    let span = span.filter(|span| *span > 0 && DAY_NANOS % span == 0).ok_or_else(|| {
        invalid!(
            "{period:?} is not a period; use day, week, month, quarter, year, or a part of a day such as hour or 15min"
        )
    })?;
    Ok(move |nanos| {
        let local = jiff::ZonedDateTime::new(Time::from_nanos(nanos).timestamp(), zone.clone());
        if span < DAY_NANOS {
            return Ok(Time::checked(
                i128::from(nanos)
                    - (i128::from(nanos) + i128::from(local.offset().seconds()) * 1_000_000_000)
                        .rem_euclid(span.into()),
            )?
            .nanos());
        }
        let day = match months {
            Some(months) => local.date().first_of_month().saturating_sub(((local.month() - 1) % months).months()),
            None if name == "week" => local.date().saturating_sub(local.weekday().to_monday_zero_offset().days()),
            None => local.date(),
        };
        Ok(civil::instant(zone.to_timestamp(day.into()).map_err(|error| invalid!("{error}"))?)?.nanos())
    })
}

/// The group of each label, and the field that describes groups.
fn groups(axis: &Field, times: &[i64], grouping: &Grouping) -> Result<(Field, Vec<i64>)> {
    match (grouping, &axis.ty) {
        (Grouping::Period(period), ColumnType::Timestamp(..)) => {
            let start = period_start(period, labels::zone(axis)?)?;
            Ok((axis.clone(), times.iter().map(|time| start(*time)).collect::<Result<_>>()?))
        }
        (Grouping::Period(_), _) => {
            Err(invalid!("axis {:?} holds integers, which have no calendar; give a mapping", axis.name))
        }
        (Grouping::Mapping { from, to }, _) => {
            let ((from_type, from), (ty, to)) = (time_labels(from, "labels")?, time_labels(to, "groups")?);
            if from_type.is_integer() != axis.ty.is_integer() {
                return Err(invalid!(
                    "axis {:?} is {}, and the mapping's labels are {from_type}; convert them",
                    axis.name,
                    axis.ty
                ));
            }
            let mapping: HashMap<i64, i64> = from.iter().copied().zip(to.iter().copied()).collect();
            if from.len() != to.len() || from.iter().zip(&to).any(|(from, to)| mapping[from] != *to) {
                return Err(invalid!("the mapping needs exactly one group for each label"));
            }
            let groups =
                times.iter().map(|time| mapping.get(time).copied()).collect::<Option<_>>().ok_or_else(|| {
                    invalid!(
                        "the labels {} have no group; add them to the mapping",
                        shown_times(axis, times.iter().copied().filter(|time| !mapping.contains_key(time)))
                    )
                })?;
            Ok((Field { name: axis.name.clone(), ty }, groups))
        }
    }
}

/// What is kept of the cells of one group and symbol so far.
#[derive(Clone, Default)]
struct Tally {
    count: u64,
    /// The cell that `first`, `last`, `min` or `max` has picked.
    word: u64,
    text: Option<Arc<str>>,
    /// That cell as a number, or else the sum. Floats and integers each have their own.
    float: f64,
    integer: i128,
}

impl Tally {
    fn add(&mut self, method: Method, cells: &Column, floats: Option<&Column>, at: usize) {
        let (word, float) = (cells.words[at], floats.map_or(0.0, |floats| f64::from_bits(floats.words[at])));
        let integer = match cells.ty {
            ColumnType::Timestamp(..) if word == NOT_A_TIME => return,
            ColumnType::Text if cells.text(at).is_empty() => return,
            ColumnType::Float(_) if float.is_nan() => return,
            ColumnType::Float(_) => 0,
            ColumnType::UInt(_) => i128::from(word),
            _ => i128::from(word as i64),
        };
        self.count += 1;
        let picks = match method {
            Method::Sum | Method::Mean | Method::Count => {
                return (self.float, self.integer) = (self.float + float, self.integer + integer);
            }
            Method::First => false,
            Method::Last => true,
            Method::Min => (float, integer) < (self.float, self.integer),
            Method::Max => (float, integer) > (self.float, self.integer),
        };
        if picks || self.count == 1 {
            (self.word, self.float, self.integer, self.text) =
                (word, float, integer, cells.texts.get(word as usize).cloned());
        }
    }
}

fn reduced(field: &Field, method: Method, tallies: &[Tally]) -> Result<ArrayRef> {
    let column = |ty, word: &dyn Fn(&Tally) -> u64| Column::new(ty, tallies.iter().map(word).collect::<Vec<_>>());
    let floats = |value: &dyn Fn(&Tally) -> f64| match field.ty {
        ColumnType::Float(4) => column(field.ty.clone(), &|tally| (value(tally) as f32).to_bits().into()),
        _ => column(ColumnType::FLOAT64, &|tally| value(tally).to_bits()),
    };
    match (method, &field.ty) {
        (Method::Count, _) => to_arrow(&column(ColumnType::INT64, &|tally| tally.count)),
        (Method::Mean, _) => to_arrow(&floats(&|tally| {
            if tally.count == 0 { f64::NAN } else { (tally.float + tally.integer as f64) / tally.count as f64 }
        })),
        (Method::Sum, ColumnType::Float(_)) => to_arrow(&floats(&|tally| tally.float)),
        (Method::Sum, _) if tallies.iter().any(|tally| i64::try_from(tally.integer).is_err()) => {
            Err(invalid!("a sum of {:?} is too large for int64; use mean, or shorter groups", field.name))
        }
        (Method::Sum, _) => to_arrow(&column(ColumnType::INT64, &|tally| tally.integer as u64)),
        (_, ColumnType::Text) => {
            to_arrow(&Column::of_texts(tallies.iter().map(|tally| tally.text.clone().unwrap_or_default())))
        }
        (_, ty) => {
            let missing = if let Some(Fill::Word(word)) = natural_fill(ty) { word } else { 0 };
            cell_array(column(ty.clone(), &|tally| if tally.count == 0 { missing } else { tally.word }))
        }
    }
}

impl Choice {
    fn methods(&self, how: &[(&str, Method)]) -> Result<HashMap<usize, Method>> {
        let state = &self.moment.state;
        let unknown: Vec<&str> =
            how.iter().map(|(name, _)| *name).filter(|name| state.variable(name).is_none()).collect();
        if !unknown.is_empty() {
            return Err(not_found!("the panel has no variables {}", quoted(unknown)));
        }
        let methods: HashMap<usize, Method> =
            how.iter().filter_map(|(name, method)| Some((state.variable(name)?, *method))).collect();
        if methods.len() < how.len() {
            return Err(invalid!("a variable is given two methods; resample once for each"));
        }
        let on_time = || {
            self.variables
                .iter()
                .map(|at| (&state.variables[*at], methods.get(at)))
                .filter(|(held, _)| held.spec.on_time)
        };
        let without: Vec<&str> =
            on_time().filter(|(_, method)| method.is_none()).map(|(held, _)| held.name()).collect();
        if !without.is_empty() {
            return Err(invalid!(
                "the variables {} have no method; give each one, or leave them out of the read",
                quoted(without)
            ));
        }
        let misfit = on_time().find(|(held, method)| {
            matches!(
                (held.ty(), method),
                (ColumnType::Text | ColumnType::Timestamp(..), Some(Method::Sum | Method::Mean))
                    | (ColumnType::Text, Some(Method::Min | Method::Max))
            )
        });
        misfit.map_or(Ok(methods.clone()), |(held, _)| {
            Err(invalid!("variable {:?} is {}; use first, last or count for it", held.name(), held.ty()))
        })
    }

    pub fn resample(&self, view: &View, grouping: &Grouping, how: &[(&str, Method)]) -> Result<Dataset> {
        let (state, methods) = (&self.moment.state, self.methods(how)?);
        let (axis, group_of) = groups(&state.time.field, &state.time.labels[self.times.clone()], grouping)?;
        let groups: Vec<i64> = group_of.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
        let mut dataset = self.dataset(|variable| {
            let ((rows, columns), held) = (self.slots(variable, self.times.clone()), &state.variables[variable]);
            let Some(method) = methods.get(&variable).filter(|_| held.spec.on_time) else {
                return view.read_array(&self.moment, variable, rows, &columns);
            };
            let (width, height) = (columns.len(), (BLOCK_CELLS / columns.len().max(1)).max(1));
            let mut tallies = vec![Tally::default(); groups.len() * width];
            for (rows, group_of) in rows.chunks(height).zip(group_of.chunks(height)) {
                let cells = view.read_column(&self.moment, variable, rows, &columns)?;
                let floats = cells.ty.float_bytes().and_then(|_| cast(&cells, &ColumnType::FLOAT64).ok());
                for (row, group) in group_of.iter().enumerate() {
                    let tallies = &mut tallies[groups.partition_point(|other| other < group) * width..][..width];
                    tallies
                        .iter_mut()
                        .zip(row * width..)
                        .for_each(|(tally, at)| tally.add(*method, &cells, floats.as_ref(), at));
                }
            }
            reduced(&held.spec.field, *method, &tallies)
        })?;
        dataset.time.labels = self.time_array(&axis, &groups, 0..groups.len())?;
        Ok(dataset)
    }
}
