//! Ticks at round times. A time here is in seconds since 1970.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{Span, Timestamp, ToSpan};

use super::range::{Range, Tick};

const DAY: f64 = 86_400.0;

/// A time, as short as it can be written.
pub(crate) fn moment(seconds: f64) -> String {
    let time = to_civil(seconds.floor() as i64);
    let format = if time.time() == Time::midnight() {
        "%F"
    } else {
        "%F %H:%M"
    };
    time.strftime(format).to_string()
}

fn to_civil(seconds: i64) -> DateTime {
    Offset::UTC.to_datetime(Timestamp::from_second(seconds).unwrap_or_default())
}

fn to_seconds(time: DateTime) -> f64 {
    match Offset::UTC.to_timestamp(time) {
        Ok(timestamp) => timestamp.as_second() as f64,
        Err(_) => f64::MAX,
    }
}

pub(super) fn range(seconds: impl Iterator<Item = f64>) -> Option<Range> {
    Range::of(seconds, 0.01, |_| DAY)
}

pub(super) fn ticks(range: Range) -> Vec<Tick> {
    let step = Step::suiting(range);
    let start = step.round_time_before(to_civil(range.low as i64));
    start
        .series(step.span)
        .skip_while(|time| to_seconds(*time) < range.low)
        .take_while(|time| to_seconds(*time) <= range.high)
        .map(|time| Tick {
            at: to_seconds(time),
            label: step.label(time),
        })
        .collect()
}

/// The distance from one tick to the next.
struct Step {
    span: Span,
    /// About how long the span is.
    seconds: f64,
    format: &'static str,
}

impl Step {
    /// The shortest round step that leaves few enough ticks.
    fn suiting(range: Range) -> Self {
        let seconds = [1, 5, 15].map(Self::seconds);
        let minutes = [1, 5, 15, 60, 180, 360, 720].map(Self::minutes);
        let days = [1, 2, 7, 14].map(Self::days);
        let months = [1, 3, 6].map(Self::months);
        let years = [1, 2, 5, 10, 20, 50].map(Self::years);
        let mut steps = seconds
            .into_iter()
            .chain(minutes)
            .chain(days)
            .chain(months)
            .chain(years);
        let fitting = steps.find(|step| range.has_room_for(step.seconds));
        fitting.unwrap_or(Self::years(100))
    }

    fn seconds(count: i32) -> Self {
        Self {
            span: count.seconds(),
            seconds: f64::from(count),
            format: "%T",
        }
    }

    fn minutes(count: i32) -> Self {
        Self {
            span: count.minutes(),
            seconds: f64::from(count) * 60.0,
            format: "%H:%M",
        }
    }

    fn days(count: i32) -> Self {
        Self {
            span: count.days(),
            seconds: f64::from(count) * DAY,
            format: "%F",
        }
    }

    fn months(count: i32) -> Self {
        Self {
            span: count.months(),
            seconds: f64::from(count) * 30.5 * DAY,
            format: "%Y-%m",
        }
    }

    fn years(count: i32) -> Self {
        Self {
            span: count.years(),
            seconds: f64::from(count) * 365.25 * DAY,
            format: "%Y",
        }
    }

    /// Where to count steps from: the start of the day, or for long steps of a round year.
    fn round_time_before(&self, time: DateTime) -> DateTime {
        if self.seconds < 30.0 * DAY {
            return time.start_of_day();
        }
        let years = self.span.get_years().max(1);
        let round_year = time.year() - time.year().rem_euclid(years);
        let this_year = time.first_of_year().start_of_day();
        DateTime::new(round_year, 1, 1, 0, 0, 0, 0).unwrap_or(this_year)
    }

    /// Among times of day, midnight is written as its date.
    fn label(&self, time: DateTime) -> String {
        let starts_a_day = self.seconds < DAY && time == time.start_of_day();
        let format = if starts_a_day { "%F" } else { self.format };
        time.strftime(format).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(low: f64, high: f64) -> Vec<String> {
        let ticks = ticks(Range { low, high });
        ticks.into_iter().map(|tick| tick.label).collect()
    }

    #[test]
    fn midnight_is_written_as_its_date() {
        assert_eq!(moment(DAY), "1970-01-02");
        assert_eq!(moment(DAY + 90.0), "1970-01-02 00:01");
        assert_eq!(
            labels(0.6 * DAY, 1.6 * DAY),
            ["18:00", "1970-01-02", "06:00", "12:00"]
        );
    }

    #[test]
    fn years_are_multiples_of_their_step() {
        let year = 365.25 * DAY;
        assert_eq!(
            labels(3.0 * year, 22.0 * year),
            ["1975", "1980", "1985", "1990"]
        );
    }
}
