//! Storing built rows in the library of features.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use vintagedb::{Mode, Result, Store, Time, Transaction, VintageOptions};

use super::Build;
use super::built::Features;
use crate::calendar::Hours;
use crate::columns::times;
use crate::stored;

const LIBRARY: &str = "entsoe.features";

pub(super) fn persist(build: &Build, store: &Store, features: &Features) -> Result<Option<u64>> {
    if build.looks_back() {
        return Err(invalid!(
            "rows that are built as of an earlier moment would replace newer ones; \
             save them as a training set"
        ));
    }
    let update = Update {
        store,
        symbol: format!("{}/{}", build.zone()?, build.version()),
        rule: rule(build),
        hours: features.hours,
        rows: features.stored_frame()?,
    };
    update.check_rule()?;
    let ((), commit) = store.with_transaction(|transaction| update.write(transaction))?;
    Ok(commit)
}

/// What the rows could know. It is stored as the source of their vintage.
fn rule(build: &Build) -> String {
    match &build.cutoff {
        Some(cutoff) => format!("cutoff {cutoff}"),
        None => "no cutoff".into(),
    }
}

/// The rows that take the place of those stored for some hours.
struct Update<'a> {
    store: &'a Store,
    symbol: String,
    rule: String,
    hours: Hours,
    rows: RecordBatch,
}

impl Update<'_> {
    /// One feature version never mixes cutoffs.
    fn check_rule(&self) -> Result<()> {
        let Self { symbol, rule, .. } = self;
        let Some(vintages) = stored::vintages(self.store, LIBRARY, symbol)? else {
            return Ok(());
        };
        let mut rules = vintages["source"].as_string::<i32>().iter().flatten();
        if let Some(other) = rules.find(|other| other != rule) {
            return Err(invalid!(
                "{symbol} was built with {other}, and these rows with {rule}; \
                 give them another feature version"
            ));
        }
        Ok(())
    }

    fn write(&self, transaction: &mut Transaction) -> Result<()> {
        let stale = self.stale_times()?;
        let now = stored::now_with_room(transaction)?;
        if !stale.is_empty() {
            transaction.retract(LIBRARY, &self.symbol, &stale, &self.vintage_at(now - 1))?;
        }
        if self.rows.num_rows() > 0 {
            transaction.create_library(LIBRARY, Mode::Merge)?;
            transaction.commit_vintage(LIBRARY, &self.symbol, &self.rows, &self.vintage_at(now))?;
        }
        Ok(())
    }

    /// A row that was stored once and now lacks an input would otherwise keep its old values.
    fn stale_times(&self) -> Result<Vec<Time>> {
        let kept = times(&self.rows, "valid_time")?;
        let options = self.hours.read_options();
        let mut stale = stored::valid_times(self.store, LIBRARY, &self.symbol, options)?;
        stale.retain(|time| kept.binary_search(time).is_err());
        Ok(stale.into_iter().map(Time::from_nanos).collect())
    }

    fn vintage_at(&self, as_of: i64) -> VintageOptions {
        VintageOptions::new()
            .source(&self.rule)
            .as_of(Time::from_nanos(as_of))
    }
}
