//! Axes: their range, and ticks at round numbers or round times.

mod numbers;
mod range;
mod times;

pub(crate) use times::moment;

use range::{Range, Tick};

pub(crate) struct Axis {
    pub range: Range,
    pub ticks: Vec<Tick>,
    pub title: String,
}

impl Axis {
    fn new(title: &str, range: Range, ticks: Vec<Tick>) -> Self {
        Self {
            range,
            ticks,
            title: title.into(),
        }
    }

    fn empty(title: &str) -> Self {
        Self::new(
            title,
            Range {
                low: 0.0,
                high: 1.0,
            },
            Vec::new(),
        )
    }

    pub fn of_numbers(title: &str, values: impl Iterator<Item = f64>) -> Self {
        match numbers::range(values) {
            Some(range) => Self::new(title, range, numbers::ticks(range)),
            None => Self::empty(title),
        }
    }

    /// Of seconds since 1970.
    pub fn of_times(title: &str, seconds: impl Iterator<Item = f64>) -> Self {
        match times::range(seconds) {
            Some(range) => Self::new(title, range, times::ticks(range)),
            None => Self::empty(title),
        }
    }

    /// Of labels side by side, of which about `shown` are written.
    pub fn of_labels(
        title: &str,
        count: usize,
        shown: usize,
        label: impl Fn(usize) -> String,
    ) -> Self {
        let step = count.div_ceil(shown).max(1);
        let tick = |index: usize| Tick {
            at: index as f64 + 0.5,
            label: label(index),
        };
        let ticks = (step / 2..count).step_by(step).map(tick).collect();
        let range = Range {
            low: 0.0,
            high: count.max(1) as f64,
        };
        Self::new(title, range, ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_are_thinned_and_stand_in_the_middle_of_their_places() {
        let axis = Axis::of_labels("", 6, 2, |index| index.to_string());
        let ticks: Vec<_> = axis
            .ticks
            .iter()
            .map(|tick| (tick.at, tick.label.as_str()))
            .collect();
        assert_eq!(ticks, [(1.5, "1"), (4.5, "4")]);
    }
}
