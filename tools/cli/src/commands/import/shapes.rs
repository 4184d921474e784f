//! Files with a column for each symbol or for each vintage, as long frames.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, DictionaryArray, Int32Array, StringArray, TimestampNanosecondArray, UInt64Array};
use arrow_schema::DataType;
use vintagedb::Result;
use vintagedb_tables::Sheet;

pub type Named = (String, ArrayRef);

/// Cells of several columns as one column.
pub struct Melted {
    pub value: ArrayRef,
    /// For each cell, the sheet's row and which of the columns it came from.
    pub rows: UInt64Array,
    columns: Int32Array,
}

/// The columns in their one type.
fn alike(sheet: &Sheet, values: &[Named]) -> Result<Vec<ArrayRef>> {
    let mut typed = values.iter().filter(|(_, array)| *array.data_type() != DataType::Null);
    let (first_name, first) =
        typed.next().or(values.first()).ok_or_else(|| sheet.complain("there is no column of values"))?;
    let mut ty = first.data_type().clone();
    for (name, array) in typed.filter(|(_, array)| array.data_type() != first.data_type()) {
        if !(ty.is_numeric() && array.data_type().is_numeric()) {
            return Err(sheet.complain(format!(
                "the value columns have to be of one kind, and {name:?} is not like {first_name:?}; choose with --columns"
            )));
        }
        ty = DataType::Float64;
    }
    let mut arrays = Vec::new();
    for (name, array) in values {
        let is_rounded = |value: i64| value as f64 as i128 != i128::from(value);
        if ty == DataType::Float64
            && array.as_primitive_opt::<Int64Type>().is_some_and(|integers| integers.iter().flatten().any(is_rounded))
        {
            return Err(sheet.complain(format!(
                "{name:?} has integers that float64 would round; import it by itself with --columns"
            )));
        }
        arrays.push(arrow_cast::cast(array, &ty)?);
    }
    Ok(arrays)
}

/// The places of the columns that the sheet's own file has. It says nothing of the others.
fn present(sheet: &Sheet, values: &[Named]) -> Vec<usize> {
    let absent: HashSet<&String> =
        sheet.columns.iter().filter(|column| column.is_absent).map(|column| &column.name).collect();
    (0..values.len()).filter(|at| !absent.contains(&values[*at].0)).collect()
}

impl Melted {
    fn of(arrays: &[ArrayRef], cells: &[(usize, usize)]) -> Result<Self> {
        Ok(Self {
            value: arrow_select::interleave::interleave(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>(), cells)?,
            rows: cells.iter().map(|(_, row)| *row as u64).collect(),
            columns: cells.iter().map(|(column, _)| *column as i32).collect(),
        })
    }

    /// Every cell.
    pub fn whole(sheet: &Sheet, values: &[Named]) -> Result<Self> {
        let cells =
            present(sheet, values).into_iter().flat_map(|column| (0..sheet.rows()).map(move |row| (column, row)));
        Self::of(&alike(sheet, values)?, &cells.collect::<Vec<_>>())
    }

    /// The cells of columns that each hold one vintage, given by its symbol and as_of. An empty cell
    /// counts only where an earlier vintage had a value: otherwise its period was not yet known.
    pub fn vintages(sheet: &Sheet, values: &[Named], vintages: &[(String, i64)]) -> Result<Self> {
        let (arrays, mut order, mut cells) = (alike(sheet, values)?, present(sheet, values), Vec::new());
        order.sort_by_key(|at| &vintages[*at]);
        if let Some(pair) = order.windows(2).find(|pair| vintages[pair[0]] == vintages[pair[1]]) {
            let (one, other) = (&values[pair[0]].0, &values[pair[1]].0);
            return Err(sheet.complain(format!(
                "{one:?} and {other:?} are the same vintage; leave out --symbol, or choose with --columns"
            )));
        }
        let mut known = HashMap::<&str, Vec<bool>>::new();
        for column in order {
            let (known, nulls) =
                (known.entry(&vintages[column].0).or_insert(vec![false; sheet.rows()]), arrays[column].logical_nulls());
            for (row, is_known) in known.iter_mut().enumerate() {
                *is_known |= nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                cells.extend(is_known.then_some((column, row)));
            }
        }
        Self::of(&arrays, &cells)
    }

    /// For each cell, the name that goes with its column.
    pub fn names<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<ArrayRef> {
        Ok(Arc::new(DictionaryArray::try_new(self.columns.clone(), Arc::new(StringArray::from_iter_values(names)))?))
    }

    /// For each cell, the as_of of its column.
    pub fn as_of(&self, vintages: &[(String, i64)]) -> TimestampNanosecondArray {
        TimestampNanosecondArray::from_iter_values(self.columns.values().iter().map(|at| vintages[*at as usize].1))
            .with_timezone("UTC")
    }
}
