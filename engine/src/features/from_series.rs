//! The features of one library or table: one pass over each symbol, in the order of the as_ofs.

use std::sync::Arc;

use vintagedb_format::{Column, Field};

use super::Call;
use super::answers::{Answered, Answers, Progress, Share};
use super::evaluator::Evaluator;
use super::lookup::{Fixed, Wanted, grouped, reach_of, unfixed};
use super::tail::Tail;
use crate::schema::{LibraryEntry, Span};
use crate::series::{Ask, Query, Reach, Requests, SYMBOL, Source, Sweep, TABLE_SYMBOL};
use crate::{Result, interrupt, machine};

/// A request is about as much work as handling this many values.
const REQUEST_WORK: usize = 64;
/// A long pass looks for an interruption after this many requests.
const REQUESTS_PER_CHECK: usize = 1 << 14;

pub(super) struct SeriesFeatures<'a> {
    requests: &'a Requests<'a>,
    source: Source<'a>,
    /// The columns that any feature takes.
    fields: Arc<[Field]>,
    lookups: Vec<Lookup<'a>>,
    /// For each lookup, those of its features.
    answers: Vec<Vec<Answers<'a>>>,
}

/// Features that take the same series for each request.
struct Lookup<'a> {
    features: Vec<&'a Wanted<'a>>,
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
        for same in grouped(features, Wanted::has_series_of) {
            let first = same[0];
            let lookup = Lookup::new(same, &mut source, call.requests);
            lookups.push(lookup.map_err(|error| first.blame(error))?);
        }
        let mut fields = Vec::new();
        let mut answers = Vec::new();
        for Lookup { features, .. } in &lookups {
            let start = |wanted: &&'a Wanted<'a>| {
                start_answers(wanted, &source, &mut fields).map_err(|error| wanted.blame(error))
            };
            answers.push(features.iter().map(start).collect::<Result<_>>()?);
        }
        Ok(Self {
            requests: call.requests,
            source,
            fields: fields.into(),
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
        let start =
            |(number, rows): &Asked| Running::new(&self.lookups[*number], &self.fields, rows.len());
        let mut running: Vec<Running> = asked.iter().map(start).collect::<Result<_>>()?;
        let reached = questions.iter().map(|Question { ask, lookup, .. }| {
            let earliest = running[*lookup].lookup.reach.earliest(ask.time);
            Some(Span::of_times(earliest, ask.time))
        });
        let (Some(span), Some(last)) = (Span::around(reached), questions.last()) else {
            return nothing(Progress::NoKeys);
        };
        let mut sweep = (self.source).sweep(symbol, self.fields.clone(), span, last.ask.as_of)?;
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

/// Checks a feature against its source, and adds its column to those that are decoded.
fn start_answers<'a>(
    wanted: &'a Wanted<'a>,
    source: &Source,
    fields: &mut Vec<Field>,
) -> Result<Answers<'a>> {
    if source.library().is_table {
        wanted.rule.check_needs_no_times("a table")?;
    }
    if let Some(field) = fields.iter().find(|it| it.name == wanted.feature.column) {
        return Answers::new(wanted, field);
    }
    fields.push(source.field(&wanted.feature.column)?);
    Answers::new(wanted, &fields[fields.len() - 1])
}

impl<'a> Lookup<'a> {
    fn new(
        features: Vec<&'a Wanted<'a>>,
        source: &mut Source,
        requests: &Requests,
    ) -> Result<Self> {
        let wanted = features[0];
        let library = source.library().clone();
        wanted.check_where("key", &library.keys)?;
        let names = requests.symbols.iter().map(|name| wanted.symbol_for(name));
        let symbol_key = library
            .is_table
            .then(|| symbol_key(&library, wanted, requests));
        let symbol_key = symbol_key.transpose()?;
        let mut keys = Vec::new();
        for key in &library.keys {
            let column = match wanted.fixing(key, requests) {
                _ if symbol_key == Some(key) => Column {
                    words: requests.symbol_numbers.clone().into(),
                    ..Column::of_texts(names.clone())
                },
                Some(Fixed::Written(value)) => Column {
                    words: vec![0; requests.len()].into(),
                    ..Column::of_texts([value])
                },
                _ => requests.column(key)?.ok_or_else(|| unfixed("key", key))?,
            };
            keys.push((key.clone(), column));
        }
        let symbols = names.map(|name| match library.is_table {
            true => TABLE_SYMBOL.into(),
            false => name,
        });
        Ok(Self {
            symbols: source.add(&symbols.collect::<Vec<_>>())?,
            reach: reach_of(&features),
            features,
            keys,
        })
    }
}

/// The key of a table that holds the symbol: its only one, the one of that name, or the one that
/// nothing else fixes.
fn symbol_key<'l>(
    table: &'l LibraryEntry,
    wanted: &Wanted,
    requests: &Requests,
) -> Result<&'l String> {
    let keys = table.keys.iter();
    let fixing = |key: &String| wanted.fixing(key, requests);
    let mut free = keys.filter(|key| !matches!(fixing(key), Some(Fixed::Written(_))));
    let named = free.clone().find(|key| *key == SYMBOL);
    let open = free.clone().find(|key| fixing(key).is_none());
    let only = free.next().filter(|_| free.next().is_none());
    named.or(open).or(only).ok_or_else(|| {
        invalid!(
            "table {:?} has no key left for the symbol; write it with a key that holds the symbols, \
             and do not fix that key",
            table.name
        )
    })
}

/// The features of one lookup, during the pass over one symbol.
struct Running<'a> {
    lookup: &'a Lookup<'a>,
    evaluators: Vec<Evaluator<'a>>,
    answered: Vec<Answered>,
    keeps_tallies: bool,
}

impl<'a> Running<'a> {
    fn new(lookup: &'a Lookup<'a>, fields: &[Field], room: usize) -> Result<Self> {
        let evaluator = |wanted: &&'a Wanted| {
            let column = fields
                .iter()
                .position(|it| it.name == wanted.feature.column);
            let column = column.unwrap_or_default();
            Evaluator::new(&wanted.rule, column, &fields[column], room)
        };
        Ok(Self {
            evaluators: lookup
                .features
                .iter()
                .map(evaluator)
                .collect::<Result<_>>()?,
            answered: Vec::with_capacity(room),
            keeps_tallies: false,
            lookup,
        })
    }

    /// Answers some equal questions from the rows that a sweep has just found.
    fn answer(&mut self, sweep: &mut Sweep, equal: &[Question]) -> Result<()> {
        let Ask { slot, time, .. } = equal[0].ask;
        let tail = Tail::new(sweep.found(slot));
        for (evaluator, wanted) in self.evaluators.iter_mut().zip(&self.lookup.features) {
            let done = evaluator.answer(&tail, slot, time);
            done.map_err(|error| wanted.blame(error))?;
            self.keeps_tallies |= evaluator.tallier.keeps_any();
        }
        drop(tail);
        if self.keeps_tallies {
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
            return Made::Nothing(Progress::NoKeys);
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
