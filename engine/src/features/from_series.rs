//! The features of one library or table: one pass over each symbol, in the order of the as_ofs.

use std::sync::Arc;

use vintagedb_format::{Column, Field};

use super::answers::{Answered, Answers, Share};
use super::evaluator::{Evaluator, Progress};
use super::keys::key_columns;
use super::lookup::{Wanted, grouped, reach_of};
use super::{Call, REQUEST_WORK};
use crate::schema::{LibraryEntry, Span};
use crate::series::{Ask, Query, Reach, Requests, Source, Sweep, TABLE_SYMBOL};
use crate::{Result, interrupt, machine};

/// A long pass looks for an interruption after this many requests.
const REQUESTS_PER_CHECK: usize = 1 << 14;

pub(super) struct SeriesFeatures<'a> {
    requests: &'a Requests<'a>,
    source: Source<'a>,
    lookups: Vec<Lookup<'a>>,
    /// For each lookup, those of its features.
    answers: Vec<Vec<Answers<'a>>>,
}

/// Features that take the same series for each request.
struct Lookup<'a> {
    features: Vec<&'a Wanted<'a>>,
    /// The column of each.
    fields: Vec<Field>,
    reach: Reach,
    /// For each symbol of the requests, the position of the one in the source.
    symbols: Vec<Option<usize>>,
    /// For each key of the source, a row for each request.
    keys: Vec<(String, Column)>,
}

/// One request of one lookup. They sort by as_of, and equal questions come together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Question {
    ask: Ask,
    /// The position of its lookup among those of its symbol.
    lookup: usize,
    request: u32,
}

/// What the pass over one symbol has made for one lookup.
enum Made {
    Shares(Vec<Share>),
    Nothing(Progress),
}

/// A lookup's number, and the requests for which it takes one symbol.
type Asked = (usize, Vec<usize>);

impl<'a> SeriesFeatures<'a> {
    pub fn new(
        call: Call<'a>,
        library: &LibraryEntry,
        features: Vec<&'a Wanted<'a>>,
    ) -> Result<Self> {
        let query = match library.is_table {
            true => Query::of_table(call.state, &library.name, call.read, call.vantage)?,
            false => Query::new(call.state, &library.name, call.read, call.vantage)?,
        };
        let mut source = query.into_source(call.requests.last_as_of());
        let mut lookups = Vec::new();
        let mut answers = Vec::new();
        for same in grouped(features, Wanted::has_series_of) {
            let lookup = Lookup::new(same, &mut source, call.requests)?;
            let start = |(wanted, field): (&&'a Wanted<'a>, _)| {
                Answers::new(wanted, field).map_err(|error| wanted.blame(error))
            };
            let each = lookup.features.iter().zip(&lookup.fields);
            answers.push(each.map(start).collect::<Result<_>>()?);
            lookups.push(lookup);
        }
        Ok(Self {
            requests: call.requests,
            source,
            lookups,
            answers,
        })
    }

    pub fn answer(mut self) -> Result<Vec<Answers<'a>>> {
        let tasks = self.asked_by_symbol().into_iter().enumerate().collect();
        let work = self.requests.len() * self.lookups.len() * REQUEST_WORK;
        let made = machine::map(tasks, work, |(symbol, asked)| {
            let lookups: Vec<usize> = asked.iter().map(|(lookup, _)| *lookup).collect();
            Ok(lookups.into_iter().zip(self.pass(symbol, &asked)?))
        })?;
        for (lookup, made) in made.into_iter().flatten() {
            let answers = self.answers[lookup].iter_mut();
            match made {
                Made::Shares(shares) => answers.zip(shares).for_each(|(it, share)| it.add(share)),
                Made::Nothing(progress) => answers.for_each(|it| it.note(progress)),
            }
        }
        Ok(self.answers.into_iter().flatten().collect())
    }

    /// For each symbol of the source, the lookups that take it.
    fn asked_by_symbol(&self) -> Vec<Vec<Asked>> {
        let mut by_symbol = vec![Vec::<Asked>::new(); self.source.len()];
        for (number, lookup) in self.lookups.iter().enumerate() {
            let rows = self
                .requests
                .rows_by(self.source.len(), |it| lookup.symbols[it]);
            for (asked, rows) in by_symbol.iter_mut().zip(rows) {
                asked.extend((!rows.is_empty()).then_some((number, rows)));
            }
        }
        by_symbol
    }

    /// Answers all that is asked of one symbol.
    fn pass(&self, symbol: usize, asked: &[Asked]) -> Result<Vec<Made>> {
        let nothing = |progress| Ok(asked.iter().map(|_| Made::Nothing(progress)).collect());
        if !self.source.is_known(symbol) {
            return nothing(Progress::NotYetKnown);
        }
        let questions = self.questions(symbol, asked)?;
        let mut fields = Vec::new();
        let start =
            |(number, rows): &Asked| Running::new(&self.lookups[*number], &mut fields, rows.len());
        let mut running: Vec<Running> = asked.iter().map(start).collect::<Result<_>>()?;
        let reached = questions.iter().map(|Question { ask, lookup, .. }| {
            let earliest = running[*lookup].lookup.reach.earliest(ask.time);
            Some(Span::of_times(earliest, ask.time))
        });
        let (Some(span), Some(last)) = (Span::around(reached), questions.last()) else {
            return nothing(Progress::NoRow);
        };
        let mut sweep = (self.source).sweep(symbol, fields.into(), span, last.ask.as_of)?;
        let are_equal =
            |it: &Question, next: &Question| (it.ask, it.lookup) == (next.ask, next.lookup);
        for (done, equal) in questions.chunk_by(are_equal).enumerate() {
            if (done + 1) % REQUESTS_PER_CHECK == 0 {
                interrupt::check()?;
            }
            let Question { ask, lookup, .. } = equal[0];
            sweep.look_back(self.source.reader(), ask, running[lookup].lookup.reach)?;
            forget_changed_rows(&mut sweep, &mut running);
            running[lookup].answer(&mut sweep, equal)?;
        }
        Ok(running.into_iter().map(Running::finish).collect())
    }

    /// The questions about one symbol in their order, without those whose keys it lacks.
    fn questions(&self, symbol: usize, asked: &[Asked]) -> Result<Vec<Question>> {
        let is_table = self.source.library().is_table;
        let mut questions = Vec::new();
        for (position, (number, rows)) in asked.iter().enumerate() {
            let Lookup { features, keys, .. } = &self.lookups[*number];
            let slots = self.source.slots(symbol, keys, rows);
            let slots = slots.map_err(|error| features[0].blame(error))?;
            let question = |(row, slot): (&usize, Option<u64>)| {
                let ask = Ask {
                    as_of: self.requests.as_ofs[*row],
                    slot: slot?,
                    // All rows of a table are stored at this time.
                    time: if is_table {
                        0
                    } else {
                        self.requests.times[*row]
                    },
                };
                Some(Question {
                    ask,
                    lookup: position,
                    request: *row as u32,
                })
            };
            questions.extend(rows.iter().zip(slots).filter_map(question));
        }
        questions.sort_unstable();
        Ok(questions)
    }
}

impl<'a> Lookup<'a> {
    /// Checks the features against their source.
    fn new(
        features: Vec<&'a Wanted<'a>>,
        source: &mut Source,
        requests: &Requests,
    ) -> Result<Self> {
        let first = features[0];
        let is_table = source.library().is_table;
        let keys = key_columns(source.library(), first, requests);
        let keys = keys.map_err(|error| first.blame(error))?;
        let names = requests.symbols.iter().map(|name| match is_table {
            true => TABLE_SYMBOL.into(),
            false => first.symbol_for(name),
        });
        let symbols = source.add(&Vec::from_iter(names))?;

        let columns = Vec::from_iter(features.iter().map(|it| it.feature.column.as_str()));
        let mut fields = Vec::new();
        for (wanted, field) in features.iter().zip(source.fields(&symbols, &columns)) {
            let checked = match is_table {
                true => wanted.rule.check_needs_no_times("a table").and(field),
                false => field,
            };
            fields.push(checked.map_err(|error| wanted.blame(error))?);
        }
        Ok(Self {
            reach: reach_of(&features),
            features,
            fields,
            symbols,
            keys,
        })
    }
}

/// The features of one lookup, during the pass over one symbol.
struct Running<'a> {
    lookup: &'a Lookup<'a>,
    evaluators: Vec<Evaluator<'a>>,
    answered: Vec<Answered>,
}

impl<'a> Running<'a> {
    /// Adds its columns to those that the pass decodes.
    fn new(lookup: &'a Lookup<'a>, decoded: &mut Vec<Field>, room: usize) -> Result<Self> {
        let evaluator = |(wanted, field): (&&'a Wanted, &Field)| {
            let column = decoded
                .iter()
                .position(|it| it == field)
                .unwrap_or_else(|| {
                    decoded.push(field.clone());
                    decoded.len() - 1
                });
            Evaluator::new(&wanted.rule, column, field, room)
        };
        let each = lookup.features.iter().zip(&lookup.fields);
        Ok(Self {
            evaluators: each.map(evaluator).collect::<Result<_>>()?,
            answered: Vec::with_capacity(room),
            lookup,
        })
    }

    /// Answers some equal questions from the rows that a sweep has just found.
    fn answer(&mut self, sweep: &mut Sweep, equal: &[Question]) -> Result<()> {
        let ask = equal[0].ask;
        let tail = sweep.tail(ask);
        for (evaluator, wanted) in self.evaluators.iter_mut().zip(&self.lookup.features) {
            let done = evaluator.answer(&tail, ask.slot, ask.time);
            done.map_err(|error| wanted.blame(error))?;
        }
        if self.evaluators.iter().any(|it| it.tallier.keeps_any()) {
            sweep.note_changes();
        }
        let answer = self.answered.last().map_or(0, |last| last.answer + 1);
        let answered = |it: &Question| Answered {
            request: it.request,
            answer,
        };
        self.answered.extend(equal.iter().map(answered));
        Ok(())
    }

    fn finish(self) -> Made {
        if self.answered.is_empty() {
            return Made::Nothing(Progress::NoRow);
        }
        let answered: Arc<[Answered]> = self.answered.into();
        let share = |evaluator| Share::new(evaluator, answered.clone());
        Made::Shares(self.evaluators.into_iter().map(share).collect())
    }
}

fn forget_changed_rows(sweep: &mut Sweep, running: &mut [Running]) {
    for (slot, time) in sweep.take_changes() {
        for evaluator in running.iter_mut().flat_map(|it| &mut it.evaluators) {
            evaluator.tallier.forget(slot, time);
        }
    }
}
