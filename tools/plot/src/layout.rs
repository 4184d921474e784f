//! Where a picture's words go, and how much room they leave for the plotted area.
//!
//! Lengths are in the pixels of an SVG picture.

use plotters::style::RGBColor;
use plotters::style::text_anchor::HPos;

use crate::axis::Axis;
use crate::lettering::Lettering;
use crate::picture::{INK, Picture};

/// A picture that is narrower has smaller letters and margins.
const WIDE: i32 = 800;
const GREY: RGBColor = RGBColor(90, 98, 110);
/// Between two lines, or a label and its axis.
const GAP: i32 = 6;
const SWATCH: Pixel = (16, 10);

pub(crate) type Pixel = (i32, i32);

pub(crate) struct Text {
    pub text: String,
    /// Its middle in height, and its `side` in width.
    pub at: Pixel,
    pub side: HPos,
    pub lettering: Lettering,
}

pub(crate) struct Swatch {
    pub corners: [Pixel; 2],
    pub colour: RGBColor,
}

#[derive(Default)]
pub(crate) struct Layout {
    pub width: i32,
    pub height: i32,
    // The edges of the plotted area.
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
    pub texts: Vec<Text>,
    pub swatches: Vec<Swatch>,
    margin: i32,
}

impl Layout {
    /// Without a height, the plotted area gets one that suits the width.
    pub fn new(picture: &Picture, width: i32, height: Option<i32>) -> Self {
        let mut layout = Self {
            width,
            margin: if width < WIDE { 2 } else { 20 },
            ..Self::default()
        };
        layout.place_titles(picture);
        let legend = layout.legend_places(picture);
        let legend_lines = legend.last().map_or(0, |place| place.line + 1);
        // The labels and the title of the x axis have a line each.
        let below = (2 + legend_lines) * layout.line_height() + GAP + layout.margin / 2;
        let suitable = layout.top + (width * 3 / 5).clamp(220, 480) + below;
        layout.height = height.unwrap_or(suitable);
        layout.bottom = layout.height - below;
        layout.place_axes(picture);
        layout.place_legend(legend);
        layout
    }

    /// Where a value lies that is this share of the way along the x axis.
    pub fn x(&self, share: f64) -> f64 {
        f64::from(self.left) + share * f64::from(self.right - self.left)
    }

    /// The same up the y axis.
    pub fn y(&self, share: f64) -> f64 {
        f64::from(self.bottom) + share * f64::from(self.top - self.bottom)
    }

    fn plain(&self, colour: RGBColor) -> Lettering {
        let size = if self.width < WIDE { 16 } else { 18 };
        Lettering { size, colour }
    }

    fn line_height(&self) -> i32 {
        self.plain(GREY).size + GAP / 2
    }

    /// The middle of a line beneath the plotted area.
    fn below(&self, line: i32) -> i32 {
        self.bottom + GAP + line * self.line_height() + self.line_height() / 2
    }

    fn room(&self) -> i32 {
        self.width - 2 * self.margin
    }

    fn write(&mut self, text: String, at: Pixel, side: HPos, lettering: Lettering) {
        self.texts.push(Text {
            text,
            at,
            side,
            lettering,
        });
    }

    fn place_titles(&mut self, picture: &Picture) {
        let size = if self.width < WIDE { 20 } else { 26 };
        let blocks = [
            (&picture.title, Lettering { size, colour: INK }, 2),
            (&picture.note, self.plain(GREY), 3),
            (&picture.y.title, self.plain(INK), 1),
        ];
        self.top = self.margin / 2;
        for (text, lettering, most_lines) in blocks {
            for line in lettering.wrapped(text, self.room(), most_lines) {
                let at = (self.margin, self.top + lettering.size / 2);
                self.write(line, at, HPos::Left, lettering);
                self.top += lettering.size + GAP / 2;
            }
        }
        self.top += 2 * GAP;
    }

    fn place_axes(&mut self, Picture { x, y, .. }: &Picture) {
        let grey = self.plain(GREY);
        let x_labels = Labels::new(x, grey, self.room() / 2);
        let y_labels = Labels::new(y, grey, self.room() * 2 / 5);
        self.left = self.margin + (y_labels.widest + GAP).max(x_labels.widest / 2);
        self.right = self.width - self.margin.max(x_labels.widest / 2);

        let apart = x_labels.widest + 2 * GAP;
        for (share, label) in x_labels.thinned(self.right - self.left, apart) {
            let at = (self.x(share).round() as i32, self.below(0));
            self.write(label, at, HPos::Center, grey);
        }
        for (share, label) in y_labels.thinned(self.bottom - self.top, grey.size) {
            let at = (self.left - GAP, self.y(share).round() as i32);
            self.write(label, at, HPos::Right, grey);
        }
        let ink = self.plain(INK);
        let title = ink.fitted(&x.title, self.room() / 2);
        self.write(title, (self.right, self.below(1)), HPos::Right, ink);
    }

    /// The entries follow each other, in as many lines as they need.
    fn legend_places(&self, picture: &Picture) -> Vec<LegendPlace> {
        let grey = self.plain(GREY);
        let labels = Vec::from_iter(picture.legend.iter().map(|entry| entry.label.as_str()));
        let labels = grey.told_apart(&labels, self.room() - SWATCH.0 - GAP);
        let mut places = Vec::new();
        let mut line = 0;
        let mut left = 0;
        for (entry, label) in picture.legend.iter().zip(labels) {
            let width = SWATCH.0 + GAP + grey.width(&label);
            if left > 0 && left + width > self.room() {
                line += 1;
                left = 0;
            }
            places.push(LegendPlace {
                line,
                left: self.margin + left,
                label,
                colour: entry.colour,
            });
            left += width + 2 * GAP;
        }
        places
    }

    fn place_legend(&mut self, places: Vec<LegendPlace>) {
        for LegendPlace {
            line,
            left,
            label,
            colour,
        } in places
        {
            let middle = self.below(2 + line);
            let right = left + SWATCH.0;
            let corners = [
                (left, middle - SWATCH.1 / 2),
                (right, middle + SWATCH.1 / 2),
            ];
            self.swatches.push(Swatch { corners, colour });
            self.write(label, (right + GAP, middle), HPos::Left, self.plain(GREY));
        }
    }
}

struct LegendPlace {
    line: i32,
    left: i32,
    label: String,
    colour: RGBColor,
}

/// The labels of an axis's ticks.
struct Labels {
    /// How far along the axis each lies.
    shares: Vec<f64>,
    texts: Vec<String>,
    widest: i32,
}

impl Labels {
    fn new(axis: &Axis, lettering: Lettering, room: i32) -> Self {
        let whole = Vec::from_iter(axis.ticks.iter().map(|tick| tick.label.as_str()));
        let texts = lettering.told_apart(&whole, room);
        Self {
            shares: Vec::from_iter(axis.ticks.iter().map(|tick| axis.range.share(tick.at))),
            widest: texts
                .iter()
                .map(|text| lettering.width(text))
                .max()
                .unwrap_or(0),
            texts,
        }
    }

    /// Every so many, to stand this far apart on an axis of this length. A longest one is among them,
    /// since among times of day that is the date.
    fn thinned(self, length: i32, apart: i32) -> impl Iterator<Item = (f64, String)> {
        let distances = self.shares.windows(2).map(|pair| pair[1] - pair[0]);
        let nearest = distances.fold(1.0, f64::min) * f64::from(length);
        let step = ((f64::from(apart) / nearest).ceil() as usize).max(1);
        let longest = (0..self.texts.len()).max_by_key(|at| self.texts[*at].len());
        let labels = self.shares.into_iter().zip(self.texts);
        labels.skip(longest.unwrap_or(0) % step).step_by(step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crowded_labels_are_thinned_and_keep_the_date() {
        let labels = Labels {
            shares: vec![0.0, 0.25, 0.5, 0.75],
            texts: ["18:00", "1970-01-02", "06:00", "12:00"]
                .map(Into::into)
                .into(),
            widest: 80,
        };
        let kept = Vec::from_iter(labels.thinned(200, 90).map(|(_, text)| text));
        assert_eq!(kept, ["1970-01-02", "12:00"]);
    }
}
