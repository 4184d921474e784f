//! The hours that the store lacks.

use vintagedb::{Result, Store, Time};

use super::Fetch;
use crate::calendar::{DAY, LATEST};
use crate::document::Item;
use crate::input::Input;
use crate::observations::{Held, Series};

/// An hour that is missing this long after delivery is taken to stay so.
const SETTLED: i64 = 7 * DAY;

/// The hours to ask for, of one item.
pub(super) struct ItemGaps {
    pub item: Item,
    /// In order.
    pub hours: Vec<i64>,
}

impl ItemGaps {
    fn contains(&self, hour: i64) -> bool {
        self.hours.binary_search(&hour).is_ok()
    }
}

/// The hours to ask for, of each item in the order of [`Item::ALL`].
pub(super) struct Gaps {
    pub items: Vec<ItemGaps>,
}

impl Gaps {
    pub fn find(fetch: &Fetch, store: &Store) -> Result<Self> {
        let mut items = Vec::new();
        for item in Item::ALL {
            let hours = missing_hours(fetch, store, item)?;
            items.push(ItemGaps { item, hours });
        }
        Ok(Self { items })
    }

    /// Every hour of a fetch, held or not.
    pub fn everything(fetch: &Fetch) -> Self {
        let hours = fetch.grain().rounded(fetch.hours);
        let whole = |item| ItemGaps {
            item,
            hours: hours.each().collect(),
        };
        Self {
            items: Item::ALL.map(whole).into(),
        }
    }

    /// Whether any item lacks this hour.
    pub fn contains(&self, hour: i64) -> bool {
        self.items.iter().any(|gaps| gaps.contains(hour))
    }

    pub fn without(mut self, others: &Self) -> Self {
        for (gaps, others) in self.items.iter_mut().zip(&others.items) {
            gaps.hours.retain(|hour| !others.contains(*hour));
        }
        self
    }

    /// Whether none of the hours is expected to be published any more.
    pub fn are_settled(&self) -> bool {
        let now = Time::now().nanos();
        let mut hours = self.items.iter().flat_map(|gaps| &gaps.hours);
        hours.all(|hour| hour + SETTLED < now)
    }
}

/// The hours for which the store lacks an item. A zone may have no wind or no solar at all.
fn missing_hours(fetch: &Fetch, store: &Store, item: Item) -> Result<Vec<i64>> {
    let hours = fetch.grain().rounded(fetch.hours);
    let mut reported: Vec<Held> = Vec::new();
    for input in item.inputs() {
        let series = Series::hourly(store, &fetch.zone, *input);
        if !series.exists()? {
            continue;
        }
        let held = if fetch.backfill {
            series.held_at_deadline(hours)?
        } else {
            series.held(hours, |_| LATEST)?
        };
        reported.push(held);
    }
    if reported.is_empty() {
        return Ok(hours.each().collect());
    }
    // From this hour on, what the zone seems not to report may only be late.
    let doubted_from = if reported.len() < item.inputs().len() {
        Time::now().nanos() - SETTLED
    } else if item == Item::Renewables && has_one_kind_of_wind(fetch, store)? {
        Time::now().nanos()
    } else {
        i64::MAX
    };
    let is_held = |hour: &i64| reported.iter().all(|held| held.contains_key(hour));
    let is_missing = |hour: &i64| *hour >= doubted_from || !is_held(hour);
    Ok(hours.each().filter(is_missing).collect())
}

fn has_one_kind_of_wind(fetch: &Fetch, store: &Store) -> Result<bool> {
    let has = |kind| Series::native(store, &fetch.zone, kind).exists();
    Ok(has(Input::Onshore)? != has(Input::Offshore)?)
}
