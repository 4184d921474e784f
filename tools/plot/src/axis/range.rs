//! The stretch of values that an axis shows, and the ticks on it.

/// The most steps from tick to tick on an axis.
pub(super) const MOST_STEPS: u8 = 7;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Range {
    pub low: f64,
    pub high: f64,
}

pub(crate) struct Tick {
    pub at: f64,
    pub label: String,
}

impl Range {
    /// The range of some values, with a margin of this share on each side. `around` gives the
    /// margin of a single value.
    pub(super) fn of(
        values: impl Iterator<Item = f64>,
        margin: f64,
        around: fn(f64) -> f64,
    ) -> Option<Self> {
        let mut low = f64::MAX;
        let mut high = f64::MIN;
        for value in values {
            // Cut to a quarter of what a float holds, so that the width is a finite number too.
            let value = value.clamp(f64::MIN / 4.0, f64::MAX / 4.0);
            low = low.min(value);
            high = high.max(value);
        }
        if low > high {
            return None;
        }
        let pad = if low < high {
            (high - low) * margin
        } else {
            around(low)
        };
        Some(Self {
            low: low - pad,
            high: high + pad,
        })
    }

    pub(super) fn width(self) -> f64 {
        self.high - self.low
    }

    /// Whether ticks this far apart are few enough.
    pub(super) fn has_room_for(self, step: f64) -> bool {
        self.width() / step <= f64::from(MOST_STEPS)
    }

    /// How far along a value lies, from 0 to 1.
    pub fn share(self, value: f64) -> f64 {
        ((value - self.low) / self.width()).clamp(0.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(values: &[f64]) -> Option<Range> {
        Range::of(values.iter().copied(), 0.25, |_| 3.0)
    }

    #[test]
    fn a_range_has_a_margin_even_around_one_value() {
        assert_eq!(
            range(&[8.0, 0.0]),
            Some(Range {
                low: -2.0,
                high: 10.0
            })
        );
        assert_eq!(
            range(&[5.0]),
            Some(Range {
                low: 2.0,
                high: 8.0
            })
        );
        assert_eq!(range(&[]), None);
    }

    #[test]
    fn the_widest_range_has_a_finite_width() {
        assert!(range(&[f64::MIN, f64::MAX]).unwrap().width().is_finite());
    }
}
