//! An input's hourly values: the latest, and under a cutoff those that each row knew.

use arrow_array::RecordBatch;
use vintagedb::{Result, Time};

use super::sources::InputFrame;
use crate::calendar::{HOUR, Hours};
use crate::columns::{floats, sums, times};

/// A value that a row of features asks for.
#[derive(Clone, Copy)]
pub(super) enum Cell {
    /// The latest of an hour, by its position.
    Latest(usize),
    /// The answer to a request, by its position among the [`Requests`](super::requests::Requests).
    Known(usize),
}

#[derive(Default)]
pub(super) struct Timeline {
    latest: Vec<Option<f64>>,
    known: Vec<Option<f64>>,
    has_values: bool,
}

impl Timeline {
    /// `known` has the answers to the requests, if there is a cutoff.
    pub fn new(input: &InputFrame, hours: Hours, known: Option<&RecordBatch>) -> Result<Self> {
        let valid_times = times(&input.frame, "valid_time")?;
        let values = summed(&input.frame, &input.columns)?;
        check_whole_hours(&valid_times)?;
        let latest = |hour: i64| {
            let last = valid_times
                .partition_point(|time| *time <= hour)
                .checked_sub(1)?;
            values[last].filter(|_| valid_times[last] == hour)
        };
        let known = known.map(|answers| summed(answers, &input.columns));
        Ok(Self {
            latest: hours.each().map(latest).collect(),
            known: known.transpose()?.unwrap_or_default(),
            has_values: values.iter().any(Option::is_some),
        })
    }

    pub fn at(&self, cell: Cell) -> Option<f64> {
        match cell {
            Cell::Latest(position) => *self.latest.get(position)?,
            Cell::Known(request) => *self.known.get(request)?,
        }
    }

    pub fn has_values(&self) -> bool {
        self.has_values
    }
}

/// The sum of some columns in each row of a frame.
fn summed(frame: &RecordBatch, columns: &[&str]) -> Result<Vec<Option<f64>>> {
    let mut terms = Vec::new();
    for name in columns {
        let Some(column) = frame.column_by_name(name) else {
            return Err(not_found!(
                "there is no column {name:?}; say which columns hold the inputs \
                 with a mapping such as load_forecast=COLUMN"
            ));
        };
        terms.push(floats(column, name)?);
    }
    Ok(sums(&terms, frame.num_rows()))
}

fn check_whole_hours(times: &[i64]) -> Result<()> {
    if let Some(time) = times.iter().find(|time| *time % HOUR != 0) {
        let time = Time::from_nanos(*time);
        return Err(invalid!(
            "{time} is not a whole hour; average the rows to hours, as `vintagedb entsoe load` does"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::Float64Array;

    use super::*;
    use crate::columns::{instants, nullable_frame};

    #[test]
    fn an_hour_has_the_last_of_its_values() -> Result<()> {
        let frame = nullable_frame(vec![
            ("valid_time", instants([0, 0, 2 * HOUR])),
            ("value", Arc::new(Float64Array::from(vec![1.0, 2.0, 3.0]))),
        ])?;
        let input = InputFrame {
            frame,
            columns: vec!["value"],
            stored: None,
        };
        let hours = Hours {
            start: 0,
            end: 3 * HOUR,
        };
        let timeline = Timeline::new(&input, hours, None)?;
        let latest = [0, 1, 2].map(|position| timeline.at(Cell::Latest(position)));
        assert_eq!(latest, [Some(2.0), None, Some(3.0)]);
        Ok(())
    }
}
