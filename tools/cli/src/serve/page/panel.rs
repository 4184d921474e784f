//! The view of a panel: one variable, for some symbols, at one label of each further axis.

use arrow_schema::DataType;
use vintagedb::internals::{panel_as_ofs, scan_panel};
use vintagedb::{
    Attributes, Axes, Axis, Dataset, Panel, PanelReadOptions, Result, Snapshot, Value, Variable,
};
use vintagedb_plot::Picture;

use super::Commit;
use super::address::Address;
use super::history::Steps;
use super::sheet::{Heading, Line, Paging, Sheet, exact, shown};
use super::view::{Filter, Subject, View, listed, unit_of};
use crate::serve::body::Rows;

/// How many of its first symbols are shown until some are chosen.
const FIRST_SYMBOLS: usize = 3;

pub struct PanelSubject<'a> {
    snapshot: &'a Snapshot,
    address: &'a Address,
    panel: Panel,
    /// The panel as it was known, without its cells.
    outline: Dataset,
    /// Those that are chosen, whether or not they were known.
    symbols: Vec<String>,
    all_symbols: Vec<String>,
    /// `None` where the one that is chosen was not known.
    variable: Option<Variable>,
    further: Vec<Further>,
    /// The variable's attributes lie over the panel's.
    metadata: Attributes,
}

/// The cells that are chosen, where all that chooses them was known.
struct Cells<'a> {
    variable: &'a Variable,
    /// One for each column: a symbol, or the variable where that has no symbols.
    names: Vec<String>,
    options: PanelReadOptions,
}

pub fn labels(axis: &Axis) -> Result<Vec<String>> {
    Ok(exact(&axis.labels)?.into_iter().flatten().collect())
}

impl<'a> PanelSubject<'a> {
    pub fn new(snapshot: &'a Snapshot, name: &str, address: &'a Address) -> Result<Self> {
        let panel = snapshot.panel(name);
        let outline = panel.info(&address.panel_options()?)?.outline;
        let all_symbols = labels(&outline.symbol)?;
        let mut symbols = address.symbols.clone();
        if symbols.is_empty() {
            symbols.extend(all_symbols.iter().take(FIRST_SYMBOLS).cloned());
        }
        let variable = chosen_variable(&outline, address.column.as_ref());
        let mut further = Vec::new();
        let mut metadata = outline.attributes.clone();
        if let Some(variable) = &variable {
            let axes = outline.further.iter();
            for axis in axes.filter(|axis| variable.further.contains(&axis.name)) {
                further.push(Further::new(axis, address)?);
            }
            metadata.extend(variable.attributes.clone());
        }
        Ok(Self {
            variable,
            further,
            metadata,
            snapshot,
            address,
            panel,
            outline,
            symbols,
            all_symbols,
        })
    }

    /// Notes what is chosen and was not known. That leaves no cells, unless it is only some symbols.
    fn cells(&self, notes: &mut Vec<String>) -> Result<Option<Cells<'_>>> {
        if self.outline.variables.is_empty() {
            return Ok(None);
        }
        let when = self
            .address
            .as_of
            .as_ref()
            .map(|as_of| format!(" as of {as_of}"));
        let mut note_unknown = |axis: &str, name: &str| {
            notes.push(format!(
                "The panel has no {axis} {name:?}{}.",
                when.as_deref().unwrap_or_default()
            ));
        };
        let Some(variable) = &self.variable else {
            note_unknown(
                "variable",
                self.address.column.as_deref().unwrap_or_default(),
            );
            return Ok(None);
        };
        let mut options = self.address.panel_options()?.variables([&variable.name]);
        for axis in &self.further {
            if !axis.labels.contains(&axis.chosen) {
                note_unknown(&axis.name, &axis.chosen);
                return Ok(None);
            }
            options = options.select_labels(&axis.name, [axis.chosen.clone()]);
        }
        if !variable.axes.has_symbol() {
            // A long frame repeats such a variable for each symbol, so any one will do.
            let any = self.all_symbols.iter().take(1).cloned();
            options.symbols = Some(any.map(Value::from).collect());
            return Ok(Some(Cells {
                variable,
                names: vec![variable.name.clone()],
                options,
            }));
        }
        let (names, unknown): (Vec<_>, Vec<_>) = self
            .symbols
            .iter()
            .cloned()
            .partition(|it| self.all_symbols.contains(it));
        unknown
            .iter()
            .for_each(|name| note_unknown(&self.outline.symbol.name, name));
        options.symbols = Some(names.iter().cloned().map(Value::from).collect());
        Ok((!names.is_empty()).then_some(Cells {
            variable,
            names,
            options,
        }))
    }

    fn known_cells(&self) -> Result<Cells<'_>> {
        self.cells(&mut Vec::new())?
            .ok_or_else(|| not_found!("{}", self.address.why_empty()))
    }

    /// A line for each time, the latest first. A variable without times has one line.
    fn sheet(
        &self,
        Cells {
            variable,
            names,
            options,
        }: &Cells,
    ) -> Result<Sheet> {
        let scan = scan_panel(&self.panel, options)?;
        let width = names.len();
        let most = if variable.axes.has_time() {
            usize::MAX
        } else {
            width
        };
        let paging = Paging::new(
            scan.count_up_to(most)? / width,
            self.address.page,
            Paging::size_for(width),
        );
        let long = scan.rows_before_end(paging.rows.end * width, paging.rows.len() * width)?;
        let values = exact(&long[&variable.name])?;
        let times = shown(long.column(0))?;
        let line = |(times, values): (&[Option<String>], &[Option<String>])| {
            let time = if variable.axes.has_time() {
                times[0].clone()
            } else {
                Some("all".into())
            };
            Line {
                cells: [&[time], values].concat(),
                ..Line::default()
            }
        };
        let mut headings = vec![Heading::new(&self.outline.time.name, &DataType::Utf8)];
        headings.extend(
            names
                .iter()
                .map(|name| Heading::new(name, variable.values.data_type())),
        );
        Ok(Sheet {
            headings,
            lines: times
                .chunks(width)
                .zip(values.chunks(width))
                .rev()
                .map(line)
                .collect(),
            paging,
        })
    }
}

/// The variable that is wanted, or else the one that is most likely to be.
fn chosen_variable(outline: &Dataset, wanted: Option<&String>) -> Option<Variable> {
    let mut all = outline.variables.iter();
    let rank = |it: &&Variable| (it.is_coordinate, !it.axes.has_time(), !it.axes.has_symbol());
    match wanted {
        Some(name) => all.find(|variable| variable.name == *name).cloned(),
        None => all.min_by_key(rank).cloned(),
    }
}

/// One of the variable's further axes.
struct Further {
    name: String,
    labels: Vec<String>,
    chosen: String,
}

impl Further {
    fn new(axis: &Axis, address: &Address) -> Result<Self> {
        let labels = labels(axis)?;
        let first = labels.first().map(String::as_str);
        let chosen = address.chosen_for(&axis.name).or(first);
        Ok(Self {
            name: axis.name.clone(),
            chosen: chosen.unwrap_or_default().into(),
            labels,
        })
    }
}

impl Subject for PanelSubject<'_> {
    fn view(&self, commit: Commit) -> Result<View> {
        let as_ofs = panel_as_ofs(self.snapshot, self.panel.name())?;
        let steps = Steps::of_changes(as_ofs, self.address.panel_options()?.as_of);
        let mut notes = Vec::new();
        let cells = self.cells(&mut notes)?;
        let sheet = cells
            .map(|cells| self.sheet(&cells))
            .transpose()?
            .unwrap_or_default();
        if sheet.lines.is_empty() && notes.is_empty() {
            notes.push(self.address.why_empty());
        }
        let filter =
            |axis: &Further| Filter::new(&axis.name, axis.labels.clone(), Some(&axis.chosen));
        let variable = self.variable.as_ref();
        let column = variable.map(|it| &it.name).or(self.address.column.as_ref());
        Ok(View {
            commit,
            symbols: self.symbols.clone(),
            history: steps.history(self.address),
            columns: self
                .outline
                .variables
                .iter()
                .map(|it| it.name.clone())
                .collect(),
            column: column.cloned(),
            plots: match variable.map(|variable| variable.axes) {
                Some(Axes::Both) => vec!["values", "coverage"],
                _ => vec!["values"],
            },
            filters: self.further.iter().map(filter).collect(),
            unit: unit_of(&self.metadata, column),
            metadata: listed(&self.metadata),
            sheet,
            notes,
        })
    }

    fn picture(&self) -> Result<Picture> {
        let Cells {
            variable,
            names,
            mut options,
        } = self.known_cells()?;
        if self.address.plot.as_deref() == Some("coverage") && variable.axes == Axes::Both {
            options.symbols = None;
            return vintagedb_plot::coverage(&self.panel, &options);
        }
        if !variable.axes.has_time() || !variable.values.data_type().is_numeric() {
            return Err(invalid!("only numbers over time are plotted"));
        }
        let mut picture =
            vintagedb_plot::panel_lines(&self.panel, &variable.name, &names, &options)?;
        picture.set_unit(&unit_of(&self.metadata, Some(&variable.name)).unwrap_or_default());
        Ok(picture)
    }

    /// An axis that the variable does not lie on is left out.
    fn rows(&self) -> Result<Rows> {
        let Cells {
            variable,
            names,
            options,
        } = self.known_cells()?;
        let scan = scan_panel(&self.panel, &options)?;
        let rows = match variable.axes {
            Axes::Both => return Ok(Rows::Scan(scan)),
            Axes::Time => scan.count_up_to(usize::MAX)?,
            _ => names.len(),
        };
        let mut long = scan.rows_before_end(rows, rows)?;
        if !variable.axes.has_symbol() {
            long.remove_column(1);
        }
        if !variable.axes.has_time() {
            long.remove_column(0);
        }
        Ok(Rows::Whole(long))
    }
}
