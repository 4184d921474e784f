//! Asking the service for the missing hours, and committing each reply as it comes.

use std::cell::Cell;

use vintagedb::{Error, Result, Store};

use super::Fetch;
use super::gaps::Gaps;
use super::windows::{LONGEST_WINDOW, halved, window_count};
use crate::calendar::Hours;
use crate::document::Item;
use crate::observations::Recording;
use crate::service::{Answer, Client, failure};
use crate::values::{PassedOver, Values};

/// Told how many of how many requests are done. An error stops the fetch.
pub type Progress<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

/// What the requests of one fetch have come to so far.
#[derive(Default)]
pub(super) struct Tally {
    pub requests: usize,
    pub values_stored: u64,
    pub passed_over: PassedOver,
}

pub(super) fn download(
    fetch: &Fetch,
    store: &Store,
    gaps: &Gaps,
    progress: Progress,
    tally: &mut Tally,
) -> Result<()> {
    let grain = fetch.grain();
    let stretches: Vec<Vec<Hours>> = gaps
        .items
        .iter()
        .map(|gaps| grain.stretches(&gaps.hours))
        .collect();
    let expected = stretches.iter().flatten().copied().map(window_count).sum();
    let meter = Meter {
        progress,
        expected,
        done: Cell::new(0),
    };
    let goes_on = || meter.report();
    let mut download = Download {
        fetch,
        store,
        client: Client::new(&fetch.service, &goes_on),
        meter: &meter,
        tally,
    };
    for (gaps, stretches) in gaps.items.iter().zip(stretches) {
        download.ask_for(gaps.item, stretches)?;
    }
    download.tally.requests += download.client.requests();
    Ok(())
}

/// Counts the windows that are done.
struct Meter<'a> {
    progress: Progress<'a>,
    /// There are more in the end where a window has to be halved.
    expected: usize,
    done: Cell<usize>,
}

impl Meter<'_> {
    fn report(&self) -> Result<()> {
        let done = self.done.get();
        (self.progress)(done, self.expected.max(done))
    }

    fn advance(&self) {
        self.done.set(self.done.get() + 1);
    }
}

struct Download<'a> {
    fetch: &'a Fetch,
    store: &'a Store,
    client: Client<'a>,
    meter: &'a Meter<'a>,
    tally: &'a mut Tally,
}

impl Download<'_> {
    /// A window that had to be halved stays so for the rest of the item.
    fn ask_for(&mut self, item: Item, stretches: Vec<Hours>) -> Result<()> {
        let mut window = LONGEST_WINDOW;
        for mut rest in stretches {
            while rest.start < rest.end {
                self.meter.report()?;
                let hours = self.fetch.grain().first_window(rest, window);
                match self.client.ask(item, &self.fetch.zone, hours)? {
                    Answer::Values(values) => {
                        self.record(item, values)?;
                        rest.start = hours.end;
                        self.meter.advance();
                    }
                    Answer::TooLong => {
                        window = halved(hours).ok_or_else(|| self.refused_day(item, hours))?;
                    }
                }
            }
        }
        Ok(())
    }

    fn record(&mut self, item: Item, values: Values) -> Result<()> {
        if !values.points.is_empty() {
            let recording = Recording {
                store: self.store,
                zone: &self.fetch.zone,
                backfill: self.fetch.backfill,
                as_of: None,
                source: "ENTSO-E",
                source_url: Some(self.fetch.service.url(item, &self.fetch.zone)),
            };
            self.tally.values_stored += recording.commit(&values.points)?.values_stored;
        }
        self.tally.passed_over.add_all(values.passed_over);
        Ok(())
    }

    fn refused_day(&self, item: Item, hours: Hours) -> Error {
        let zone = &self.fetch.zone;
        failure(format!(
            "{item} of {zone}: the service refuses even {hours} as too long; try again later"
        ))
    }
}
