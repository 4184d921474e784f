//! ENTSO-E's market documents: prices, load forecasts, wind and solar forecasts, and acknowledgements.

use std::collections::BTreeMap;

use vintagedb::Result;

use crate::Zone;
use crate::calendar::{DAY, HOUR, MINUTE, YEARS};
use crate::points::{Input, Point, Points};
use crate::xml::Element;

/// The most values that one document may stand for. A year of quarter-hours of three types has 105,000.
const MOST_POINTS: i64 = 2_000_000;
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

pub enum Document {
    Data {
        item: Item,
        points: Points,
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

fn time(period: &Element, end: &str) -> Result<i64> {
    let text = period.text(&["timeInterval", end]);
    let nanos = text.and_then(|text| i64::try_from(text.parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok());
    nanos
        .filter(|nanos| YEARS.contains(nanos))
        .ok_or_else(|| invalid!("a Period's {end} {:?} is not a time from 1990 to 2099", short(text)))
}

/// A Period's values. Under `repeats`, a position that is left out repeats the one before, to the Period's end.
fn values(period: &Element, repeats: bool, room: &mut i64) -> Result<Vec<(i64, Point)>> {
    let minutes = match period.text(&["resolution"]) {
        Some("PT15M") => 15,
        Some("PT30M") => 30,
        Some("PT60M" | "PT1H") => 60,
        other => return Err(invalid!("the resolution {:?} is none of PT15M, PT30M and PT60M", short(other))),
    };
    let (start, end, step) = (time(period, "start")?, time(period, "end")?, minutes * MINUTE);
    if start % step != 0 || end < start {
        return Err(invalid!("a Period does not start on a step of its resolution, or ends before it starts"));
    }
    let (count, mut given) = ((end - start) / step, BTreeMap::new());
    *room -= count;
    if *room < 0 {
        return Err(invalid!("the document stands for more than {MOST_POINTS} values"));
    }
    for point in period.all("Point") {
        let (position, value) =
            (point.text(&["position"]), point.text(&["price.amount"]).or(point.text(&["quantity"])));
        let at = position.and_then(|text| text.parse::<i64>().ok()).filter(|at| (1..=count).contains(at));
        let at =
            at.ok_or_else(|| invalid!("the position {:?} lies outside its Period of {count} steps", short(position)))?;
        let number = value
            .filter(|text| !text.is_empty())
            .map(|text| text.parse::<f64>().ok().filter(|value| value.is_finite()));
        let number = number.map(|number| {
            number.ok_or_else(|| invalid!("the value {:?} at position {at} is not a number", short(value)))
        });
        given.entry(at).or_insert(number.transpose()?);
    }
    let mut last = None;
    let value = |at: i64| {
        last = given.get(&at).copied().unwrap_or(last.filter(|_| repeats));
        last.map(|value| (start + (at - 1) * step, Point { minutes, value }))
    };
    Ok((1..=count).filter_map(value).collect())
}

/// The input that a TimeSeries holds. `None` for another auction, and for what is no input.
fn input(item: Item, series: &Element, zone: &Zone) -> Result<Option<Input>> {
    let is = |name: &str, wanted: &str| series.text(&[name]).is_none_or(|text| text == wanted);
    let domain = ["in_Domain.mRID", "outBiddingZone_Domain.mRID", "inBiddingZone_Domain.mRID"][item as usize];
    series.text(&[domain]).map_or(Ok(()), |code| zone.check(code))?;
    Ok(match (item, series.text(&["MktPSRType", "psrType"])) {
        (Item::Prices, _) => {
            let is_first = is("classificationSequence_AttributeInstanceComponent.position", "1");
            (is_first && is("contract_MarketAgreement.type", "A01")).then_some(Input::Price)
        }
        (Item::Load, _) => Some(Input::Load),
        // Under this domain stands what the plants consume.
        _ if series.text(&["outBiddingZone_Domain.mRID"]).is_some() => None,
        (_, Some("B16")) => Some(Input::Solar),
        (_, Some("B18")) => Some(Input::Offshore),
        (_, Some("B19")) => Some(Input::Onshore),
        _ => None,
    })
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

impl Document {
    pub fn parse(bytes: &[u8], zone: &Zone) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let start = text.chars().take(200).collect::<String>().to_lowercase();
        if start.contains("<html") || start.contains("<!doctype html") {
            return Err(invalid!("this is an HTML page, not ENTSO-E's XML"));
        }
        let root = Element::parse(&text)?;
        if root.name == "Acknowledgement_MarketDocument" {
            let reason = root.text(&["Reason", "text"]).unwrap_or("no reason is given");
            return Ok(if reason.contains("No matching data found") {
                Self::NoData
            } else {
                Self::Refusal(reason.into())
            });
        }
        let (item, mut room, mut periods, mut currency) = (item(&root)?, MOST_POINTS, Vec::new(), None);
        for series in root.all("TimeSeries") {
            let Some(input) = input(item, series, zone)? else { continue };
            if let Some(other) = series.text(&["currency_Unit.name"]).filter(|name| *name != "EUR") {
                currency = Some(other);
                continue;
            }
            let repeats = match series.text(&["curveType"]) {
                None | Some("A01") => false,
                Some("A03") => true,
                other => return Err(invalid!("the curve type {:?} is neither A01 nor A03", short(other))),
            };
            for period in series.all("Period") {
                periods.push((input, values(period, repeats, &mut room)?));
            }
        }
        if currency.is_some() && periods.is_empty() {
            return Err(invalid!(
                "the prices are in {:?}, and the features need EUR; convert them, and load them as a table",
                short(currency)
            ));
        }
        periods.sort_by_key(|(_, values)| {
            values.first().is_some_and(|(time, point)| {
                item == Item::Prices && (*time < QUARTER_HOURLY_PRICES) != (point.minutes == 60)
            })
        });
        let mut points = Points::default();
        for (input, values) in periods {
            values.into_iter().for_each(|(time, point)| points.add(input, time, point));
        }
        Ok(Self::Data { item, points, series: root.all("TimeSeries").count() })
    }
}
