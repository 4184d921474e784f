//! One random operation, made on a panel and worked out on the model.

use fastrand::Rng;
use vintagedb::{Axes, PanelOptions, PanelWriter, Result, Time};

use super::model::{Dense, FURTHER, Fills, VARIABLES, Variable, further_of};
use super::windows::{any_of, array, dataset, part_of, some, spelled, with_cells};

pub struct Outcome {
    pub done: Result<Option<u64>>,
    /// The panel after it, or `None` where it has to be refused.
    pub expected: Option<Dense>,
}

pub struct Operation<'a> {
    pub panel: PanelWriter<'a>,
    pub random: &'a mut Rng,
    pub held: &'a Dense,
    pub options: PanelOptions,
}

impl Operation<'_> {
    fn last_time(&self) -> i64 {
        self.held.times.last().copied().unwrap_or(20)
    }

    fn held_ids(&self) -> Vec<usize> {
        self.held
            .variables
            .iter()
            .map(|variable| variable.id)
            .collect()
    }

    /// The held variables, and some others of those that such a panel can have.
    fn more_ids(&mut self, is_cube: bool, in_eight: u8) -> Vec<usize> {
        let fits = |id: &usize| !self.held.has(*id) && (is_cube || further_of(*id).is_empty());
        let others: Vec<usize> = (0..VARIABLES.len()).filter(fits).collect();
        [self.held_ids(), some(self.random, others, in_eight)].concat()
    }

    /// Gives the call fill values for some of these variables.
    fn fills(&mut self, ids: &[usize]) -> Fills {
        let mut fills = Fills::new();
        for id in some(self.random, ids.iter().copied(), 6) {
            let fill = self.random.u8(90..99).to_string();
            self.options = self.options.clone().fill_value(VARIABLES[id].0, &fill);
            fills.insert(id, fill);
        }
        fills
    }

    fn later_times(&mut self, in_eight: u8) -> Vec<i64> {
        let last = self.last_time();
        some(self.random, last + 1..last + 9, in_eight)
    }

    /// Later times with any other labels.
    fn any_labels(&mut self, is_cube: bool, in_eight: u8) -> Dense {
        let further = FURTHER.iter().filter(|_| is_cube);
        Dense {
            further: further.map(|_| any_of(self.random, 0..4)).collect(),
            times: self.later_times(in_eight),
            symbols: any_of(self.random, 5..14),
            variables: Vec::new(),
        }
    }

    /// Writes cells at these labels with `call`.
    fn join(
        mut self,
        labels: Dense,
        ids: &[usize],
        sorts: bool,
        call: impl Fn(&mut PanelWriter, &vintagedb::Dataset, &PanelOptions) -> Result<Option<u64>>,
    ) -> Outcome {
        let fills = self.fills(ids);
        let window = with_cells(self.random, labels, ids);
        Outcome {
            done: call(
                &mut self.panel,
                &dataset(&window, self.random.bool()),
                &self.options,
            ),
            expected: self.held.merged(&window, sorts, &fills),
        }
    }

    /// `held` is to be empty.
    pub fn replace(mut self) -> Outcome {
        let is_cube = self.random.bool();
        let ids = self.more_ids(is_cube, 5);
        let labels = self.any_labels(is_cube, 6);
        match self.random.bool() {
            true => self.join(labels, &ids, true, |panel, window, options| {
                panel.create(window, options)
            }),
            false => self.join(labels, &ids, false, |panel, window, options| {
                panel.write(window, options)
            }),
        }
    }

    /// One in five departs from the panel in a way that append refuses.
    pub fn append(mut self) -> Outcome {
        let held = self.held;
        let last = self.last_time();
        let mut ids = self.held_ids();
        let mut labels = Dense {
            times: self.later_times(2),
            ..held.clone()
        };
        let mut is_sound = true;
        match self.random.u8(0..20) {
            0 => {
                labels.times = vec![last - self.random.i64(0..2), last + 1];
                is_sound = held.times.is_empty();
            }
            1 => labels.symbols = any_of(self.random, 5..14),
            2 if !ids.is_empty() => is_sound = !VARIABLES[ids.remove(0)].1.has_time(),
            3 if !held.further.is_empty() => labels.further[1] = any_of(self.random, 0..4),
            _ => {}
        }
        is_sound &= labels.symbols == held.symbols && labels.further == held.further;
        let outcome = self.join(labels, &ids, false, |panel, window, options| {
            panel.append(window, options)
        });
        Outcome {
            expected: outcome.expected.filter(|_| is_sound),
            ..outcome
        }
    }

    /// Appends cells that the panel holds, now and then with one of them changed.
    pub fn append_again(mut self) -> Outcome {
        let mut window = part_of(self.random, self.held).trimmed();
        if window.times.is_empty() {
            return self.append();
        }
        let mut cells = window
            .variables
            .iter_mut()
            .flat_map(|variable| variable.cells.values_mut());
        let changed = cells
            .nth(self.random.usize(0..4))
            .filter(|_| self.random.bool());
        let expected = changed.is_none().then(|| self.held.clone());
        if let Some(cell) = changed {
            *cell = "100".into();
        }
        let done = self
            .panel
            .append(&dataset(&window, self.random.bool()), &self.options);
        Outcome { done, expected }
    }

    pub fn widen_and_append(mut self) -> Outcome {
        let is_cube = !self.held.further.is_empty() || self.random.u8(0..8) == 0;
        let ids = self.more_ids(is_cube, 2);
        let labels = self.any_labels(is_cube, 2);
        self.join(labels, &ids, true, |panel, window, options| {
            panel.widen_and_append(window, options)
        })
    }

    pub fn insert(self) -> Outcome {
        let last = self.last_time();
        let free = (last - 25..last + 2).filter(|time| !self.held.times.contains(time));
        let labels = Dense {
            times: some(self.random, free, 1),
            ..self.held.clone()
        };
        let ids = self.held_ids();
        self.join(labels, &ids, false, |panel, window, options| {
            panel.insert(window, options)
        })
    }

    pub fn revise(self) -> Outcome {
        let labels = part_of(self.random, self.held);
        let ids = self.held_ids();
        let ids = some(self.random, ids, 5);
        self.join(labels, &ids, false, |panel, window, options| {
            panel.revise(window, options)
        })
    }

    /// Any axis but time, and for the symbols now and then in a new order.
    pub fn extend(mut self) -> Outcome {
        let fills = self.fills(&self.held_ids());
        let mut new = Dense {
            further: vec![Vec::new(); self.held.further.len()],
            ..Dense::default()
        };
        let axis = self.random.usize(0..2 + new.further.len());
        if let Some(labels) = new.further.get_mut(axis) {
            *labels = any_of(self.random, 0..5);
            let done = self
                .panel
                .extend_axis(FURTHER[axis], &spelled(labels), &self.options);
            return Outcome {
                done,
                expected: self.held.merged(&new, false, &fills),
            };
        }
        new.symbols = any_of(self.random, 5..14);
        let expected = self.held.merged(&new, false, &fills);
        if self.random.bool() {
            let done = self
                .panel
                .extend_symbol_axis(&spelled(&new.symbols), &self.options);
            return Outcome { done, expected };
        }
        let mut symbols = self.held.symbols.clone();
        symbols.extend(
            new.symbols
                .iter()
                .filter(|symbol| !self.held.symbols.contains(symbol)),
        );
        self.random.shuffle(&mut symbols);
        Outcome {
            done: self
                .panel
                .widen_symbol_axis(&spelled(&symbols), &self.options),
            expected: expected.map(|wider| Dense { symbols, ..wider }),
        }
    }

    pub fn widen_data_vars(mut self) -> Outcome {
        let is_cube = !self.held.further.is_empty();
        let mut ids = self.more_ids(is_cube, 2);
        // In a cube these would get all further axes.
        ids.retain(|id| !(is_cube && VARIABLES[*id].1 == Axes::Both && further_of(*id).is_empty()));
        let mut fills = self.fills(&ids);
        fills.retain(|id, _| !self.held.has(*id));
        let variable = |id: &usize| {
            let further = further_of(*id).iter().map(|axis| FURTHER[*axis]);
            vintagedb::Variable::new(
                VARIABLES[*id].0,
                VARIABLES[*id].1,
                array(*id, std::iter::empty()),
            )
            .on(further)
        };
        let variables = ids.iter().map(|id| Variable {
            id: *id,
            ..Variable::default()
        });
        let empty = Dense {
            variables: variables.collect(),
            ..Dense::default()
        };
        Outcome {
            done: self
                .panel
                .widen_data_vars(&Vec::from_iter(ids.iter().map(variable)), &self.options),
            expected: self.held.merged(&empty, false, &fills),
        }
    }

    pub fn shorten(mut self) -> Outcome {
        let mut after = self.held.clone();
        let across = FURTHER
            .into_iter()
            .zip(&mut after.further)
            .chain([("symbol", &mut after.symbols)]);
        let done = match across
            .filter(|(_, labels)| !labels.is_empty())
            .nth(self.random.usize(0..5))
        {
            Some((axis, labels)) => {
                labels.truncate(self.random.usize(1..=labels.len()));
                self.panel
                    .shorten_axis(&labels[labels.len() - 1].into(), Some(axis), &self.options)
            }
            None => {
                let last = self.last_time() - self.random.i64(-1..6);
                after.times.retain(|time| *time <= last);
                self.panel
                    .shorten_axis(&Time::from_nanos(last).into(), None, &self.options)
            }
        };
        Outcome {
            done,
            expected: Some(after.trimmed()),
        }
    }
}
