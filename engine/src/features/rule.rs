//! Which rows a feature takes, and what it makes of them.

use std::ops::Range;

use vintagedb_format::{ColumnType, Field};

use super::feature::{Aggregate, Feature};
use crate::columns::holds_numbers;
use crate::series::{Reach, SeriesTail};
use crate::time::nanos_of;
use crate::{Match, Result};

/// A feature's options, checked.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rule {
    rows: RowChoice,
    /// `None` where it takes the value of its one row.
    pub aggregate: Option<Aggregate>,
    pub min_count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum RowChoice {
    /// `count` rows that end `lag` before the newest, unless that is older than the tolerance.
    Counted {
        lag: usize,
        count: usize,
        tolerance: u64,
    },
    /// Those that are younger than this many nanoseconds.
    Window(u64),
}

impl Rule {
    pub fn new(feature: &Feature) -> Result<Self> {
        let rows = match feature.window {
            Some(window) => window_rows(feature, nanos_of(window))?,
            None => counted_rows(feature)?,
        };
        let has_many = feature.last.is_some() || feature.window.is_some();
        match (has_many, feature.agg, feature.min_count) {
            (true, None, _) => Err(invalid!(
                "it takes several rows; say how they become one value with agg, such as \"mean\""
            )),
            (false, Some(_), _) | (false, _, Some(_)) => Err(invalid!(
                "agg and min_count are about several rows; say which with last or window"
            )),
            (_, Some(Aggregate::Count), Some(_)) => {
                Err(invalid!("a count is never null; leave min_count out"))
            }
            (_, _, Some(least)) if feature.last.is_some_and(|last| last < least) => Err(invalid!(
                "min_count is more than last, so it would always be null; lower it"
            )),
            (_, aggregate, min_count) => Ok(Self {
                rows,
                aggregate,
                min_count: min_count.or(feature.last).unwrap_or(1),
            }),
        }
    }

    pub fn reach(&self) -> Reach {
        match self.rows {
            RowChoice::Counted {
                lag,
                count,
                tolerance,
            } => Reach {
                rows: lag.saturating_add(count),
                tolerance,
                window: 0,
            },
            RowChoice::Window(window) => Reach {
                window,
                ..Reach::NOTHING
            },
        }
    }

    /// Refuses a rule that needs a series, for a source that has one value. `what` names that.
    pub fn check_needs_no_times(&self, what: &str) -> Result<()> {
        let newest = RowChoice::Counted {
            lag: 0,
            count: 1,
            tolerance: u64::MAX,
        };
        if self.rows == newest && self.aggregate.is_none() {
            return Ok(());
        }
        Err(invalid!(
            "{what} has no valid_time; leave out lag, last, window, match and tolerance"
        ))
    }

    /// The type of what it makes of a column. Refuses one that it cannot aggregate.
    pub fn result_type(&self, Field { name, ty }: &Field) -> Result<ColumnType> {
        use Aggregate::{Count, First, Last, Max, Mean, Min, Prod, Std, Sum};
        let has_order = !matches!(ty, ColumnType::Text | ColumnType::List(..));
        match self.aggregate {
            None | Some(First | Last) => Ok(ty.clone()),
            Some(Count) => Ok(ColumnType::INT64),
            Some(Min | Max) if has_order => Ok(ty.clone()),
            Some(Mean | Std | Prod) if holds_numbers(ty) => Ok(ColumnType::FLOAT64),
            Some(Sum) if holds_numbers(ty) => Ok(match ty {
                ColumnType::Float(_) | ColumnType::Null => ColumnType::FLOAT64,
                ColumnType::Decimal(_, scale) => {
                    ColumnType::Decimal(ColumnType::MOST_DIGITS, *scale)
                }
                _ => ColumnType::INT64,
            }),
            Some(aggregate) => Err(invalid!(
                "column {name:?} is {ty}, which has no {aggregate}; use {}first, last or count",
                if has_order { "min, max, " } else { "" }
            )),
        }
    }

    /// The rows that it takes of those up to a time. `None` where they are all too old.
    pub fn rows(&self, tail: &SeriesTail, time: i64) -> Option<Range<usize>> {
        let age = |row_time: i64| time.abs_diff(row_time);
        match self.rows {
            RowChoice::Counted {
                lag,
                count,
                tolerance,
            } => {
                let end = tail.len().saturating_sub(lag);
                (age(tail.last_time()?) <= tolerance).then(|| end.saturating_sub(count)..end)
            }
            RowChoice::Window(window) => {
                let start = tail.partition_point(|row_time| age(row_time) >= window);
                (start < tail.len()).then(|| start..tail.len())
            }
        }
    }
}

fn window_rows(feature: &Feature, window: u64) -> Result<RowChoice> {
    if feature.last.is_some() {
        return Err(invalid!(
            "last and window both say which rows are aggregated; give one of them"
        ));
    }
    let has_lag = feature.lag.is_some_and(|lag| lag > 0);
    if has_lag || feature.tolerance.is_some() || feature.matching == Some(Match::Exact) {
        return Err(invalid!(
            "a window ends at the request's time, so it takes no lag, match or tolerance; count \
             rows with last, or give the requests an earlier valid_time"
        ));
    }
    if window == 0 {
        return Err(invalid!("its window is empty; give a length such as 30d"));
    }
    Ok(RowChoice::Window(window))
}

fn counted_rows(feature: &Feature) -> Result<RowChoice> {
    if feature.last == Some(0) {
        return Err(invalid!("last is 0, which is no rows; give 1 or more"));
    }
    let matching = feature.matching.unwrap_or(Match::Backward);
    Ok(RowChoice::Counted {
        lag: feature.lag.unwrap_or(0),
        count: feature.last.unwrap_or(1),
        tolerance: matching.tolerance_nanos(feature.tolerance)?,
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn options_that_contradict_each_other_are_refused() {
        let plain = || Feature::new("bars", "close");
        let summed = || plain().agg(Aggregate::Sum);
        let day = Duration::from_secs(86_400);
        for (feature, words) in [
            (summed().last(2).window(day), "last and window"),
            (summed().lag(1).window(day), "no lag"),
            (summed().window(Duration::ZERO), "empty"),
            (summed().last(0), "no rows"),
            (summed().last(2).min_count(3), "always be null"),
            (summed(), "last or window"),
            (plain().last(2), "with agg"),
            (plain().matching(Match::Exact).tolerance(day), "tolerance"),
        ] {
            let error = Rule::new(&feature).unwrap_err();
            assert!(error.message().contains(words), "{error}");
        }
    }
}
