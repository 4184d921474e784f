//! The columns of all the files of a table, matched by name.

use std::collections::HashMap;
use std::sync::Arc;

use vintagedb::Result;

use super::joint::JointColumn;
use crate::sheet::{Column, MOST_COLUMNS, folded};
use crate::warnings::quoted_names;
use crate::{Reading, Sheet};

#[derive(Default)]
pub(super) struct Outline {
    columns: Vec<JointColumn>,
    by_name: HashMap<String, usize>,
    by_folded_name: HashMap<String, usize>,
}

impl Outline {
    fn add(&mut self, column: &Column) -> usize {
        let place = self.columns.len();
        self.by_name.insert(column.name.clone(), place);
        self.by_folded_name
            .entry(folded(&column.name))
            .or_insert(place);
        self.columns.push(JointColumn::like(column));
        place
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// The place of each of a sheet's columns. Those that are new are added.
    fn places(&mut self, sheet: &Sheet) -> Result<Vec<usize>> {
        let exact_place = |column: &Column| self.by_name.get(&column.name).copied();
        let exact_places: Vec<Option<usize>> = sheet.columns.iter().map(exact_place).collect();
        let mut places = Vec::new();
        for (column, exact) in sheet.columns.iter().zip(&exact_places) {
            if let Some(place) = exact {
                places.push(*place);
                continue;
            }
            let is_free = |place| !exact_places.contains(&Some(place)) && !places.contains(&place);
            let place = match self.by_folded_name.get(&folded(&column.name)) {
                Some(&alike) if is_free(alike) => alike,
                _ => self.add(column),
            };
            places.push(place);
        }
        if self.columns.len() > MOST_COLUMNS {
            return Err(sheet.complain(format!(
                "the files have more than {MOST_COLUMNS} columns; import them in parts"
            )));
        }
        Ok(places)
    }

    pub fn observe(&mut self, sheet: &Sheet, reading: &Reading) -> Result<()> {
        for (at, place) in self.places(sheet)?.into_iter().enumerate() {
            let joint = &mut self.columns[place];
            joint
                .take_in(&sheet.columns[at])
                .map_err(|error| sheet.blame(None, error))?;
            Arc::make_mut(&mut joint.evidence).observe(sheet, at, reading);
        }
        Ok(())
    }

    /// `--date-format` is for text. Tells of the columns of times that have a type, and so are
    /// beyond it.
    pub fn check_date_format(&self, reading: &Reading) -> Result<()> {
        let Some(format) = reading.stated_format() else {
            return Ok(());
        };
        let mut beyond = Vec::new();
        for joint in self.columns.iter().filter(|joint| joint.has_typed_times) {
            if joint.is_untyped {
                format.check_beside_typed_times()?;
            } else {
                beyond.push(&joint.name);
            }
        }
        if !beyond.is_empty() {
            let warning = format!(
                "--date-format is not applied to {}, as the times there have a type, \
                 and are not text",
                quoted_names(&beyond)
            );
            reading.warnings.say(warning);
        }
        Ok(())
    }

    /// Whether any column is text in one file and typed in another.
    pub fn mixes_text_and_types(&self) -> bool {
        self.columns
            .iter()
            .any(|joint| joint.is_untyped && joint.is_typed)
    }

    /// Takes the evidence from another look at the same columns.
    pub fn take_evidence(&mut self, other: Self) {
        for (joint, other) in self.columns.iter_mut().zip(other.columns) {
            joint.evidence = other.evidence;
        }
    }

    /// Lets the first column that proves a decimal mark speak for those that do not.
    pub fn share_decimal_mark(&mut self) {
        let mut untyped = self.columns.iter().filter(|joint| joint.is_untyped);
        let proven = untyped.find_map(|joint| joint.evidence.numbers.marks.proven);
        for joint in &mut self.columns {
            Arc::make_mut(&mut joint.evidence)
                .numbers
                .marks
                .proven_elsewhere = proven;
        }
    }

    /// The sheet with every column, in its joint type. One that its file lacks is null.
    pub fn conform(&mut self, sheet: Sheet) -> Result<Sheet> {
        let places = self.places(&sheet)?;
        let mut own_columns = vec![None; self.columns.len()];
        for (place, column) in places.into_iter().zip(&sheet.columns) {
            own_columns[place] = Some(column);
        }
        let mut columns = Vec::new();
        for (joint, own) in self.columns.iter().zip(own_columns) {
            let column = joint.conform(own, sheet.rows());
            columns.push(column.map_err(|error| sheet.blame(None, error))?);
        }
        Ok(Sheet::of_origins(columns, sheet.origins))
    }
}
