//! The four inputs side by side, and the residual load that follows from them.

use vintagedb::Result;

use super::sources::InputFrames;
use super::timeline::Timeline;
use crate::calendar::Hours;
use crate::input::Input;

/// What a column takes from an hour.
#[derive(Clone, Copy)]
pub(super) enum Quantity {
    Input(Input),
    ResidualLoad,
}

/// An hour is given by its position in the timelines.
pub(super) struct Inputs {
    /// One for each of [`Input::HOURLY`].
    timelines: Vec<Timeline>,
    /// Solar in a zone that has wind but no solar at all, or the reverse.
    pub unreported: Option<Input>,
}

impl Inputs {
    pub fn new(frames: &InputFrames, hours: Hours) -> Result<Self> {
        let mut timelines = Vec::new();
        for input in Input::HOURLY {
            timelines.push(match frames.get(input) {
                Some(frame) => Timeline::new(frame, hours)?,
                None => Timeline::default(),
            });
        }
        let was_never_stored = |input| frames.get(input).is_none();
        let has_values = |input: Input| timelines[input as usize].has_values();
        let unreported = if was_never_stored(Input::Wind) && has_values(Input::Solar) {
            Some(Input::Wind)
        } else if was_never_stored(Input::Solar) && has_values(Input::Wind) {
            Some(Input::Solar)
        } else {
            None
        };
        Ok(Self {
            timelines,
            unreported,
        })
    }

    pub fn quantity(&self, quantity: Quantity, position: usize, known_at: i64) -> Option<f64> {
        match quantity {
            Quantity::Input(input) => self.value(input, position, known_at),
            Quantity::ResidualLoad => self.residual_load(position, known_at),
        }
    }

    pub fn value(&self, input: Input, position: usize, known_at: i64) -> Option<f64> {
        self.timelines[input as usize].at(position, known_at)
    }

    /// An input's value, or none of it where the zone does not report it.
    pub fn amount(&self, input: Input, position: usize, known_at: i64) -> Option<f64> {
        if self.unreported == Some(input) {
            return Some(0.0);
        }
        self.value(input, position, known_at)
    }

    fn residual_load(&self, position: usize, known_at: i64) -> Option<f64> {
        let load = self.amount(Input::Load, position, known_at)?;
        let wind = self.amount(Input::Wind, position, known_at)?;
        let solar = self.amount(Input::Solar, position, known_at)?;
        Some(load - wind - solar)
    }
}
