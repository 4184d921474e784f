//! Drawing a picture as SVG or PNG.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{Pos, VPos};
use vintagedb::{Error, ErrorKind, Result};

use crate::layout::{Layout, Pixel, Text};
use crate::lettering::{FONT, register_font};
use crate::picture::{Mark, Picture, Point};

// The usual size, in the pixels of an SVG picture.
const WIDTH: i32 = 960;
const HEIGHT: i32 = 540;
const NARROWEST: u16 = 280;

const SVG_SCALE: i32 = 1;
const PNG_SCALE: i32 = 2;

const GRID: RGBColor = RGBColor(228, 231, 236);

impl Picture {
    /// The picture as an SVG document.
    pub fn svg(&self) -> Result<String> {
        self.svg_in(&Layout::new(self, WIDTH, Some(HEIGHT)))
    }

    /// The same for a place that is this many pixels wide, with letters that can be read there.
    pub fn svg_of_width(&self, width: u16) -> Result<String> {
        self.svg_in(&Layout::new(self, width.max(NARROWEST).into(), None))
    }

    fn svg_in(&self, layout: &Layout) -> Result<String> {
        let mut svg = String::new();
        let size = (layout.width as u32, layout.height as u32);
        draw(
            self,
            layout,
            SVGBackend::with_string(&mut svg, size),
            SVG_SCALE,
        )?;
        Ok(svg)
    }

    /// The picture as a PNG file, at twice the size.
    pub fn png(&self) -> Result<Vec<u8>> {
        let width = (WIDTH * PNG_SCALE) as u32;
        let height = (HEIGHT * PNG_SCALE) as u32;
        let mut pixels = vec![0; (3 * width * height) as usize];
        let backend = BitMapBackend::with_buffer(&mut pixels, (width, height));
        draw(
            self,
            &Layout::new(self, WIDTH, Some(HEIGHT)),
            backend,
            PNG_SCALE,
        )?;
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

fn draw(
    picture: &Picture,
    layout: &Layout,
    backend: impl DrawingBackend,
    scale: i32,
) -> Result<()> {
    register_font();
    let painter = Painter {
        picture,
        layout,
        canvas: backend.into_drawing_area(),
        scale,
    };
    painter.paint().map_err(failed)
}

type Painted<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

struct Painter<'a, B: DrawingBackend> {
    picture: &'a Picture,
    layout: &'a Layout,
    canvas: DrawingArea<B, Shift>,
    /// The canvas's pixels to one of an SVG picture.
    scale: i32,
}

impl<B: DrawingBackend> Painter<'_, B> {
    fn paint(&self) -> Painted<B> {
        self.canvas.fill(&WHITE)?;
        self.grid()?;
        for mark in &self.picture.marks {
            self.mark(mark)?;
        }
        for swatch in &self.layout.swatches {
            self.rectangle(swatch.corners.map(|it| self.scaled(it)), swatch.colour)?;
        }
        for text in &self.layout.texts {
            self.write(text)?;
        }
        self.canvas.present()
    }

    /// A line for each tick.
    fn grid(&self) -> Painted<B> {
        let (left, top) = self.scaled((self.layout.left, self.layout.top));
        let (right, bottom) = self.scaled((self.layout.right, self.layout.bottom));
        for x in self.picture.x.ticks.iter().map(|tick| self.x(tick.at)) {
            self.path(&[(x, top), (x, bottom)], GRID, 1)?;
        }
        for y in self.picture.y.ticks.iter().map(|tick| self.y(tick.at)) {
            self.path(&[(left, y), (right, y)], GRID, 1)?;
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

    fn write(&self, text: &Text) -> Painted<B> {
        let font = (FONT, text.lettering.size * self.scale).into_font();
        let style = font
            .color(&text.lettering.colour)
            .pos(Pos::new(text.side, VPos::Center));
        self.canvas
            .draw_text(&text.text, &style, self.scaled(text.at))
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

    fn scaled(&self, (x, y): Pixel) -> Pixel {
        (x * self.scale, y * self.scale)
    }

    fn place(&self, point: Point) -> Pixel {
        (self.x(point.x), self.y(point.y))
    }

    fn x(&self, value: f64) -> i32 {
        self.rounded(self.layout.x(self.picture.x.range.share(value)))
    }

    fn y(&self, value: f64) -> i32 {
        self.rounded(self.layout.y(self.picture.y.range.share(value)))
    }

    fn rounded(&self, unscaled: f64) -> i32 {
        (unscaled * f64::from(self.scale)).round() as i32
    }
}
