//! The two libraries of what ENTSO-E published: hourly, and in the native resolution.

mod dating;
mod native;
mod past;
mod series;
mod wind;

use vintagedb::{Result, Store, Time, Transaction, VintageOptions};

use crate::input::Input;
use crate::points::Points;
use crate::stored::now_with_room;
use crate::zones::Zone;
use dating::Dating;
use past::Past;
pub(crate) use series::{HOURLY, Held, Series};
use wind::Wind;

/// How values enter the store.
pub(crate) struct Recording<'a> {
    pub store: &'a Store,
    pub zone: &'a Zone,
    /// Whether each delivery day is known from its legal deadline.
    pub backfill: bool,
    /// When values are known otherwise. The default is now.
    pub as_of: Option<Time>,
    pub source: &'static str,
    pub source_url: Option<String>,
}

pub struct Recorded {
    /// `None` where nothing changed.
    pub commit: Option<u64>,
    /// Hourly values that were new or revised.
    pub values_stored: u64,
}

impl Recording<'_> {
    /// Commits the points and their hours at once.
    pub fn commit(&self, points: &Points) -> Result<Recorded> {
        // The store is read under the writer's lock, so that no other fetch comes between the read
        // and the write.
        let (values_stored, commit) = self
            .store
            .with_transaction(|transaction| self.record(transaction, points))?;
        Ok(Recorded {
            commit,
            values_stored,
        })
    }

    /// Returns how many hourly values were new or revised.
    fn record(&self, transaction: &mut Transaction, points: &Points) -> Result<u64> {
        let dating = self.dating(transaction)?;
        let mut completed = Points::default();
        for (input, curve) in &points.curves {
            let past = Past::read(Series::native(self.store, self.zone, *input), curve)?;
            native::record(transaction, &dating, &past, curve)?;
            completed
                .curves
                .insert(*input, past.completed(curve, dating.now));
        }
        let mut values_stored = 0;
        for input in Input::HOURLY {
            values_stored += self.record_hourly(transaction, &dating, input, &completed)?;
        }
        Ok(values_stored)
    }

    fn dating(&self, transaction: &mut Transaction) -> Result<Dating> {
        let now = match self.as_of {
            Some(as_of) => as_of.nanos(),
            None => now_with_room(transaction)?,
        };
        let mut vintage = VintageOptions::new()
            .source(self.source)
            .reconstructed(false);
        vintage.source_url = self.source_url.clone();
        Ok(Dating {
            backfill: self.backfill,
            now,
            vintage,
        })
    }

    /// Stores one input by the hour, and returns how many values were new or revised.
    fn record_hourly(
        &self,
        transaction: &mut Transaction,
        dating: &Dating,
        input: Input,
        points: &Points,
    ) -> Result<u64> {
        let series = Series::hourly(self.store, self.zone, input);
        if input != Input::Wind {
            return dating.record(transaction, series, &points.hourly(input), &Held::new());
        }
        let wind = Wind::sum(series, dating, points)?;
        let withdrawn = match wind.newly_reported {
            Some(hours) => wind::withdraw(transaction, series, dating, hours)?,
            None => Held::new(),
        };
        dating.record(transaction, series, &wind.hourly, &withdrawn)
    }
}
