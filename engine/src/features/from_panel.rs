//! The features of one panel: one read of the needed cells for each stage that the requests see.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;

use super::Call;
use super::answers::{Answered, Answers, Progress, Share};
use super::evaluator::Evaluator;
use super::lookup::{Fixed, Wanted, grouped, reach_of, unfixed};
use crate::panel::{Past, Reader, Sight, StagedVariable, Strand, labels_in};
use crate::series::{Block, Requests, Tail};
use crate::{Result, interrupt, machine};

/// A request is about as much work as handling this many values.
const REQUEST_WORK: usize = 64;
/// A core has about this many cells in memory at once, and no more columns than this.
const CELLS_AT_ONCE: usize = 1 << 22;
const COLUMNS_AT_ONCE: usize = 256;

pub(super) struct PanelFeatures<'a> {
    requests: &'a Requests<'a>,
    past: Past<'a>,
    /// No request sees anything later.
    limit: i64,
    lookups: Vec<Lookup<'a>>,
    /// For each lookup, those of its features.
    answers: Vec<Vec<Answers<'a>>>,
}

/// Features that take the same cells for each request.
struct Lookup<'a> {
    features: Vec<&'a Wanted<'a>>,
    /// The names of the variable's further axes.
    further_axes: Vec<String>,
    /// Each combination of a symbol and further labels that is asked for.
    labels: Vec<(String, Vec<Arc<str>>)>,
    /// Each request's position in `labels`.
    labels_of_request: Vec<u32>,
}

/// A request, and what it sees.
#[derive(Clone, Copy)]
struct Seeing {
    request: usize,
    as_of: i64,
    sight: Sight,
}

/// The rows of one column that a request reaches. They sort by that column.
struct Question {
    column: u32,
    rows: Range<usize>,
    request: usize,
}

impl<'a> PanelFeatures<'a> {
    pub fn new(call: Call<'a>, name: &str, features: Vec<&'a Wanted<'a>>) -> Result<Self> {
        if call.read.exclude_reconstructed {
            return Err(features[0].blame(invalid!(
                "a panel does not say which of its cells are reconstructed; leave out \
                 exclude_reconstructed, or take it from a library"
            )));
        }
        let limit = call.vantage.as_of(call.read.as_of);
        let mut all = Self {
            requests: call.requests,
            past: Past::new(Reader::new(call.state), name, call.vantage)?,
            limit: limit.map_or(i64::MAX, |limit| limit.nanos()),
            lookups: Vec::new(),
            answers: Vec::new(),
        };
        let take_same_cells = |one: &Wanted<'a>, other: &Wanted<'a>| {
            one.feature.column == other.feature.column && one.has_series_of(other)
        };
        for same in grouped(features, take_same_cells) {
            all.add(same)?;
        }
        Ok(all)
    }

    /// Checks a lookup against its variable as the last request sees it, or else as it is now.
    fn add(&mut self, features: Vec<&'a Wanted<'a>>) -> Result<()> {
        let first = features[0];
        let name = &first.feature.column;
        let last_as_of = self.requests.last_as_of().min(self.limit);
        let then = self.past.stage_at(last_as_of)?;
        let then = then.filter(|stage| stage.find_variable(name).is_some());
        let is_known = then.is_some();
        let stage = then.map_or_else(|| self.past.last_stage(), Ok)?;
        let variable = stage.variable(name).map_err(|error| first.blame(error))?;

        let mut answers = Vec::new();
        for wanted in &features {
            let started =
                check(wanted, &variable).and_then(|()| Answers::new(wanted, variable.field()));
            answers.push(started.map_err(|error| wanted.blame(error))?);
        }
        let progress = match variable.further_axes().is_empty() {
            _ if !is_known => Progress::NotYetKnown,
            true => Progress::NoSymbol,
            false => Progress::NoRow,
        };
        answers.iter_mut().for_each(|it| it.note(progress));
        let lookup = Lookup::new(features, variable.further_axes(), self.requests);
        self.lookups
            .push(lookup.map_err(|error| first.blame(error))?);
        self.answers.push(answers);
        Ok(())
    }

    pub fn answer(mut self) -> Result<Vec<Answers<'a>>> {
        let seeing = self.seeing()?;
        let stretches = seeing.chunk_by(|it, next| it.sight.grown_from == next.sight.grown_from);
        let work = seeing.len() * self.lookups.len() * REQUEST_WORK;
        let made = machine::map(stretches.collect(), work, |same| self.pass(same))?;
        for (lookup, shares) in made.into_iter().flatten() {
            let answers = self.answers[lookup].iter_mut();
            answers.zip(shares).for_each(|(it, share)| it.add(share));
        }
        Ok(self.answers.into_iter().flatten().collect())
    }

    /// The requests that see anything, in the order of their as_ofs.
    fn seeing(&self) -> Result<Vec<Seeing>> {
        let as_ofs = self.requests.as_ofs.iter().map(|it| self.limit.min(*it));
        let mut order: Vec<(i64, usize)> = as_ofs.zip(0..).collect();
        order.sort_unstable();
        let as_ofs: Vec<i64> = order.iter().map(|(as_of, _)| *as_of).collect();
        let seeing = |((as_of, request), sight): ((i64, usize), Option<Sight>)| {
            let sight = sight?;
            Some(Seeing {
                request,
                as_of,
                sight,
            })
        };
        let sights = self.past.sights(&as_ofs)?;
        Ok(order.into_iter().zip(sights).filter_map(seeing).collect())
    }

    /// Answers some requests between whose as_ofs the panel has only had times appended. Returns
    /// shares for the features of the lookups, each with the number of its lookup.
    fn pass(&self, seeing: &[Seeing]) -> Result<Vec<(usize, Vec<Share>)>> {
        interrupt::check()?;
        let Sight {
            grown_from, change, ..
        } = seeing[seeing.len() - 1].sight;
        let stage = self.past.stage(grown_from, change)?;
        let mut made = Vec::new();
        for (number, lookup) in self.lookups.iter().enumerate() {
            let first = lookup.features[0];
            let Some(variable) = stage.find_variable(&first.feature.column) else {
                continue;
            };
            let shares = lookup.answer(&variable, self.requests, seeing);
            let shares = shares.map_err(|error| first.blame(error))?;
            made.extend(shares.into_iter().map(|shares| (number, shares)));
        }
        Ok(made)
    }
}

fn check(wanted: &Wanted, variable: &StagedVariable) -> Result<()> {
    variable.check_has_times()?;
    if variable.is_on_time() {
        return Ok(());
    }
    (wanted.rule).check_needs_no_times(&format!("variable {:?}", variable.field().name))
}

impl<'a> Lookup<'a> {
    fn new(
        features: Vec<&'a Wanted<'a>>,
        further_axes: Vec<String>,
        requests: &Requests,
    ) -> Result<Self> {
        let wanted = features[0];
        wanted.check_where("further axis", &further_axes)?;
        let symbols = requests.symbols.iter().map(|name| wanted.symbol_for(name));
        let mut labels: Vec<_> = symbols.map(|name| (name.into(), Vec::new())).collect();
        let numbers = requests.symbol_numbers.iter();
        let mut labels_of_request: Vec<u32> = numbers.map(|number| *number as u32).collect();
        for axis in &further_axes {
            match wanted.fixing(axis, requests) {
                Some(Fixed::Written(label)) => {
                    labels.iter_mut().for_each(|(_, it)| it.push(label.into()));
                }
                Some(Fixed::Requested) => {
                    let requested = labels_in(&requests.batch[axis.as_str()], axis)?;
                    labels = with_one_more(&labels, &mut labels_of_request, requested);
                }
                None => return Err(unfixed("axis", axis)),
            }
        }
        Ok(Self {
            features,
            further_axes,
            labels,
            labels_of_request,
        })
    }

    /// Returns a share for each feature, for each of some parts of the requests.
    fn answer(
        &self,
        variable: &StagedVariable,
        requests: &Requests,
        seeing: &[Seeing],
    ) -> Result<Vec<Vec<Share>>> {
        if variable.further_axes() != self.further_axes {
            return Err(invalid!(
                "the variable has other axes at some requests' as_ofs; ask for those apart"
            ));
        }
        (self.features.iter()).try_for_each(|wanted| check(wanted, variable))?;
        let mut questions = self.questions(variable, requests, seeing)?;
        let stretches = renumber_rows(&mut questions);
        let (times, slots) = variable.rows(&stretches)?;
        let cells = Cells {
            variable,
            positions: (0..times.len() as u32).collect(),
            times: times.into(),
            slots,
        };
        questions.sort_by_key(|question| question.column);
        let columns: Vec<_> = (questions.chunk_by(|it, next| it.column == next.column)).collect();
        let at_once = (CELLS_AT_ONCE / cells.slots.len().max(1)).clamp(1, COLUMNS_AT_ONCE);
        let work = questions.len() * REQUEST_WORK + cells.slots.len() * columns.len();
        machine::map(columns.chunks(at_once).collect(), work, |columns| {
            self.answer_columns(&cells, requests, columns)
        })
    }

    /// The questions of the requests whose labels are known.
    fn questions(
        &self,
        variable: &StagedVariable,
        requests: &Requests,
        seeing: &[Seeing],
    ) -> Result<Vec<Question>> {
        let reach = reach_of(&self.features);
        let mut strands = foldhash::HashMap::<u32, Option<Strand>>::default();
        let mut questions = Vec::new();
        for Seeing {
            request,
            as_of,
            sight,
        } in seeing
        {
            let number = self.labels_of_request[*request];
            let strand = strands.entry(number).or_insert_with(|| {
                let (symbol, further) = &self.labels[number as usize];
                variable.strand(symbol, further)
            });
            let is_known = |it: &Strand| it.known_from <= *as_of || sight.change > sight.grown_from;
            let Some(Strand { column, .. }) = strand.filter(is_known) else {
                continue;
            };
            let time = requests.times[*request];
            let mut rows = 0..1;
            if variable.is_on_time() {
                let end = variable.rows_through(time)?.min(sight.times);
                let old = match time.checked_sub_unsigned(reach.window) {
                    _ if reach.window == 0 => end,
                    Some(edge) => variable.rows_through(edge)?,
                    None => 0,
                };
                rows = old.min(end.saturating_sub(reach.rows))..end;
            }
            questions.push(Question {
                column,
                rows,
                request: *request,
            });
        }
        Ok(questions)
    }

    /// Reads some columns, and answers the questions about each.
    fn answer_columns(
        &self,
        cells: &Cells,
        requests: &Requests,
        columns: &[&[Question]],
    ) -> Result<Vec<Share>> {
        let slots: Vec<u32> = columns.iter().map(|same| same[0].column).collect();
        let by_row = cells.variable.cells(&cells.slots, &slots)?;
        let field = cells.variable.field();
        let room = columns.iter().map(|questions| questions.len()).sum();
        let evaluator = |wanted: &&'a Wanted| Evaluator::new(&wanted.rule, 0, field, room);
        let mut evaluators: Vec<_> = self.features.iter().map(evaluator).collect::<Result<_>>()?;
        let mut answered = Vec::new();
        for (position, questions) in columns.iter().enumerate() {
            let own: Vec<usize> = (position..by_row.rows()).step_by(columns.len()).collect();
            let block = Block {
                times: cells.times.clone(),
                columns: vec![by_row.take(&own)],
            };
            for Question { rows, request, .. } in *questions {
                let tail = Tail::of_block(&block, &cells.positions[rows.clone()]);
                for evaluator in &mut evaluators {
                    evaluator.answer(&tail, position as u64, requests.times[*request])?;
                }
                answered.push(Answered {
                    request: *request as u32,
                    answer: answered.len() as u32,
                });
            }
        }
        let answered: Arc<[Answered]> = answered.into();
        let share = |evaluator| Share::new(evaluator, answered.clone());
        Ok(evaluators.into_iter().map(share).collect())
    }
}

/// The rows of a variable that any question reaches.
struct Cells<'a> {
    variable: &'a StagedVariable<'a>,
    times: ScalarBuffer<i64>,
    slots: Vec<u32>,
    /// The numbers from 0, one for each row.
    positions: Vec<u32>,
}

/// Gives each request one more label, and returns the combinations that they then have.
fn with_one_more(
    labels: &[(String, Vec<Arc<str>>)],
    labels_of_request: &mut [u32],
    requested: Vec<Arc<str>>,
) -> Vec<(String, Vec<Arc<str>>)> {
    let mut longer = Vec::new();
    let mut numbers = foldhash::HashMap::default();
    for (number, label) in labels_of_request.iter_mut().zip(requested) {
        *number = *numbers.entry((*number, label.clone())).or_insert_with(|| {
            let (symbol, further) = &labels[*number as usize];
            longer.push((symbol.clone(), [&further[..], &[label]].concat()));
            longer.len() as u32 - 1
        });
    }
    longer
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
            rows,
            request: 0,
        };
        let mut questions = [20..22, 5..8, 6..10].map(question);
        assert_eq!(renumber_rows(&mut questions), [5..10, 20..22]);
        assert_eq!(questions.map(|it| it.rows), [0..3, 1..5, 5..7]);
    }
}
