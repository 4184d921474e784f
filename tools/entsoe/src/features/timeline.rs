//! An input's hourly values, each with the moment from which it was known.

use vintagedb::{Result, Time};

use super::sources::{InputFrame, Layout};
use crate::calendar::{HOUR, Hours};
use crate::columns::{floats, sums, times};

/// From when on an hour had which value.
struct Revision {
    as_of: i64,
    value: Option<f64>,
}

#[derive(Default)]
pub(super) struct Timeline {
    /// For each hour, where its revisions start, and then where those of the last end.
    starts: Vec<u32>,
    revisions: Vec<Revision>,
}

impl Timeline {
    pub fn new(input: &InputFrame, hours: Hours) -> Result<Self> {
        let valid_times = times(&input.frame, "valid_time")?;
        let values = summed(input)?;
        check_whole_hours(&valid_times)?;
        let as_ofs = match input.layout {
            Layout::History => times(&input.frame, "as_of")?,
            Layout::Latest => vec![i64::MIN; values.len()],
        };
        let first_row = |hour| valid_times.partition_point(|time| *time < hour) as u32;
        let revision = |(as_of, value)| Revision { as_of, value };
        Ok(Self {
            starts: hours.widened(0, 1).each().map(first_row).collect(),
            revisions: as_ofs.into_iter().zip(values).map(revision).collect(),
        })
    }

    /// The value of an hour, by its position, as known at a moment.
    pub fn at(&self, position: usize, known_at: i64) -> Option<f64> {
        let start = *self.starts.get(position)? as usize;
        let end = *self.starts.get(position + 1)? as usize;
        let mut revisions = self.revisions[start..end].iter();
        revisions
            .rfind(|revision| revision.as_of <= known_at)?
            .value
    }

    pub fn has_values(&self) -> bool {
        self.revisions
            .iter()
            .any(|revision| revision.value.is_some())
    }
}

/// The input's value in each row of its frame.
fn summed(input: &InputFrame) -> Result<Vec<Option<f64>>> {
    let mut terms = Vec::new();
    for name in &input.columns {
        let Some(column) = input.frame.column_by_name(name) else {
            return Err(not_found!(
                "there is no column {name:?}; say which columns hold the inputs \
                 with a mapping such as load_forecast=COLUMN"
            ));
        };
        terms.push(floats(column, name)?);
    }
    Ok(sums(&terms, input.frame.num_rows()))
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
    fn an_hour_has_the_value_that_was_known_at_the_moment() -> Result<()> {
        let frame = nullable_frame(vec![
            ("valid_time", instants([0, 0, 2 * HOUR])),
            ("as_of", instants([10, 20, 10])),
            ("value", Arc::new(Float64Array::from(vec![1.0, 2.0, 3.0]))),
        ])?;
        let input = InputFrame {
            frame,
            columns: vec!["value"],
            layout: Layout::History,
        };
        let timeline = Timeline::new(
            &input,
            Hours {
                start: 0,
                end: 3 * HOUR,
            },
        )?;
        let first_hour = [9, 10, 20].map(|known_at| timeline.at(0, known_at));
        assert_eq!(first_hour, [None, Some(1.0), Some(2.0)]);
        assert_eq!(timeline.at(1, 20), None);
        assert_eq!(timeline.at(2, 20), Some(3.0));
        Ok(())
    }
}
