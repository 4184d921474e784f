//! Axes: their range, and ticks at round numbers or round times.

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{Span, Timestamp, ToSpan};

const MOST_TICKS: f64 = 7.0;
const DAY: f64 = 86_400.0;

pub(crate) struct Axis {
    pub range: (f64, f64),
    pub ticks: Vec<(f64, String)>,
    pub title: String,
}

/// The range of some values, with a margin of this share on each side. `around` gives the margin of a single value.
fn range(values: impl Iterator<Item = f64>, margin: f64, around: fn(f64) -> f64) -> Option<(f64, f64)> {
    // Cut to a quarter of what a float holds, so that the width of the range is a finite number too.
    let values = values.map(|value| value.clamp(f64::MIN / 4.0, f64::MAX / 4.0));
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let pad = if low < high { (high - low) * margin } else { around(low) };
    (low <= high).then_some((low - pad, high + pad))
}

/// A time, in seconds since 1970, as short as it can be written.
pub(crate) fn moment(seconds: f64) -> String {
    let time = Offset::UTC.to_datetime(Timestamp::from_second(seconds.floor() as i64).unwrap_or_default());
    time.strftime(if time.time() == jiff::civil::Time::midnight() { "%F" } else { "%F %H:%M" }).to_string()
}

impl Axis {
    fn empty(title: &str) -> Self {
        Self { range: (0.0, 1.0), ticks: Vec::new(), title: title.into() }
    }

    pub fn of_numbers(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let Some((low, high)) = range(values, 0.05, |value| if value == 0.0 { 1.0 } else { value.abs() / 10.0 }) else {
            return Self::empty(title);
        };
        let power = 10_f64.powf(((high - low) / MOST_TICKS).log10().floor());
        let step = [1.0, 2.0, 5.0].map(|unit| unit * power).into_iter().find(|step| (high - low) / step <= MOST_TICKS);
        let step = step.unwrap_or(10.0 * power);
        let places = (-step.log10().floor()).max(0.0) as usize;
        let size = low.abs().max(high.abs()).log10().floor();
        let digits = (size - step.log10().floor()).clamp(0.0, 16.0) as usize;
        let is_long = digits < 8 && (places > 8 || size >= 10.0);
        let label = |at: f64| if is_long { format!("{at:.digits$e}") } else { format!("{:.places$}", at + 0.0) };
        let ticks = (0..=MOST_TICKS as u8).map(|count| ((low / step).ceil() + f64::from(count)) * step);
        Self {
            range: (low, high),
            ticks: ticks.filter(|at| *at <= high).map(|at| (at, label(at))).collect(),
            title: title.into(),
        }
    }

    /// Of seconds since 1970.
    pub fn of_times(title: &str, seconds: impl Iterator<Item = f64>) -> Self {
        let Some((low, high)) = range(seconds, 0.01, |_| DAY) else { return Self::empty(title) };
        let first = Offset::UTC.to_datetime(Timestamp::from_second(low as i64).unwrap_or_default());
        let (day, year) = (first.start_of_day(), first.first_of_year().start_of_day());
        let seconds = [1, 5, 15].map(|count| (f64::from(count), count.seconds(), "%T"));
        let minutes = [1, 5, 15, 60, 180, 360, 720].map(|count| (f64::from(count) * 60.0, count.minutes(), "%H:%M"));
        let days = [1, 2, 7, 14].map(|count| (f64::from(count) * DAY, count.days(), "%F"));
        let months = [1, 3, 6].map(|count| (f64::from(count) * 30.5 * DAY, count.months(), "%Y-%m"));
        let years = [1, 2, 5, 10, 20, 50, 100].map(|count| (f64::from(count) * 365.25 * DAY, count.years(), "%Y"));
        let mut steps = seconds.into_iter().chain(minutes).chain(days).chain(months).chain(years);
        let (length, step, format): (f64, Span, &str) =
            steps.find(|(length, ..)| (high - low) / length <= MOST_TICKS).unwrap_or(years[6]);
        let round_year =
            || DateTime::new(year.year() - year.year().rem_euclid(step.get_years().max(1)), 1, 1, 0, 0, 0, 0);
        let start = if length < 30.0 * DAY { day } else { round_year().unwrap_or(year) };
        let at = |time: DateTime| Offset::UTC.to_timestamp(time).map_or(f64::MAX, |time| time.as_second() as f64);
        let label = |time: DateTime| {
            time.strftime(if length < DAY && time == time.start_of_day() { "%F" } else { format }).to_string()
        };
        let ticks = start.series(step).skip_while(|time| at(*time) < low).take_while(|time| at(*time) <= high);
        Self { range: (low, high), ticks: ticks.map(|time| (at(time), label(time))).collect(), title: title.into() }
    }

    /// Of labels side by side, of which about `shown` are written.
    pub fn of_labels(title: &str, count: usize, shown: usize, label: impl Fn(usize) -> String) -> Self {
        let step = count.div_ceil(shown).max(1);
        let ticks = (step / 2..count).step_by(step).map(|at| (at as f64 + 0.5, label(at))).collect();
        Self { range: (0.0, count.max(1) as f64), ticks, title: title.into() }
    }
}
