//! Drawing a picture as SVG or PNG.

use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use vintagedb::{Error, ErrorKind, Result};

use crate::picture::{INK, Mark, Picture, Point, shortened};

// Lengths are in the pixels of an SVG picture.
const WIDTH: u32 = 960;
const HEIGHT: u32 = 540;
// The edges of the plotted area.
const LEFT: i32 = 136;
const TOP: i32 = 78;
const RIGHT: i32 = 910;
const BOTTOM: i32 = 474;

const SVG_SCALE: i32 = 1;
const PNG_SCALE: i32 = 2;

const FONT: &str = "sans-serif";
const GREY: RGBColor = RGBColor(90, 98, 110);
const GRID: RGBColor = RGBColor(228, 231, 236);

#[derive(Clone, Copy)]
struct Lettering {
    size: i32,
    colour: RGBColor,
}

const TITLE: Lettering = Lettering {
    size: 26,
    colour: INK,
};
const AXIS_TITLE: Lettering = Lettering {
    size: 18,
    colour: INK,
};
const LABEL: Lettering = Lettering {
    size: 18,
    colour: GREY,
};

impl Picture {
    /// The picture as an SVG document.
    pub fn svg(&self) -> Result<String> {
        let mut svg = String::new();
        let backend = SVGBackend::with_string(&mut svg, (WIDTH, HEIGHT));
        draw(self, backend, SVG_SCALE)?;
        Ok(svg)
    }

    /// The picture as a PNG file, at twice the size.
    pub fn png(&self) -> Result<Vec<u8>> {
        let width = WIDTH * PNG_SCALE as u32;
        let height = HEIGHT * PNG_SCALE as u32;
        let mut pixels = vec![0; (3 * width * height) as usize];
        let backend = BitMapBackend::with_buffer(&mut pixels, (width, height));
        draw(self, backend, PNG_SCALE)?;
        encode_png(&pixels, width, height).map_err(failed)
    }
}

fn encode_png(pixels: &[u8], width: u32, height: u32) -> Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels)?;
    Ok(file)
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("the picture could not be drawn: {error}"),
    )
}

fn draw(picture: &Picture, backend: impl DrawingBackend, scale: i32) -> Result<()> {
    static FONT_REGISTERED: Once = Once::new();
    FONT_REGISTERED.call_once(|| {
        let _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
    });
    let painter = Painter {
        picture,
        canvas: backend.into_drawing_area(),
        scale,
    };
    painter.paint().map_err(failed)
}

/// A place on the canvas, in its own pixels.
type Pixel = (i32, i32);
type Painted<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

struct Painter<'a, B: DrawingBackend> {
    picture: &'a Picture,
    canvas: DrawingArea<B, Shift>,
    /// The canvas's pixels to one of an SVG picture.
    scale: i32,
}

impl<B: DrawingBackend> Painter<'_, B> {
    fn paint(&self) -> Painted<B> {
        self.canvas.fill(&WHITE)?;
        self.titles()?;
        self.grid()?;
        for mark in &self.picture.marks {
            self.mark(mark)?;
        }
        self.legend()?;
        self.canvas.present()
    }

    fn titles(&self) -> Painted<B> {
        let Picture {
            title, note, x, y, ..
        } = self.picture;
        self.write(
            &shortened(title, 70),
            self.scaled(LEFT, 20),
            TITLE,
            HPos::Left,
        )?;
        self.write(
            &shortened(note, 90),
            self.scaled(LEFT, 50),
            LABEL,
            HPos::Left,
        )?;
        let above_y = self.scaled(LEFT - 8, TOP - 10);
        self.write(&shortened(&y.title, 12), above_y, AXIS_TITLE, HPos::Right)?;
        let below_x = self.scaled(RIGHT, BOTTOM + 46);
        self.write(&shortened(&x.title, 16), below_x, AXIS_TITLE, HPos::Right)
    }

    /// A line and a label for each tick.
    fn grid(&self) -> Painted<B> {
        let scale = self.scale;
        for tick in &self.picture.x.ticks {
            let x = self.x(tick.at);
            self.path(&[(x, TOP * scale), (x, BOTTOM * scale)], GRID, 1)?;
            let below = (x, (BOTTOM + 16) * scale);
            self.write(&shortened(&tick.label, 16), below, LABEL, HPos::Center)?;
        }
        for tick in &self.picture.y.ticks {
            let y = self.y(tick.at);
            self.path(&[(LEFT * scale, y), (RIGHT * scale, y)], GRID, 1)?;
            let beside = ((LEFT - 8) * scale, y);
            self.write(&shortened(&tick.label, 13), beside, LABEL, HPos::Right)?;
        }
        Ok(())
    }

    fn mark(&self, mark: &Mark) -> Painted<B> {
        match mark {
            Mark::Line {
                points,
                colour,
                width,
            } => self.line(points, *colour, *width),
            Mark::Dot { at, colour } => self.disc(*at, 4, *colour),
            Mark::Ring { at, colour } => {
                self.disc(*at, 4, *colour)?;
                self.disc(*at, 2, WHITE)
            }
            Mark::Area { corners, colour } => {
                self.rectangle(corners.map(|corner| self.place(corner)), *colour)
            }
        }
    }

    fn line(&self, points: &[Point], colour: RGBColor, width: u32) -> Painted<B> {
        let mut pixels: Vec<Pixel> = points.iter().map(|point| self.place(*point)).collect();
        pixels.dedup();
        if self.scale == SVG_SCALE {
            return self.path(&pixels, colour, width);
        }
        // The bitmap backend joins thick lines with spikes, so it gets them piece by piece.
        for ends in pixels.windows(2) {
            self.path(ends, colour, width)?;
        }
        Ok(())
    }

    fn legend(&self) -> Painted<B> {
        const WIDTH: usize = 3 * 245;
        let lefts = (40..).step_by(WIDTH / self.picture.legend.len().max(3));
        for (entry, left) in self.picture.legend.iter().zip(lefts) {
            let swatch = [
                self.scaled(left, BOTTOM + 41),
                self.scaled(left + 16, BOTTOM + 51),
            ];
            self.rectangle(swatch, entry.colour)?;
            self.write(
                &entry.label,
                self.scaled(left + 22, BOTTOM + 46),
                LABEL,
                HPos::Left,
            )?;
        }
        Ok(())
    }

    fn write(&self, text: &str, at: Pixel, lettering: Lettering, side: HPos) -> Painted<B> {
        let font = (FONT, lettering.size * self.scale).into_font();
        let style = font
            .color(&lettering.colour)
            .pos(Pos::new(side, VPos::Center));
        self.canvas.draw_text(text, &style, at)
    }

    fn path(&self, pixels: &[Pixel], colour: RGBColor, width: u32) -> Painted<B> {
        let stroke = colour.stroke_width(width * self.scale as u32);
        self.canvas.draw(&PathElement::new(pixels, stroke))
    }

    fn disc(&self, centre: Point, radius: i32, colour: RGBColor) -> Painted<B> {
        let circle = Circle::new(self.place(centre), radius * self.scale, colour.filled());
        self.canvas.draw(&circle)
    }

    fn rectangle(&self, corners: [Pixel; 2], colour: RGBColor) -> Painted<B> {
        self.canvas.draw(&Rectangle::new(corners, colour.filled()))
    }

    fn scaled(&self, x: i32, y: i32) -> Pixel {
        (x * self.scale, y * self.scale)
    }

    fn place(&self, point: Point) -> Pixel {
        (self.x(point.x), self.y(point.y))
    }

    fn x(&self, value: f64) -> i32 {
        self.between(LEFT, RIGHT, self.picture.x.range.share(value))
    }

    fn y(&self, value: f64) -> i32 {
        self.between(BOTTOM, TOP, self.picture.y.range.share(value))
    }

    /// The pixel that lies this share of the way from one edge to another.
    fn between(&self, from: i32, to: i32, share: f64) -> i32 {
        let unscaled = f64::from(from) + share * f64::from(to - from);
        (unscaled * f64::from(self.scale)).round() as i32
    }
}
