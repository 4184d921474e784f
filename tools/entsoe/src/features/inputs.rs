//! The four inputs side by side, and the residual load that follows from them.

use vintagedb::Result;

use super::requests::Requests;
use super::sources::InputFrames;
use super::timeline::{Cell, Timeline};
use crate::calendar::Hours;
use crate::input::Input;

/// What a column takes from an hour.
#[derive(Clone, Copy)]
pub(super) enum Quantity {
    Input(Input),
    ResidualLoad,
}

pub(super) struct Inputs {
    /// One for each of [`Input::HOURLY`].
    timelines: Vec<Timeline>,
    /// Solar in a zone that has wind but no solar at all, or the reverse.
    pub unreported: Option<Input>,
}

impl Inputs {
    /// There are requests where there is a cutoff.
    pub fn new(frames: &InputFrames, hours: Hours, requests: Option<&Requests>) -> Result<Self> {
        let mut timelines = Vec::new();
        for input in Input::HOURLY {
            timelines.push(match frames.get(input) {
                Some(frame) => {
                    let known = requests.map(|requests| requests.answers(frame));
                    Timeline::new(frame, hours, known.transpose()?.flatten().as_ref())?
                }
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

    pub fn quantity(&self, quantity: Quantity, cell: Cell) -> Option<f64> {
        match quantity {
            Quantity::Input(input) => self.value(input, cell),
            Quantity::ResidualLoad => self.residual_load(cell),
        }
    }

    pub fn value(&self, input: Input, cell: Cell) -> Option<f64> {
        self.timelines[input as usize].at(cell)
    }

    /// An input's value, or none of it where the zone does not report it.
    pub fn amount(&self, input: Input, cell: Cell) -> Option<f64> {
        if self.unreported == Some(input) {
            return Some(0.0);
        }
        self.value(input, cell)
    }

    fn residual_load(&self, cell: Cell) -> Option<f64> {
        let load = self.amount(Input::Load, cell)?;
        let wind = self.amount(Input::Wind, cell)?;
        let solar = self.amount(Input::Solar, cell)?;
        Some(load - wind - solar)
    }
}
