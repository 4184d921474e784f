//! One pass over the cells of a panel's variable, which lays on its revisions as they become known.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::REQUEST_WORK;
use super::answers::{Answered, Share};
use super::evaluator::Evaluator;
use super::lookup::Wanted;
use crate::panel::{StagedVariable, Versions};
use crate::series::{Block, SeriesTail};
use crate::{Result, interrupt, machine};

/// A core has about this many cells in memory at once, and no more columns than this.
const CELLS_AT_ONCE: usize = 1 << 22;
const COLUMNS_AT_ONCE: usize = 256;

/// The rows of one column that a request reaches.
pub(super) struct Question {
    pub column: u32,
    /// Which of the pass's changes has the cells that it sees.
    pub step: usize,
    pub rows: Range<usize>,
    pub time: i64,
    pub request: u32,
}

pub(super) struct PanelPass<'a> {
    features: &'a [&'a Wanted<'a>],
    variable: &'a StagedVariable<'a>,
    /// That of each step, rising.
    changes: &'a [u64],
    /// Those of the rows that any question reaches.
    times: ScalarBuffer<i64>,
    slots: Vec<u32>,
}

impl<'a> PanelPass<'a> {
    /// It makes the questions count their rows among those that any of them reaches.
    pub fn new(
        features: &'a [&'a Wanted<'a>],
        variable: &'a StagedVariable<'a>,
        changes: &'a [u64],
        questions: &mut [Question],
    ) -> Result<Self> {
        let (times, slots) = variable.rows(&renumber_rows(questions))?;
        Ok(Self {
            features,
            variable,
            changes,
            times: times.into(),
            slots,
        })
    }

    /// Returns a share for each feature, for each of some parts of the questions.
    pub fn answer(&self, mut questions: Vec<Question>) -> Result<Vec<Vec<Share>>> {
        questions.sort_by_key(|question| (question.column, question.step));
        let columns = Vec::from_iter(questions.chunk_by(|it, next| it.column == next.column));
        let at_once = (CELLS_AT_ONCE / self.slots.len().max(1)).clamp(1, COLUMNS_AT_ONCE);
        let work = questions.len() * REQUEST_WORK + self.slots.len() * columns.len();
        let parts = columns.chunks(at_once).map(<[_]>::to_vec).collect();
        let made = machine::map(parts, work, |columns| self.answer_columns(columns))?;
        Ok(made.into_iter().flatten().collect())
    }

    /// Answers the questions about some columns, in as many rounds as their revisions take.
    fn answer_columns(&self, mut columns: Vec<&[Question]>) -> Result<Vec<Vec<Share>>> {
        let mut made = Vec::new();
        while let Some(first_step) = columns.iter().map(|left| left[0].step).min() {
            interrupt::check()?;
            let slots = Vec::from_iter(columns.iter().map(|left| left[0].column));
            let changes = &self.changes[first_step..];
            let versions = self.variable.versions(changes, &self.slots, &slots)?;
            let is_covered = |it: &Question| it.step < first_step + versions.steps;
            let mut round = Vec::new();
            for left in &mut columns {
                round.extend(left.split_off(..left.partition_point(is_covered)));
            }
            made.push(self.answer_round(&versions, first_step, &round)?);
            columns.retain(|left| !left.is_empty());
        }
        Ok(made)
    }

    fn answer_round(
        &self,
        versions: &Versions,
        first_step: usize,
        columns: &[&[Question]],
    ) -> Result<Vec<Share>> {
        let room = columns.iter().map(|questions| questions.len()).sum();
        let field = self.variable.field();
        let evaluator = |wanted: &&'a Wanted| Evaluator::new(&wanted.rule, 0, field, room);
        let mut evaluators: Vec<_> = self.features.iter().map(evaluator).collect::<Result<_>>()?;
        let mut answered = Vec::with_capacity(room);
        let row_count = self.times.len() as u32;
        for (column, questions) in columns.iter().enumerate() {
            let (values, rewrites) = versions.column(column);
            let later_times = rewrites.iter().map(|it| self.times[it.row as usize]);
            let block = Block {
                times: self.times.iter().copied().chain(later_times).collect(),
                columns: vec![values],
            };
            // Where each row's value lies in the block, as of the question at hand.
            let mut places = Vec::from_iter(0..row_count);
            let mut waiting = rewrites.iter().zip(row_count..).peekable();
            for question in *questions {
                let step = (question.step - first_step) as u32;
                while let Some((rewrite, place)) = waiting.next_if(|(it, _)| it.step <= step) {
                    places[rewrite.row as usize] = place;
                    for evaluator in &mut evaluators {
                        (evaluator.tallier).forget(column as u64, block.times[place as usize]);
                    }
                }
                let tail = SeriesTail::of_block(&block, &places[question.rows.clone()]);
                for evaluator in &mut evaluators {
                    evaluator.answer(&tail, column as u64, question.time)?;
                }
                answered.push(Answered {
                    request: question.request,
                    answer: answered.len() as u32,
                });
            }
        }
        let answered: Arc<[Answered]> = answered.into();
        let share = |evaluator| Share::new(evaluator, answered.clone());
        Ok(evaluators.into_iter().map(share).collect())
    }
}

/// Returns the stretches of rows that any question reaches, and makes each count its rows among
/// those alone.
fn renumber_rows(questions: &mut [Question]) -> Vec<Range<usize>> {
    questions.sort_by_key(|question| question.rows.start);
    let mut stretches = Vec::<Range<usize>>::new();
    let mut left_out = 0;
    for Question { rows, .. } in questions {
        match stretches.last_mut() {
            Some(last) if rows.start <= last.end => last.end = last.end.max(rows.end),
            last => {
                left_out += rows.start - last.map_or(0, |last| last.end);
                stretches.push(rows.clone());
            }
        }
        *rows = rows.start - left_out..rows.end - left_out;
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_no_question_reaches_are_left_out() {
        let question = |rows| Question {
            column: 0,
            step: 0,
            rows,
            time: 0,
            request: 0,
        };
        let mut questions = [20..22, 5..8, 6..10].map(question);
        assert_eq!(renumber_rows(&mut questions), [5..10, 20..22]);
        assert_eq!(questions.map(|it| it.rows), [0..3, 1..5, 5..7]);
    }
}
