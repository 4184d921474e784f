//! Changes whose times and other labels become known one after another, as a rule dates them.
//!
//! Such a change is stored once, under the as_of of its first time. A read before its last time
//! takes the panel after it, and leaves out what was not yet known. No later change lies before
//! that last time, so only the last change that a read sees can be partly known.

use std::collections::BTreeMap;

use vintagedb_format::log::PanelEdit;
use vintagedb_format::{Numbers, limits};

use super::state::PanelState;
use crate::Result;

/// When the parts of one change are known.
#[derive(Debug, Default, PartialEq)]
pub(super) struct KnownFrom {
    /// For each of the times that it adds, which are the last on their axis. It never falls.
    pub times: Vec<i64>,
    /// By axis, the position of each label that is not known from its start, rising, and when it is.
    pub labels: BTreeMap<u32, Vec<(u32, i64)>>,
}

impl KnownFrom {
    /// What the edits of a change say. `state` is the panel after them.
    pub fn of(edits: &[PanelEdit], state: &PanelState) -> Result<Self> {
        let mut known = Self::default();
        let mut is_sound = true;
        for edit in edits {
            match edit {
                PanelEdit::TimesKnown(from) => known.times.extend(from.to_vec()?),
                PanelEdit::LabelsKnown {
                    axis,
                    positions,
                    from,
                } => {
                    is_sound &= positions.count() == from.count();
                    known
                        .labels
                        .entry(*axis)
                        .or_default()
                        .extend(positions.iter().zip(from.to_vec()?));
                }
                _ => {}
            }
        }
        let fits = |(axis, labels): (&u32, &Vec<(u32, i64)>)| {
            let positions = labels.iter().map(|(position, _)| *position as usize);
            state.axes().contains(axis)
                && positions
                    .chain([state.axis(*axis).len()])
                    .is_sorted_by(|at, next| at < next)
        };
        if is_sound
            && known.times.len() <= state.time.len()
            && known.times.is_sorted()
            && known.labels.iter().all(fits)
        {
            return Ok(known);
        }
        Err(invalid!("the known times of a change do not fit its panel"))
    }

    pub fn edits(&self) -> Result<Vec<PanelEdit>> {
        let mut edits = Vec::new();
        for times in self.times.chunks(limits::BLOCK_ROWS) {
            edits.push(PanelEdit::TimesKnown(Numbers::new(times)?));
        }
        for (&axis, labels) in &self.labels {
            for labels in labels.chunks(limits::BLOCK_ROWS) {
                let (positions, from): (Vec<u32>, Vec<i64>) = labels.iter().copied().unzip();
                edits.push(PanelEdit::LabelsKnown {
                    axis,
                    positions: positions.into_iter().collect(),
                    from: Numbers::new(&from)?,
                });
            }
        }
        Ok(edits)
    }

    /// Takes the labels other than times that are not known at an as_of out of the panel.
    pub fn leave_out_later_labels(&self, state: &mut PanelState, as_of: i64) -> Result<()> {
        for (axis, labels) in &self.labels {
            let axis = state.axis_mut(*axis)?;
            let mut is_known = vec![true; axis.len()];
            for (position, from) in labels {
                is_known[*position as usize] = *from <= as_of;
            }
            if is_known.contains(&false) {
                let kept: Vec<usize> = (0..is_known.len()).filter(|at| is_known[*at]).collect();
                axis.reorder(&kept);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::edits::{edits_adding_labels, edits_adding_times};
    use super::*;

    fn panel() -> PanelState {
        let mut state = PanelState::default();
        let symbols = ["a".into(), "b".into(), "c".into()];
        for edit in edits_adding_times(&[1, 2, 3]).chain(edits_adding_labels(1, &symbols)) {
            state.apply(&edit.unwrap()).unwrap();
        }
        state
    }

    #[test]
    fn a_read_has_only_the_symbols_known_by_then() {
        let known = KnownFrom {
            times: vec![20, 30],
            labels: [(1, vec![(0, 30), (2, 20)])].into(),
        };
        let mut state = panel();
        assert_eq!(
            KnownFrom::of(&known.edits().unwrap(), &state).unwrap(),
            known
        );
        known.leave_out_later_labels(&mut state, 29).unwrap();
        assert_eq!(state.symbol().slots, [1, 2]);
    }

    #[test]
    fn known_times_that_do_not_fit_are_refused() {
        for (times, axis, position) in [
            (vec![2, 1], 1, 0),
            (vec![1; 4], 1, 0),
            (vec![], 1, 3),
            (vec![], 2, 0),
        ] {
            let labels = [(axis, vec![(position, 0)])].into();
            let edits = KnownFrom { times, labels }.edits().unwrap();
            assert!(KnownFrom::of(&edits, &panel()).is_err());
        }
    }
}
