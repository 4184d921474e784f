//! The files of one command as one table. They are read twice: once to see what each column holds
//! from its first row to its last, and once for the rows. So no file has to fit in memory.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::DataType;
use vintagedb::Result;

use crate::evidence::Evidence;
use crate::files::{Source, expand};
use crate::sheet::{Column, MOST_COLUMNS, folded};
use crate::{Reading, Sheet, formats, quoted_names};

/// Files that make no more than this many pieces' bytes are kept, and read only once.
const KEPT_PIECES: usize = 8;

/// A column of all the files.
struct Joint {
    name: String,
    ty: DataType,
    is_untyped: bool,
    has_values: bool,
    /// Whether a file gives it a type other than text.
    is_typed: bool,
    /// Whether that is a type of dates or timestamps.
    has_typed_times: bool,
    evidence: Arc<Evidence>,
}

/// Of two types of timestamps in one zone, the one that reaches further.
fn coarser_timestamp(one: &DataType, other: &DataType) -> Option<DataType> {
    match (one, other) {
        (DataType::Timestamp(unit, zone), DataType::Timestamp(other_unit, other_zone)) if zone == other_zone => {
            Some(DataType::Timestamp(*unit.min(other_unit), zone.clone()))
        }
        _ => None,
    }
}

impl Joint {
    /// One file's part of the column, in the joint type.
    fn cast(&self, part: &ArrayRef) -> Result<ArrayRef> {
        let cast = arrow_cast::cast(part, &self.ty)?;
        let is_coarsened = matches!(self.ty, DataType::Timestamp(..)) && *part.data_type() != self.ty;
        if is_coarsened && *arrow_cast::cast(&cast, part.data_type())? != **part {
            return Err(invalid!(
                "column {:?} has finer times here than the {} of another file holds; import them one by one",
                self.name,
                self.ty
            ));
        }
        Ok(cast)
    }

    fn take_in(&mut self, part: &Column) -> Result<()> {
        if part.array.logical_null_count() == part.array.len() {
            return Ok(());
        }
        let (joint, ty) = (&self.ty, part.array.data_type());
        self.is_untyped = part.is_untyped || (self.is_untyped && self.has_values);
        self.ty = match () {
            _ if !self.has_values || joint == ty => ty.clone(),
            _ if self.is_untyped || (joint.is_string() && ty.is_string()) => DataType::LargeUtf8,
            _ if joint.is_signed_integer() && ty.is_signed_integer() => DataType::Int64,
            _ if joint.is_floating() && ty.is_floating() => DataType::Float64,
            _ if let Some(coarser) = coarser_timestamp(joint, ty) => coarser,
            _ => {
                return Err(invalid!(
                    "column {:?} is {ty} here and {joint} in another file; import them one by one",
                    self.name
                ));
            }
        };
        self.has_values = true;
        self.is_typed |= !ty.is_string();
        self.has_typed_times |= matches!(ty, DataType::Timestamp(..) | DataType::Date32 | DataType::Date64);
        Ok(())
    }
}

/// The columns of all the files, matched by name.
#[derive(Default)]
struct Outline {
    columns: Vec<Joint>,
    exact: HashMap<String, usize>,
    alike: HashMap<String, usize>,
}

impl Outline {
    /// The place of each of a sheet's columns. Those that are new are added.
    fn places(&mut self, sheet: &Sheet) -> Result<Vec<usize>> {
        let own: Vec<Option<usize>> =
            sheet.columns.iter().map(|column| self.exact.get(&column.name).copied()).collect();
        let mut places = Vec::new();
        for (column, exact) in sheet.columns.iter().zip(&own) {
            let is_free = |at: &usize| !own.contains(&Some(*at)) && !places.contains(at);
            let held = exact.or_else(|| self.alike.get(&folded(&column.name)).copied().filter(is_free));
            places.push(held.unwrap_or(self.columns.len()));
            if held.is_none() {
                self.exact.insert(column.name.clone(), self.columns.len());
                self.alike.entry(folded(&column.name)).or_insert(self.columns.len());
                let (name, ty, is_untyped) = (column.name.clone(), column.array.data_type().clone(), column.is_untyped);
                self.columns.push(Joint {
                    name,
                    ty,
                    is_untyped,
                    has_values: false,
                    is_typed: false,
                    has_typed_times: false,
                    evidence: Arc::default(),
                });
            }
        }
        if self.columns.len() > MOST_COLUMNS {
            return Err(
                sheet.complain(format!("the files have more than {MOST_COLUMNS} columns; import them in parts"))
            );
        }
        Ok(places)
    }

    fn observe(&mut self, sheet: &Sheet, reading: &Reading) -> Result<()> {
        for (at, place) in self.places(sheet)?.into_iter().enumerate() {
            let joint = &mut self.columns[place];
            joint.take_in(&sheet.columns[at]).map_err(|error| sheet.blame(None, error))?;
            Arc::make_mut(&mut joint.evidence).observe(sheet, at, reading);
        }
        Ok(())
    }

    /// `--date-format` is for text. Tells of the columns of times that have a type, and so are beyond it.
    fn check_date_format(&self, reading: &Reading) -> Result<()> {
        let Some(format) = reading.stated_format() else { return Ok(()) };
        let typed: Vec<&Joint> = self.columns.iter().filter(|joint| joint.has_typed_times).collect();
        if typed.iter().any(|joint| joint.is_untyped) {
            format.check_beside_typed_times()?;
        }
        let names: Vec<&String> = typed.iter().filter(|joint| !joint.is_untyped).map(|joint| &joint.name).collect();
        if !names.is_empty() {
            let names = quoted_names(&names);
            let warning =
                format!("--date-format is not applied to {names}, as the times there have a type, and are not text");
            reading.warnings.add(&warning, &warning);
        }
        Ok(())
    }

    /// The sheet with every column, in its joint type. One that its file lacks is null.
    fn conform(&mut self, sheet: Sheet) -> Result<Sheet> {
        let places = self.places(&sheet)?;
        let mut parts = vec![None; self.columns.len()];
        places.into_iter().zip(&sheet.columns).for_each(|(place, column)| parts[place] = Some(&column.array));
        let column = |(joint, part): (&Joint, Option<&ArrayRef>)| {
            let array = match part.filter(|part| part.logical_null_count() < part.len()) {
                Some(part) => joint.cast(part).map_err(|error| sheet.blame(None, error))?,
                None => new_null_array(&joint.ty, sheet.rows()),
            };
            Ok(Column {
                name: joint.name.clone(),
                array,
                is_untyped: joint.is_untyped,
                is_absent: part.is_none(),
                evidence: joint.evidence.clone(),
            })
        };
        let columns = self.columns.iter().zip(parts).map(column).collect::<Result<_>>()?;
        Ok(Sheet { columns, origins: sheet.origins })
    }
}

fn pieces<'a>(sources: &'a mut [Source], reading: &'a Reading) -> impl Iterator<Item = Result<Sheet>> {
    sources.iter_mut().flat_map(move |source| {
        let opened =
            source.open().and_then(|file| formats::open(file, reading).map_err(|error| error.within(&source.name)));
        let (mut opened, name) = (Some(opened), &source.name);
        std::iter::from_fn(move || {
            let mut next = match opened.take()? {
                Ok(next) => next,
                Err(error) => return Some(Err(error)),
            };
            let sheet = next().transpose()?.map_err(|error| error.within(name));
            opened = sheet.is_ok().then_some(Ok(next));
            Some(sheet.map(|mut sheet| {
                sheet.origins[0].file = name.clone();
                sheet
            }))
        })
    })
}

pub struct Table {
    reading: Reading,
    sources: Vec<Source>,
    outline: Outline,
    /// All the pieces, where they are few.
    kept: Option<Vec<Sheet>>,
    rows: usize,
}

impl Table {
    /// Looks through the files, and through the folders among them.
    pub fn open(reading: &Reading, paths: &[PathBuf]) -> Result<Self> {
        reading.zone()?;
        let mut sources = expand(paths)?.into_iter().map(Source::new).collect::<Result<Vec<_>>>()?;
        let (mut outline, mut kept, mut bytes, mut rows) = (Outline::default(), Some(Vec::new()), 0, 0);
        for sheet in pieces(&mut sources, reading) {
            let sheet = sheet?;
            outline.observe(&sheet, reading)?;
            if let Some(warning) = &sheet.origins[0].warning {
                reading.warnings.add(format_args!("the file {}", sheet.file()), sheet.complain(warning));
            }
            rows += sheet.rows();
            bytes += sheet.columns.iter().map(|column| column.array.get_array_memory_size()).sum::<usize>();
            kept = kept.filter(|_| bytes <= KEPT_PIECES * reading.piece_bytes());
            kept.iter_mut().for_each(|kept| kept.push(sheet.clone()));
        }
        outline.check_date_format(reading)?;
        let mut table = Self { reading: reading.clone(), sources, outline, kept, rows };
        // A column that is text in one file and typed in another is judged as text in all.
        if table.outline.columns.iter().any(|joint| joint.is_untyped && joint.is_typed) {
            let mut again = Outline::default();
            table.conformed().try_for_each(|sheet| again.observe(&sheet?, reading))?;
            table.outline.columns.iter_mut().zip(again.columns).for_each(|(joint, own)| joint.evidence = own.evidence);
        }
        let shown = table.outline.columns.iter().filter(|joint| joint.is_untyped).find_map(|joint| joint.evidence.mark);
        table.outline.columns.iter_mut().for_each(|joint| Arc::make_mut(&mut joint.evidence).others_mark = shown);
        Ok(table)
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn files(&self) -> usize {
        self.sources.len()
    }

    fn conformed(&mut self) -> impl Iterator<Item = Result<Sheet>> {
        let pieces: Box<dyn Iterator<Item = Result<Sheet>>> = match &self.kept {
            Some(kept) => Box::new(kept.iter().cloned().map(Ok)),
            None => Box::new(pieces(&mut self.sources, &self.reading)),
        };
        pieces.map(|sheet| self.outline.conform(sheet?))
    }

    /// The rows, a piece of a file at a time. There is at least one sheet, and all have the same columns.
    pub fn sheets(&mut self) -> impl Iterator<Item = Result<Sheet>> {
        let (renames, has_rows) = (self.reading.rename.clone(), self.rows > 0);
        let renamed = move |sheet: Result<Sheet>| {
            let mut sheet = sheet?;
            for rename in &renames {
                let (old, new) =
                    rename.split_once('=').ok_or_else(|| invalid!("--rename takes OLD=NEW, not {rename:?}"))?;
                let at = sheet.require(old, "--rename")?;
                sheet.columns[at].name = new.into();
            }
            Ok(sheet)
        };
        let wanted = move |sheet: &Result<Sheet>| !has_rows || sheet.as_ref().map_or(true, |sheet| sheet.rows() > 0);
        self.conformed().filter(wanted).take(if has_rows { usize::MAX } else { 1 }).map(renamed)
    }
}

impl Reading {
    /// The rows of all the files at once.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Sheet> {
        let sheets = Table::open(self, paths)?.sheets().collect::<Result<Vec<_>>>()?;
        let mut columns = sheets.first().ok_or_else(|| invalid!("name a file to read"))?.columns.clone();
        for (at, column) in columns.iter_mut().enumerate() {
            let parts: Vec<_> = sheets.iter().map(|sheet| sheet.columns[at].array.as_ref()).collect();
            column.array = arrow_select::concat::concat(&parts)?;
        }
        Ok(Sheet { columns, origins: sheets.into_iter().flat_map(|sheet| sheet.origins).collect() })
    }
}
