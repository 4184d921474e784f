//! The features of one panel: the questions that each request puts to a stage of it.

use std::ops::Range;
use std::sync::Arc;

use super::answers::{Answers, Share};
use super::evaluator::Progress;
use super::lookup::{Fixed, Wanted, grouped, reach_of, unfixed};
use super::panel_pass::{PanelPass, Question};
use super::{Call, REQUEST_WORK};
use crate::panel::{Past, Reader, Sight, StagedVariable, Strand, labels_in};
use crate::series::{Reach, Requests};
use crate::{Result, interrupt, machine};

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
struct Seeing {
    request: usize,
    sight: Sight,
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
        let stretches = seeing.chunk_by(|it, next| it.sight.shares_stage(&next.sight));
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
        let seeing = |((_, request), sight): ((i64, usize), Option<Sight>)| {
            sight.map(|sight| Seeing { request, sight })
        };
        let sights = self.past.sights(&as_ofs)?;
        Ok(order.into_iter().zip(sights).filter_map(seeing).collect())
    }

    /// Answers some requests that share a stage. Returns shares for the features of the lookups,
    /// each with the number of its lookup.
    fn pass(&self, seeing: &[Seeing]) -> Result<Vec<(usize, Vec<Share>)>> {
        interrupt::check()?;
        let stage = self.past.stage(seeing[seeing.len() - 1].sight.change())?;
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
        let steps = Vec::from_iter(seeing.chunk_by(|it, next| it.sight.shares_cells(&next.sight)));
        let last_change = |step: &&[Seeing]| step[step.len() - 1].sight.change();
        let changes = Vec::from_iter(steps.iter().map(last_change));
        let mut questions = self.questions(variable, requests, &steps)?;
        PanelPass::new(&self.features, variable, &changes, &mut questions)?.answer(questions)
    }

    /// The questions of the requests whose labels are known. Those of a step see the same cells.
    fn questions(
        &self,
        variable: &StagedVariable,
        requests: &Requests,
        steps: &[&[Seeing]],
    ) -> Result<Vec<Question>> {
        let mut strands = foldhash::HashMap::<u32, Option<Strand>>::default();
        let reach = reach_of(&self.features);
        let mut questions = Vec::new();
        for (step, seeing) in steps.iter().enumerate() {
            for Seeing { request, sight } in *seeing {
                let number = self.labels_of_request[*request];
                let strand = strands.entry(number).or_insert_with(|| {
                    let (symbol, further) = &self.labels[number as usize];
                    variable.strand(symbol, further)
                });
                let Some(strand) = strand.as_ref().filter(|it| sight.knows(it)) else {
                    continue;
                };
                let time = requests.times[*request];
                questions.push(Question {
                    column: strand.column,
                    step,
                    rows: reached_rows(variable, sight, time, reach)?,
                    time,
                    request: *request as u32,
                });
            }
        }
        Ok(questions)
    }
}

/// The known rows up to a time, as far back as some features reach.
fn reached_rows(
    variable: &StagedVariable,
    sight: &Sight,
    time: i64,
    reach: Reach,
) -> Result<Range<usize>> {
    if !variable.is_on_time() {
        return Ok(0..1);
    }
    let end = variable.rows_through(time)?.min(sight.times);
    let old = match time.checked_sub_unsigned(reach.window) {
        _ if reach.window == 0 => end,
        Some(edge) => variable.rows_through(edge)?,
        None => 0,
    };
    Ok(old.min(end.saturating_sub(reach.rows))..end)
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
