//! Feature matrices: for each request, values taken from series as known at that request's as_of.
//!
//! Each [`Feature`] is checked and becomes a `rule`. The features of one source share a pass over
//! each symbol, `from_series` or `from_panel`, which hands each request's tail of rows to the
//! `evaluator` of each rule. That picks a row or makes a `tally`, and its `answers` then go back
//! into the order of the requests.

mod answers;
mod evaluator;
mod feature;
mod from_panel;
mod from_series;
mod keys;
mod lookup;
mod panel_pass;
mod requests;
mod rule;
mod tally;

use std::collections::HashSet;

use arrow_array::RecordBatch;
use vintagedb_format::limits;

use crate::columns::{BatchBuilder, named_columns};
use crate::error::some_of;
use crate::schema::Vantage;
use crate::series::{self, ReadOptions, Requests};
use crate::storage::State;
use crate::{Error, Result, Warning, machine, panel};
use answers::Answers;
pub use feature::{Aggregate, Feature, FeatureOptions};
use from_panel::PanelFeatures;
use from_series::SeriesFeatures;
use lookup::Wanted;
pub use requests::every_pair;
pub(crate) use requests::with_lags;

/// A request is about as much work as handling this many values.
const REQUEST_WORK: usize = 64;

/// What stands before the name of a panel, where a library or a table has that name too.
const PANEL_PREFIX: &str = "panels.";

/// The requests with a column for each feature, and what may be amiss with those.
pub(crate) struct Matrix {
    pub batch: RecordBatch,
    pub warnings: Vec<Warning>,
}

/// The options' commit is in the vantage already.
pub(crate) fn matrix(
    state: &State,
    vantage: Vantage,
    batch: &RecordBatch,
    features: &[(&str, &Feature)],
    options: &FeatureOptions,
) -> Result<Matrix> {
    check_names(batch, features)?;
    let wanted = features.iter().enumerate().map(Wanted::new);
    let wanted: Vec<Wanted> = wanted.collect::<Result<_>>()?;
    let requests = Requests::from_batch(batch, options.ahead.as_ref())?;
    let mut read = ReadOptions::new().exclude_reconstructed(options.exclude_reconstructed);
    read.as_of = options.as_of;
    let call = Call {
        state,
        vantage,
        read: &read,
        requests: &requests,
    };
    let passes = by_source(&wanted).into_iter().map(|same| call.pass(same));
    let passes: Vec<SourceFeatures> = passes.collect::<Result<_>>()?;

    let mut answers = Vec::new();
    for pass in passes {
        answers.extend(match pass {
            SourceFeatures::Series(features) => features.answer()?,
            SourceFeatures::Panel(features) => features.answer()?,
        });
    }
    answers.sort_by_key(|answers| answers.wanted.position);
    assemble(call, answers)
}

fn check_names(requests: &RecordBatch, features: &[(&str, &Feature)]) -> Result<()> {
    if !(1..=limits::COLUMNS).contains(&features.len()) {
        return Err(invalid!(
            "a call takes 1 to {} features, and this one has {}",
            limits::COLUMNS,
            features.len()
        ));
    }
    let mut taken = HashSet::new();
    for (name, _) in features {
        if requests.column_by_name(name).is_some() {
            return Err(invalid!(
                "{name:?} is both a column of the requests and a feature; rename one of them"
            ));
        }
        if !taken.insert(name) {
            return Err(invalid!("two features are called {name:?}; rename one"));
        }
    }
    Ok(())
}

fn by_source<'a>(wanted: &'a [Wanted<'a>]) -> Vec<Vec<&'a Wanted<'a>>> {
    lookup::grouped(wanted, |one, other| {
        one.feature.source == other.feature.source
    })
}

/// What all sources of one call share.
#[derive(Clone, Copy)]
struct Call<'a> {
    state: &'a State,
    vantage: Vantage,
    /// The as_of that limits every request, and whether reconstructed vintages count.
    read: &'a ReadOptions,
    requests: &'a Requests<'a>,
}

/// The features of one source, checked against it.
enum SourceFeatures<'a> {
    Series(SeriesFeatures<'a>),
    Panel(PanelFeatures<'a>),
}

impl<'a> Call<'a> {
    fn pass(self, features: Vec<&'a Wanted<'a>>) -> Result<SourceFeatures<'a>> {
        let name = features[0].feature.source.as_str();
        if let Some(library) = series::Reader::new(self.state).find_known(name, self.vantage)? {
            return SeriesFeatures::new(self, &library, features).map(SourceFeatures::Series);
        }
        let panels = panel::Reader::new(self.state);
        for name in [Some(name), name.strip_prefix(PANEL_PREFIX)] {
            if let Some(name) = name
                && panels.find_known_panel(name, self.vantage)?.is_some()
            {
                return PanelFeatures::new(self, name, features).map(SourceFeatures::Panel);
            }
        }
        Err(features[0].blame(self.no_such_source(name)?))
    }

    fn no_such_source(self, name: &str) -> Result<Error> {
        let reader = series::Reader::new(self.state);
        let libraries = reader.known_libraries(self.vantage)?.into_iter();
        let tables = reader.known_tables(self.vantage)?;
        let panels = panel::Reader::new(self.state).known_panels(self.vantage)?;
        let names = libraries.chain(tables).map(|it| it.name).chain(panels);
        Ok(not_found!(
            "there is no library, table or panel {name:?}; there are: {}",
            some_of(names.map(|name| format!("{name:?}")))
        ))
    }
}

fn assemble(Call { requests, read, .. }: Call, answers: Vec<Answers>) -> Result<Matrix> {
    let warnings = answers.iter().filter_map(|it| it.warning(requests, read));
    let warnings = warnings.collect();
    let work = requests.len() * answers.len();
    let columns = machine::map(answers, work, |answers| {
        Ok((answers.wanted.name, answers.in_order(requests.len())?))
    })?;
    let given = named_columns(requests.batch).map(|(name, array)| (name, array.clone()));
    let mut batch = BatchBuilder::default();
    for (name, array) in given.chain(columns) {
        batch = batch.with(name, array);
    }
    Ok(Matrix {
        batch: batch.finish()?,
        warnings,
    })
}
