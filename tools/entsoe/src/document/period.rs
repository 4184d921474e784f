//! A Period of a TimeSeries: its interval, and its points with their times.

use std::borrow::Cow;
use std::collections::BTreeMap;

use vintagedb::Result;

use super::series::Omitted;
use super::short;
use crate::calendar::{HOUR, Hours, MINUTE, YEARS, hour_of};
use crate::points::{Curve, Point};
use crate::xml::Element;

/// The most values that one reply may stand for. A year of quarter-hours of three types has 105,000.
const MOST_VALUES: i64 = 2_000_000;

/// Counts the values of a reply, since a few bytes can stand for very many.
#[derive(Default)]
pub(super) struct Budget {
    spent: i64,
}

impl Budget {
    fn spend(&mut self, values: i64) -> Result<()> {
        self.spent += values;
        if self.spent > MOST_VALUES {
            return Err(invalid!("the reply stands for more than {MOST_VALUES} values; take a shorter range"));
        }
        Ok(())
    }
}

pub(super) struct Period<'a> {
    element: &'a Element,
    start: i64,
    end: i64,
}

impl<'a> Period<'a> {
    pub fn new(element: &'a Element) -> Result<Self> {
        let start = time(element, "start")?;
        let end = time(element, "end")?;
        if end < start {
            return Err(invalid!("a Period ends before it starts"));
        }
        Ok(Self { element, start, end })
    }

    /// The hours that it touches.
    pub fn hours(&self, budget: &mut Budget) -> Result<Hours> {
        let hours = Hours { start: hour_of(self.start), end: hour_of(self.end + HOUR - 1) };
        budget.spend(hours.count() as i64)?;
        Ok(hours)
    }

    fn minutes(&self) -> Result<i64> {
        match self.element.text(&["resolution"]) {
            Some("PT15M") => Ok(15),
            Some("PT30M") => Ok(30),
            Some("PT60M" | "PT1H") => Ok(60),
            other => Err(invalid!("the resolution {:?} is none of PT15M, PT30M and PT60M", short(other))),
        }
    }

    /// The value at each position that is written out. The first for a position counts.
    fn written(&self, steps: i64) -> Result<BTreeMap<i64, Option<f64>>> {
        let mut written = BTreeMap::new();
        for point in self.element.all("Point") {
            let position = position(point, steps)?;
            written.entry(position).or_insert(value(point, position)?);
        }
        Ok(written)
    }

    pub fn curve(&self, omitted: Omitted, budget: &mut Budget) -> Result<Curve> {
        let minutes = self.minutes()?;
        let step = minutes * MINUTE;
        if self.start % step != 0 {
            return Err(invalid!("a Period does not start on a step of its resolution"));
        }
        let steps = (self.end - self.start) / step;
        budget.spend(steps)?;
        let written = self.written(steps)?;

        let mut curve = Curve::new();
        let mut current = None;
        for position in 1..=steps {
            current = match written.get(&position) {
                Some(value) => *value,
                None if omitted == Omitted::Repeats => current,
                None => None,
            };
            if let Some(value) = current {
                curve.insert(self.start + (position - 1) * step, Point { minutes, value });
            }
        }
        Ok(curve)
    }
}

fn time(period: &Element, end: &str) -> Result<i64> {
    let text = period.text(&["timeInterval", end]);
    let nanos = text.and_then(|text| i64::try_from(text.parse::<jiff::Timestamp>().ok()?.as_nanosecond()).ok());
    nanos
        .filter(|nanos| YEARS.contains(nanos))
        .ok_or_else(|| invalid!("a Period's {end} {:?} is not a time from 1990 to 2099", short(text)))
}

fn position(point: &Element, steps: i64) -> Result<i64> {
    let text = point.text(&["position"]);
    let position = text.and_then(|text| without_thousands_commas(text).parse().ok());
    position
        .filter(|position| (1..=steps).contains(position))
        .ok_or_else(|| invalid!("the position {:?} lies outside its Period of {steps} steps", short(text)))
}

fn value(point: &Element, position: i64) -> Result<Option<f64>> {
    let text = point.text(&["price.amount"]).or(point.text(&["quantity"]));
    let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(None) };
    match without_thousands_commas(text).parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(Some(value)),
        _ => Err(invalid!("the value {:?} at position {position} is not a number", short(Some(text)))),
    }
}

/// `1,234.5` as `1234.5`. Any other comma may be a decimal mark, so it stays, and the text is no number.
fn without_thousands_commas(text: &str) -> Cow<'_, str> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let Some((first, rest)) = whole.trim_start_matches(['-', '+']).split_once(',') else { return text.into() };
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let starts_well = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    let is_in_threes = rest.split(',').all(|group| group.len() == 3 && is_digits(group));
    if starts_well && is_in_threes && is_digits(fraction) { text.replace(',', "").into() } else { text.into() }
}
