//! Ticks at round numbers.

use super::range::{MOST_STEPS, Range, Tick};

pub(super) fn range(values: impl Iterator<Item = f64>) -> Option<Range> {
    let around = |value: f64| {
        if value == 0.0 {
            1.0
        } else {
            value.abs() / 10.0
        }
    };
    Range::of(values, 0.05, around)
}

pub(super) fn ticks(range: Range) -> Vec<Tick> {
    let step = round_step(range);
    let notation = Notation::suiting(range, step);
    let first = (range.low / step).ceil();
    (0..=MOST_STEPS)
        .map(|count| (first + f64::from(count)) * step)
        .filter(|at| *at <= range.high)
        .map(|at| Tick {
            at,
            label: notation.write(at),
        })
        .collect()
}

/// The least of 1, 2 or 5 times a power of ten that leaves few enough ticks.
fn round_step(range: Range) -> f64 {
    let power = 10_f64.powf(exponent(range.width() / f64::from(MOST_STEPS)));
    let steps = [power, 2.0 * power, 5.0 * power];
    let fitting = steps.into_iter().find(|step| range.has_room_for(*step));
    fitting.unwrap_or(10.0 * power)
}

/// The power of ten of a number's first digit.
fn exponent(number: f64) -> f64 {
    number.log10().floor()
}

enum Notation {
    Plain { places: usize },
    Scientific { digits: usize },
}

impl Notation {
    /// Enough digits to tell ticks apart. It is scientific where that is much shorter.
    fn suiting(range: Range, step: f64) -> Self {
        let places = (-exponent(step)).max(0.0) as usize;
        let size = exponent(range.low.abs().max(range.high.abs()));
        let digits = (size - exponent(step)).clamp(0.0, 16.0) as usize;
        if digits < 8 && (places > 8 || size >= 10.0) {
            Self::Scientific { digits }
        } else {
            Self::Plain { places }
        }
    }

    fn write(&self, number: f64) -> String {
        match *self {
            // Adding zero turns a negative zero into a plain one.
            Self::Plain { places } => format!("{:.places$}", number + 0.0),
            Self::Scientific { digits } => format!("{number:.digits$e}"),
        }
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
    fn ticks_are_round_and_have_the_places_of_their_step() {
        assert_eq!(labels(-1.0, 9.0), ["0", "2", "4", "6", "8"]);
        assert_eq!(labels(0.9, 2.6), ["1.0", "1.5", "2.0", "2.5"]);
    }

    #[test]
    fn long_numbers_are_scientific() {
        assert_eq!(
            labels(0.9e12, 2.6e12),
            ["1.0e12", "1.5e12", "2.0e12", "2.5e12"]
        );
    }
}
