//! ENTSO-E's market documents: prices, load forecasts, wind and solar forecasts, and
//! acknowledgements.

pub(crate) mod archive;
mod item;
mod period;
mod series;

use std::cmp::Reverse;

use vintagedb::Result;

use crate::calendar::{DAY, HOUR};
use crate::input::Input;
use crate::points::Curve;
use crate::values::{OtherUnit, Values};
use crate::xml::Element;
use crate::zones::Zone;
pub(crate) use item::Item;
use period::{Budget, Period};

/// 2025-09-30T22:00Z. Before it, a price in quarter-hours beside an hourly one is another
/// auction's.
const QUARTER_HOURLY_PRICES: i64 = 20_361 * DAY + 22 * HOUR;

/// What a reply says: one XML document, or a ZIP of them taken together.
pub enum Document {
    Data {
        /// The item of each document.
        items: Vec<Item>,
        values: Values,
        /// How many TimeSeries it has, those that were left out among them.
        series_count: usize,
    },
    NoData,
    /// The service's reason for not answering.
    Refusal(String),
}

impl Document {
    pub fn parse(bytes: &[u8], zone: &Zone) -> Result<Self> {
        Self::parse_edited(bytes, zone, &str::to_owned)
    }

    /// Parses a reply after `edit` has been applied to each text in it.
    pub(crate) fn parse_edited(
        bytes: &[u8],
        zone: &Zone,
        edit: &dyn Fn(&str) -> String,
    ) -> Result<Self> {
        let edited = |bytes: &[u8]| edit(&String::from_utf8_lossy(bytes));
        let mut reader = Reader::default();
        if archive::is_zip(bytes) {
            for member in archive::unpack(bytes)? {
                let name: String = edit(&member.name).chars().take(100).collect();
                reader
                    .read_document(&edited(&member.bytes), zone)
                    .map_err(|error| error.within(format_args!("{name:?} in the ZIP")))?;
            }
        } else {
            reader.read_document(&edited(bytes), zone)?;
        }
        Ok(reader.finish())
    }
}

/// Gathers the documents of one reply.
#[derive(Default)]
struct Reader {
    items: Vec<Item>,
    curves: Vec<PeriodCurve>,
    values: Values,
    series_count: usize,
    refusal: Option<String>,
    budget: Budget,
}

impl Reader {
    fn read_document(&mut self, text: &str, zone: &Zone) -> Result<()> {
        check_not_html(text)?;
        let root = Element::parse(text)?;
        if root.name == "Acknowledgement_MarketDocument" {
            self.read_acknowledgement(&root);
            return Ok(());
        }
        let item = Item::of(&root)?;
        let revision = revision(&root).unwrap_or(1);
        self.items.push(item);
        for series in root.all("TimeSeries") {
            self.series_count += 1;
            let Some(input) = series::input(item, series, zone)? else {
                continue;
            };
            match series::other_unit(input, series) {
                Some(unit) => self.pass_over(series, OtherUnit { input, unit })?,
                None => self.read_series(series, input, revision)?,
            }
        }
        Ok(())
    }

    fn read_acknowledgement(&mut self, root: &Element) {
        let reason = root
            .text(&["Reason", "text"])
            .unwrap_or("no reason is given");
        if !reason.contains("No matching data found") {
            self.refusal = Some(reason.into());
        }
    }

    fn read_series(&mut self, series: &Element, input: Input, revision: u32) -> Result<()> {
        let omitted = series::omitted(series)?;
        for period in series.all("Period") {
            let curve = Period::new(period)?.curve(omitted, &mut self.budget)?;
            self.curves.push(PeriodCurve {
                input,
                curve,
                revision,
            });
        }
        Ok(())
    }

    fn pass_over(&mut self, series: &Element, other: OtherUnit) -> Result<()> {
        for period in series.all("Period") {
            let hours = Period::new(period)?.hours(&mut self.budget)?;
            self.values.passed_over.add(other.clone(), hours.each());
        }
        Ok(())
    }

    fn finish(mut self) -> Document {
        if let Some(reason) = self.refusal {
            return Document::Refusal(reason);
        }
        if self.items.is_empty() {
            return Document::NoData;
        }
        // The first value for a time counts.
        self.curves
            .sort_by_key(|period| (period.has_unusual_resolution(), Reverse(period.revision)));
        for period in self.curves {
            self.values.points.add_curve(period.input, period.curve);
        }
        Document::Data {
            items: self.items,
            values: self.values,
            series_count: self.series_count,
        }
    }
}

/// The points of one Period.
struct PeriodCurve {
    input: Input,
    curve: Curve,
    /// Its document's `revisionNumber`.
    revision: u32,
}

impl PeriodCurve {
    /// Whether these are prices in another resolution than the day-ahead auction had at their time.
    fn has_unusual_resolution(&self) -> bool {
        let Some((time, point)) = self.curve.first_key_value() else {
            return false;
        };
        let auction_was_hourly = *time < QUARTER_HOURLY_PRICES;
        let is_hourly = point.minutes == 60;
        self.input == Input::Price && is_hourly != auction_was_hourly
    }
}

fn check_not_html(text: &str) -> Result<()> {
    let start = text.chars().take(200).collect::<String>().to_lowercase();
    if start.contains("<html") || start.contains("<!doctype html") {
        return Err(invalid!("this is an HTML page, not ENTSO-E's XML"));
    }
    Ok(())
}

fn revision(root: &Element) -> Option<u32> {
    root.text(&["revisionNumber"])?.parse().ok()
}

/// A few letters of a text from outside, for a message.
fn short(text: Option<&str>) -> String {
    text.unwrap_or_default().chars().take(24).collect()
}
