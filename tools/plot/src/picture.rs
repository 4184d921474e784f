//! What a chart shows, in the units of its axes.

use plotters::style::RGBColor;

use crate::axis::Axis;

pub(crate) const INK: RGBColor = RGBColor(20, 40, 80);
pub(crate) const ELLIPSIS: char = '\u{2026}';

/// A chart.
pub struct Picture {
    pub(crate) title: String,
    pub(crate) note: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) marks: Vec<Mark>,
    pub(crate) legend: Vec<LegendEntry>,
}

impl Picture {
    /// Names the unit of its values, unless it has labels on that axis.
    pub fn set_unit(&mut self, unit: &str) {
        if self.y.title.is_empty() {
            self.y.title = unit.into();
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Point {
    pub x: f64,
    /// NaN where there is no value.
    pub y: f64,
}

impl Point {
    pub fn has_value(&self) -> bool {
        !self.y.is_nan()
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Mark {
    Line {
        points: Vec<Point>,
        colour: RGBColor,
        width: u32,
    },
    Dot {
        at: Point,
        colour: RGBColor,
    },
    Ring {
        at: Point,
        colour: RGBColor,
    },
    Area {
        corners: [Point; 2],
        colour: RGBColor,
    },
}

pub(crate) struct LegendEntry {
    pub colour: RGBColor,
    pub label: String,
}

/// The colour this far from one to another.
pub(crate) fn blend(from: RGBColor, to: RGBColor, share: f64) -> RGBColor {
    let mix =
        |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * share) as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

/// At most this many letters, and none that XML forbids. The middle goes, since names that are alike
/// mostly differ at an end.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let mut letters: Vec<char> = text.chars().map(printable).collect();
    if letters.len() > most {
        letters.splice(most / 2..letters.len() - most.div_ceil(2), [ELLIPSIS]);
    }
    String::from_iter(letters)
}

fn printable(letter: char) -> char {
    let is_forbidden = letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    if is_forbidden { ' ' } else { letter }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_by_letters_and_loses_what_xml_forbids() {
        assert_eq!(shortened("größer", 3), "g\u{2026}er");
        assert_eq!(shortened("a\0b", 3), "a b");
    }

    #[test]
    fn a_blend_mixes_each_channel() {
        let mixed = blend(RGBColor(0, 100, 200), RGBColor(100, 100, 0), 0.25);
        assert_eq!(mixed, RGBColor(25, 100, 150));
    }
}
