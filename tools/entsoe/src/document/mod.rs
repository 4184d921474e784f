//! ENTSO-E's market documents: prices, load forecasts, wind and solar forecasts, and acknowledgements.

pub(crate) mod archive;
mod period;
mod series;

use std::cmp::Reverse;

use vintagedb::Result;

use crate::Zone;
use crate::calendar::{DAY, HOUR};
use crate::points::{Curve, Input};
use crate::values::{OtherUnit, Values};
use crate::xml::Element;
use period::{Budget, Period};

/// 2025-09-30T22:00Z. Before it, a price in quarter-hours beside an hourly one is another auction's.
const QUARTER_HOURLY_PRICES: i64 = 20_361 * DAY + 22 * HOUR;

/// What one request asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Item {
    Prices,
    Load,
    Renewables,
}

impl Item {
    pub(crate) const ALL: [Self; 3] = [Self::Prices, Self::Load, Self::Renewables];

    pub(crate) fn document_type(self) -> &'static str {
        ["A44", "A65", "A69"][self as usize]
    }

    pub(crate) fn inputs(self) -> &'static [Input] {
        [&[Input::Price][..], &[Input::Load], &[Input::Wind, Input::Solar]][self as usize]
    }
}

impl std::fmt::Display for Item {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.inputs().iter().map(|input| input.name()).collect::<Vec<_>>().join(" and "))
    }
}

/// What a reply says: one XML document, or a ZIP of them taken together.
pub enum Document {
    Data {
        /// The item of each document.
        items: Vec<Item>,
        values: Values,
        /// How many TimeSeries it has, those that were left out among them.
        series: usize,
    },
    NoData,
    /// The service's reason for not answering.
    Refusal(String),
}

/// A few letters of a text from outside, for a message.
fn short(text: Option<&str>) -> String {
    text.unwrap_or_default().chars().take(24).collect()
}

fn item(root: &Element) -> Result<Item> {
    let (kind, process) = (root.text(&["type"]), root.text(&["process.processType"]));
    let item = Item::ALL.into_iter().find(|item| kind == Some(item.document_type()));
    let item = item.ok_or_else(|| {
        invalid!("a document of type {:?} holds no prices (A44), load (A65) or wind and solar (A69)", short(kind))
    })?;
    let meaning = match process {
        Some("A01") => return Ok(item),
        None if item == Item::Prices => return Ok(item),
        Some("A16") => "actual values",
        Some("A40") => "an intraday forecast",
        Some("A18") => "a current forecast",
        _ => "something else",
    };
    Err(invalid!(
        "the document has process type {:?}, {meaning}; only the day-ahead forecast, A01, was known in time",
        short(process)
    ))
}

fn root(text: &str) -> Result<Element> {
    let start = text.chars().take(200).collect::<String>().to_lowercase();
    if start.contains("<html") || start.contains("<!doctype html") {
        return Err(invalid!("this is an HTML page, not ENTSO-E's XML"));
    }
    Element::parse(text)
}

/// The points of one Period.
struct Stretch {
    input: Input,
    curve: Curve,
    /// Its document's `revisionNumber`.
    revision: u32,
}

impl Stretch {
    /// Whether these are prices in another resolution than the day-ahead auction had at their time.
    fn has_unusual_resolution(&self) -> bool {
        let Some((time, point)) = self.curve.first_key_value() else { return false };
        let was_hourly = *time < QUARTER_HOURLY_PRICES;
        self.input == Input::Price && was_hourly != (point.minutes == 60)
    }
}

/// Gathers the documents of one reply.
#[derive(Default)]
struct Reader {
    items: Vec<Item>,
    stretches: Vec<Stretch>,
    values: Values,
    series: usize,
    refusal: Option<String>,
    budget: Budget,
}

impl Reader {
    fn read_document(&mut self, text: &str, zone: &Zone) -> Result<()> {
        let root = root(text)?;
        if root.name == "Acknowledgement_MarketDocument" {
            let reason = root.text(&["Reason", "text"]).unwrap_or("no reason is given");
            if !reason.contains("No matching data found") {
                self.refusal = Some(reason.into());
            }
            return Ok(());
        }
        let item = item(&root)?;
        let revision = root.text(&["revisionNumber"]).and_then(|text| text.parse().ok()).unwrap_or(1);
        self.items.push(item);
        for series in root.all("TimeSeries") {
            self.series += 1;
            let Some(input) = series::input(item, series, zone)? else { continue };
            match series::other_unit(input, series) {
                Some(unit) => self.pass_over(series, OtherUnit { input, unit })?,
                None => self.read_series(series, input, revision)?,
            }
        }
        Ok(())
    }

    fn read_series(&mut self, series: &Element, input: Input, revision: u32) -> Result<()> {
        let omitted = series::omitted(series)?;
        for period in series.all("Period") {
            let curve = Period::new(period)?.curve(omitted, &mut self.budget)?;
            self.stretches.push(Stretch { input, curve, revision });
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
        self.stretches.sort_by_key(|stretch| (stretch.has_unusual_resolution(), Reverse(stretch.revision)));
        for stretch in self.stretches {
            for (time, point) in stretch.curve {
                self.values.points.add(stretch.input, time, point);
            }
        }
        Document::Data { items: self.items, values: self.values, series: self.series }
    }
}

impl Document {
    pub fn parse(bytes: &[u8], zone: &Zone) -> Result<Self> {
        Self::parse_edited(bytes, zone, &str::to_owned)
    }

    /// Parses a reply after `edit` has been applied to each text in it.
    pub(crate) fn parse_edited(bytes: &[u8], zone: &Zone, edit: &dyn Fn(&str) -> String) -> Result<Self> {
        let mut reader = Reader::default();
        let mut read = |bytes: &[u8]| reader.read_document(&edit(&String::from_utf8_lossy(bytes)), zone);
        if archive::is_zip(bytes) {
            for member in archive::unpack(bytes)? {
                let name: String = edit(&member.name).chars().take(100).collect();
                read(&member.bytes).map_err(|error| error.within(format_args!("{name:?} in the ZIP")))?;
            }
        } else {
            read(bytes)?;
        }
        Ok(reader.finish())
    }
}
