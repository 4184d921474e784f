//! What callers pass to say which features they want.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::{Ahead, At, Error, Match, Result, Time, Where};

/// One column of a feature matrix.
///
/// It is taken from a series as known at a request's as_of. Let t be the request's valid_time, or
/// else its as_of. Without further options the feature is the value of the newest row at or before t.
///
/// ```
/// use vintagedb::{Aggregate, Feature};
///
/// let trailing_earnings = Feature::new("fundamentals", "eps").last(4).agg(Aggregate::Sum);
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Feature {
    /// A library, a table whose key is the symbol, or a panel. `panels.NAME` is a panel whose name a
    /// library or a table has too.
    pub source: String,
    /// Its column or variable.
    pub column: String,
    /// Goes back this many rows from the newest.
    pub lag: Option<usize>,
    /// Aggregates this many rows, which end with that one.
    pub last: Option<usize>,
    /// Aggregates the rows after t less this, up to and including t.
    pub window: Option<Duration>,
    /// How `last` or `window` makes one value of the rows.
    pub agg: Option<Aggregate>,
    /// With fewer values the aggregate is null. The default is `last`, and for a window 1.
    pub min_count: Option<usize>,
    /// The symbol in the source, in which `{symbol}` stands for the request's.
    pub symbol: Option<String>,
    /// One value for each key, or further axis, that the requests have no column for.
    pub where_keys: Option<Where>,
    /// With [`Match::Exact`], the newest row has to be at t. The default is backward.
    pub matching: Option<Match>,
    /// How much older than t the newest row may be.
    pub tolerance: Option<Duration>,
}

impl Feature {
    /// The newest value of a column.
    pub fn new(source: impl Into<String>, column: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            column: column.into(),
            lag: None,
            last: None,
            window: None,
            agg: None,
            min_count: None,
            symbol: None,
            where_keys: None,
            matching: None,
            tolerance: None,
        }
    }

    /// Goes back this many rows from the newest.
    pub fn lag(mut self, rows: usize) -> Self {
        self.lag = Some(rows);
        self
    }

    /// Aggregates this many rows.
    pub fn last(mut self, rows: usize) -> Self {
        self.last = Some(rows);
        self
    }

    /// Makes the aggregate null with fewer values than this.
    pub fn min_count(mut self, values: usize) -> Self {
        self.min_count = Some(values);
        self
    }

    options!(@setter #[doc = "Aggregates the rows of this length of time."] window Option Duration);
    options!(@setter #[doc = "Says how rows are aggregated."] agg Option Aggregate);
    options!(@setter #[doc = "Takes it from another symbol."] symbol Option String);
    options!(@setter #[doc = "Fixes keys or further axes."] where_keys Option Where);
    options!(@setter #[doc = "Says which row is the newest."] matching Option Match);
    options!(@setter #[doc = "Limits the age of the newest row."] tolerance Option Duration);
}

/// How the values of some rows become one. Nulls and a panel's missing cells are left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aggregate {
    /// Exact for integers and decimals.
    Sum,
    /// The arithmetic mean.
    Mean,
    /// The least.
    Min,
    /// The greatest.
    Max,
    /// The standard deviation of a sample, which takes two values.
    Std,
    /// The product.
    Prod,
    /// The number of values. It is never null.
    Count,
    /// The oldest.
    First,
    /// The newest.
    Last,
}

impl Aggregate {
    const NAMED: [(&str, Self); 9] = [
        ("sum", Self::Sum),
        ("mean", Self::Mean),
        ("min", Self::Min),
        ("max", Self::Max),
        ("std", Self::Std),
        ("prod", Self::Prod),
        ("count", Self::Count),
        ("first", Self::First),
        ("last", Self::Last),
    ];
}

impl FromStr for Aggregate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut all = Self::NAMED.into_iter();
        match all.find(|(name, _)| name.eq_ignore_ascii_case(text)) {
            Some((_, aggregate)) => Ok(aggregate),
            None => Err(invalid!(
                "{text:?} is not an aggregate; use one of {}",
                Self::NAMED.map(|(name, _)| name).join(", ")
            )),
        }
    }
}

impl fmt::Display for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMED[*self as usize].0)
    }
}

options! {
    /// What holds for all features of one call.
    FeatureOptions {
        /// Makes each request's as_of from its valid_time, in place of a column.
        ahead: Option<Ahead>,
        /// No request sees what became known after this instant.
        as_of: Option<Time>,
        /// Reads the store as it was after this commit or pin.
        at_commit: Option<At>,
        /// Answers as if no reconstructed vintage were stored.
        exclude_reconstructed: bool,
    }
}
