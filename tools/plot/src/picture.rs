//! A chart, and its drawing.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use vintagedb::{Error, ErrorKind, Result};

use crate::axis::Axis;

const SIZE: (i32, i32) = (960, 540);
/// The left, top, right and bottom edge of the plotted area.
const AREA: (i32, i32, i32, i32) = (136, 78, 910, 474);
const FONT: &str = "sans-serif";
pub(crate) const INK: RGBColor = RGBColor(20, 40, 80);
const GREY: RGBColor = RGBColor(90, 98, 110);
const GRID: RGBColor = RGBColor(228, 231, 236);

pub(crate) type Point = (f64, f64);

pub(crate) enum Mark {
    Line(Vec<Point>, RGBColor, u32),
    /// A dot, which is filled or a ring.
    Dot(Point, RGBColor, bool),
    Area(Point, Point, RGBColor),
}

/// A chart.
pub struct Picture {
    pub(crate) title: String,
    pub(crate) note: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) marks: Vec<Mark>,
    pub(crate) legend: Vec<(RGBColor, String)>,
}

/// The colour this far from one to another.
pub(crate) fn blend(from: RGBColor, to: RGBColor, share: f64) -> RGBColor {
    let mix = |from: u8, to: u8| (f64::from(from) + (f64::from(to) - f64::from(from)) * share) as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

/// At most this many letters, and none that XML forbids.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let letters = text
        .chars()
        .map(|letter| if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') { ' ' } else { letter });
    letters.take(most).chain((text.chars().count() > most).then_some('\u{2026}')).collect()
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("the picture could not be drawn: {error}"))
}

impl Picture {
    fn draw<B: DrawingBackend>(
        &self,
        canvas: &DrawingArea<B, Shift>,
        scale: i32,
    ) -> Result<(), DrawingAreaErrorKind<B::ErrorType>> {
        static FONTS: std::sync::Once = std::sync::Once::new();
        FONTS.call_once(|| drop(plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())));
        let (left, top, right, bottom) = AREA;
        let along = |axis: &Axis, value: f64, from: i32, to: i32| {
            let share = ((value - axis.range.0) / (axis.range.1 - axis.range.0)).clamp(0.0, 1.0);
            ((f64::from(from) + share * f64::from(to - from)) * f64::from(scale)).round() as i32
        };
        let place = |(x, y): Point| (along(&self.x, x, left, right), along(&self.y, y, bottom, top));
        let write = |text: &str, at: (i32, i32), size: i32, colour: RGBColor, side| {
            canvas.draw_text(
                text,
                &(FONT, size * scale).into_font().color(&colour).pos(Pos::new(side, VPos::Center)),
                at,
            )
        };
        let scaled = |x: i32, y: i32| (x * scale, y * scale);
        let stroke = |colour: RGBColor, width: u32| colour.stroke_width(width * scale as u32);
        canvas.fill(&WHITE)?;
        write(&shortened(&self.title, 70), scaled(left, 20), 26, INK, HPos::Left)?;
        write(&shortened(&self.note, 90), scaled(left, 50), 18, GREY, HPos::Left)?;
        write(&shortened(&self.y.title, 12), scaled(left - 8, top - 10), 18, INK, HPos::Right)?;
        write(&shortened(&self.x.title, 16), scaled(right, bottom + 46), 18, INK, HPos::Right)?;
        for (at, label) in &self.x.ticks {
            let x = place((*at, 0.0)).0;
            canvas.draw(&PathElement::new([(x, top * scale), (x, bottom * scale)], stroke(GRID, 1)))?;
            write(&shortened(label, 16), (x, (bottom + 16) * scale), 18, GREY, HPos::Center)?;
        }
        for (at, label) in &self.y.ticks {
            let y = place((0.0, *at)).1;
            canvas.draw(&PathElement::new([(left * scale, y), (right * scale, y)], stroke(GRID, 1)))?;
            write(&shortened(label, 13), ((left - 8) * scale, y), 18, GREY, HPos::Right)?;
        }
        for mark in &self.marks {
            match mark {
                Mark::Line(points, colour, width) => {
                    let mut points: Vec<_> = points.iter().copied().map(place).collect();
                    points.dedup();
                    // The bitmap backend joins thick lines with spikes, so it gets them piece by piece.
                    let pieces = points.windows(if scale == 1 { points.len() } else { 2 });
                    pieces
                        .into_iter()
                        .try_for_each(|piece| canvas.draw(&PathElement::new(piece, stroke(*colour, *width))))?
                }
                Mark::Dot(at, colour, is_filled) => {
                    canvas.draw(&Circle::new(place(*at), 4 * scale, colour.filled()))?;
                    if !is_filled {
                        canvas.draw(&Circle::new(place(*at), 2 * scale, WHITE.filled()))?;
                    }
                }
                Mark::Area(from, to, colour) => {
                    canvas.draw(&Rectangle::new([place(*from), place(*to)], colour.filled()))?
                }
            }
        }
        for ((colour, label), x) in self.legend.iter().zip((40..).step_by(245)) {
            canvas.draw(&Rectangle::new([scaled(x, bottom + 41), scaled(x + 16, bottom + 51)], colour.filled()))?;
            write(label, scaled(x + 22, bottom + 46), 18, GREY, HPos::Left)?;
        }
        canvas.present()
    }

    /// The picture as an SVG document.
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        self.draw(&SVGBackend::with_string(&mut svg, (SIZE.0 as u32, SIZE.1 as u32)).into_drawing_area(), 1)
            .map_err(failed)?;
        Ok(svg)
    }

    /// The picture as a PNG file, at twice the size.
    pub fn png(&self) -> Result<Vec<u8>> {
        let (width, height) = (2 * SIZE.0 as u32, 2 * SIZE.1 as u32);
        let (mut pixels, mut file) = (vec![0; (3 * width * height) as usize], Vec::new());
        self.draw(&BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area(), 2).map_err(failed)?;
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).map_err(failed)?;
        Ok(file)
    }
}
