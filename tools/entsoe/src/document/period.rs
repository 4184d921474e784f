//! A Period of a TimeSeries: its interval, and its points with their times.

use std::borrow::Cow;
use std::collections::BTreeMap;

use vintagedb::Result;

use super::series::Omitted;
use super::short;
use crate::calendar::{Hours, MINUTE, YEARS, hour_from, hour_of};
use crate::points::{Curve, Point};
use crate::xml::Element;

/// The most values that one reply may stand for. A year of quarter-hours of three types has
/// 105,000.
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
            return Err(invalid!(
                "the reply stands for more than {MOST_VALUES} values; take a shorter range"
            ));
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
        let start = bound(element, "start")?;
        let end = bound(element, "end")?;
        if end < start {
            return Err(invalid!("a Period ends before it starts"));
        }
        Ok(Self {
            element,
            start,
            end,
        })
    }

    /// The hours that it touches.
    pub fn hours(&self, budget: &mut Budget) -> Result<Hours> {
        let hours = Hours {
            start: hour_of(self.start),
            end: hour_from(self.end),
        };
        budget.spend(hours.count() as i64)?;
        Ok(hours)
    }

    fn minutes(&self) -> Result<i64> {
        match self.element.text(&["resolution"]) {
            Some("PT15M") => Ok(15),
            Some("PT30M") => Ok(30),
            Some("PT60M" | "PT1H") => Ok(60),
            other => Err(invalid!(
                "the resolution {:?} is none of PT15M, PT30M and PT60M",
                short(other)
            )),
        }
    }

    /// The value at each position that is written out. The first for a position counts.
    fn written(&self, steps: i64) -> Result<BTreeMap<i64, Option<f64>>> {
        let mut written = BTreeMap::new();
        for point in self.element.all("Point") {
            let position = position(point, steps)?;
            let value = value(point, position)?;
            written.entry(position).or_insert(value);
        }
        Ok(written)
    }

    pub fn curve(&self, omitted: Omitted, budget: &mut Budget) -> Result<Curve> {
        let minutes = self.minutes()?;
        let step = minutes * MINUTE;
        if self.start % step != 0 {
            return Err(invalid!(
                "a Period does not start on a step of its resolution"
            ));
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
                let time = self.start + (position - 1) * step;
                curve.insert(time, Point { minutes, value });
            }
        }
        Ok(curve)
    }
}

/// The `start` or the `end` of a Period.
fn bound(period: &Element, name: &str) -> Result<i64> {
    let text = period.text(&["timeInterval", name]);
    match text.and_then(parse_time) {
        Some(time) if YEARS.contains(&time) => Ok(time),
        _ => Err(invalid!(
            "a Period's {name} {:?} is not a time from 1990 to 2099",
            short(text)
        )),
    }
}

fn parse_time(text: &str) -> Option<i64> {
    let timestamp: jiff::Timestamp = text.parse().ok()?;
    timestamp.as_nanosecond().try_into().ok()
}

fn position(point: &Element, steps: i64) -> Result<i64> {
    let text = point.text(&["position"]);
    match text.and_then(|text| without_thousands_commas(text).parse().ok()) {
        Some(position) if (1..=steps).contains(&position) => Ok(position),
        _ => Err(invalid!(
            "the position {:?} lies outside its Period of {steps} steps",
            short(text)
        )),
    }
}

fn value(point: &Element, position: i64) -> Result<Option<f64>> {
    let text = point.text(&["price.amount"]).or(point.text(&["quantity"]));
    let Some(text) = text.filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    match without_thousands_commas(text).parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(Some(value)),
        _ => Err(invalid!(
            "the value {:?} at position {position} is not a number",
            short(Some(text))
        )),
    }
}

/// `1,234.5` as `1234.5`. Any other comma may be a decimal mark, so it stays, and the text is no
/// number.
fn without_thousands_commas(text: &str) -> Cow<'_, str> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let unsigned = whole.trim_start_matches(['-', '+']);
    let Some((first, rest)) = unsigned.split_once(',') else {
        return text.into();
    };
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let starts_well = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    let is_in_threes = rest
        .split(',')
        .all(|group| group.len() == 3 && is_digits(group));
    if starts_well && is_in_threes && is_digits(fraction) {
        text.replace(',', "").into()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR_WITH_GAPS: &str = "<Period><resolution>PT15M</resolution>\
        <timeInterval><start>2024-01-01T00:00Z</start><end>2024-01-01T01:00Z</end></timeInterval>\
        <Point><position>1</position><quantity>5</quantity></Point>\
        <Point><position>3</position><quantity>7</quantity></Point></Period>";

    fn values(omitted: Omitted) -> Result<Vec<f64>> {
        let element = Element::parse(HOUR_WITH_GAPS)?;
        let curve = Period::new(&element)?.curve(omitted, &mut Budget::default())?;
        Ok(curve.values().map(|point| point.value).collect())
    }

    #[test]
    fn the_curve_type_says_what_an_omitted_position_is() -> Result<()> {
        assert_eq!(values(Omitted::IsMissing)?, [5.0, 7.0]);
        assert_eq!(values(Omitted::Repeats)?, [5.0, 5.0, 7.0, 7.0]);
        Ok(())
    }

    #[test]
    fn only_commas_between_thousands_are_dropped() {
        assert_eq!(without_thousands_commas("-1,234,567.5"), "-1234567.5");
        assert_eq!(without_thousands_commas("12,5"), "12,5");
        assert_eq!(without_thousands_commas("0,125"), "0,125");
    }
}
