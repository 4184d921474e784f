//! Files with a column for each symbol or for each vintage, melted into one column of values.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Int32Array, StringArray, TimestampNanosecondArray,
    UInt64Array,
};
use arrow_schema::DataType;
use vintagedb::Result;

use crate::Sheet;

/// A column of a frame.
pub(super) struct Named {
    pub name: String,
    pub array: ArrayRef,
}

impl Named {
    pub fn new(name: impl Into<String>, array: ArrayRef) -> Self {
        Self {
            name: name.into(),
            array,
        }
    }
}

/// The vintage that one column holds.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ColumnVintage {
    /// Empty where the header does not decide it.
    pub symbol: String,
    pub as_of: i64,
}

/// Cells of several columns as one column.
pub(super) struct Melted {
    pub value: ArrayRef,
    /// For each cell, the sheet's row.
    pub rows: UInt64Array,
    /// For each cell, which of the columns it came from.
    columns: Int32Array,
}

/// The one type of all the columns. Numbers of several types are floats.
fn common_type(sheet: &Sheet, values: &[Named]) -> Result<DataType> {
    let mut typed = values
        .iter()
        .filter(|column| *column.array.data_type() != DataType::Null);
    let Some(first) = typed.next().or(values.first()) else {
        return Err(sheet.complain("there is no column of values"));
    };
    let first_type = first.array.data_type();
    let mut common = first_type.clone();
    for column in typed {
        let ty = column.array.data_type();
        if ty == first_type {
            continue;
        }
        if !first_type.is_numeric() || !ty.is_numeric() {
            return Err(sheet.complain(format!(
                "the value columns have to be of one kind, and {:?} is not like {:?}; \
                 keep one of them out of --columns",
                column.name, first.name
            )));
        }
        common = DataType::Float64;
    }
    Ok(common)
}

fn has_integers_beyond_floats(array: &ArrayRef) -> bool {
    let Some(integers) = array.as_primitive_opt::<Int64Type>() else {
        return false;
    };
    let is_rounded = |integer: i64| integer as f64 as i128 != i128::from(integer);
    integers.iter().flatten().any(is_rounded)
}

fn in_common_type(sheet: &Sheet, values: &[Named]) -> Result<Vec<ArrayRef>> {
    let ty = common_type(sheet, values)?;
    let mut arrays = Vec::new();
    for Named { name, array } in values {
        if ty == DataType::Float64 && has_integers_beyond_floats(array) {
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
    let absent = sheet.columns.iter().filter(|column| column.is_absent);
    let absent: HashSet<&String> = absent.map(|column| &column.name).collect();
    (0..values.len())
        .filter(|at| !absent.contains(&values[*at].name))
        .collect()
}

/// The places of the present columns, by symbol and then by as_of.
fn in_order_of_release(
    sheet: &Sheet,
    values: &[Named],
    vintages: &[ColumnVintage],
) -> Result<Vec<usize>> {
    let mut order = present(sheet, values);
    order.sort_by_key(|at| &vintages[*at]);
    for pair in order.windows(2) {
        if vintages[pair[0]] == vintages[pair[1]] {
            return Err(sheet.complain(format!(
                "{:?} and {:?} are the same vintage; {}keep one of them out of --columns",
                values[pair[0]].name,
                values[pair[1]].name,
                match vintages[pair[0]].symbol.is_empty() {
                    true => "let the headers name the symbols, or ",
                    false => "",
                }
            )));
        }
    }
    Ok(order)
}

impl Melted {
    /// `cells` are pairs of a column and a row, as Arrow takes them.
    fn of(arrays: &[ArrayRef], cells: &[(usize, usize)]) -> Result<Self> {
        let arrays: Vec<&dyn Array> = arrays.iter().map(AsRef::as_ref).collect();
        Ok(Self {
            value: arrow_select::interleave::interleave(&arrays, cells)?,
            rows: cells.iter().map(|(_, row)| *row as u64).collect(),
            columns: cells.iter().map(|(column, _)| *column as i32).collect(),
        })
    }

    /// Every cell.
    pub fn whole(sheet: &Sheet, values: &[Named]) -> Result<Self> {
        let arrays = in_common_type(sheet, values)?;
        let mut cells = Vec::new();
        for column in present(sheet, values) {
            cells.extend((0..sheet.rows()).map(|row| (column, row)));
        }
        Self::of(&arrays, &cells)
    }

    /// The cells of columns that each hold one vintage. An empty cell counts only where an earlier
    /// vintage had a value: otherwise its period was not yet known.
    pub fn vintages(sheet: &Sheet, values: &[Named], vintages: &[ColumnVintage]) -> Result<Self> {
        let arrays = in_common_type(sheet, values)?;
        let mut known_by_symbol = HashMap::<&str, Vec<bool>>::new();
        let mut cells = Vec::new();
        for column in in_order_of_release(sheet, values, vintages)? {
            let known = known_by_symbol
                .entry(&vintages[column].symbol)
                .or_insert_with(|| vec![false; sheet.rows()]);
            let nulls = arrays[column].logical_nulls();
            for (row, is_known) in known.iter_mut().enumerate() {
                *is_known |= nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                if *is_known {
                    cells.push((column, row));
                }
            }
        }
        Self::of(&arrays, &cells)
    }

    /// For each cell, the name that goes with its column.
    pub fn names<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<ArrayRef> {
        let names = Arc::new(StringArray::from_iter_values(names));
        Ok(Arc::new(DictionaryArray::try_new(
            self.columns.clone(),
            names,
        )?))
    }

    /// For each cell, the as_of of its column.
    pub fn as_of(&self, vintages: &[ColumnVintage]) -> TimestampNanosecondArray {
        let nanos = self
            .columns
            .values()
            .iter()
            .map(|at| vintages[*at as usize].as_of);
        TimestampNanosecondArray::from_iter_values(nanos).with_timezone("UTC")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reading;
    use crate::testing::sheet_of;

    #[test]
    fn an_empty_cell_counts_once_its_period_was_known() -> Result<()> {
        let reading = Reading::default();
        let sheet = sheet_of(&reading, "t,late,early\n2024-01-01,,1\n2024-02-01,2.5,\n")?;
        let late = Named::new("late", reading.values(&sheet, 1)?);
        let early = Named::new("early", reading.values(&sheet, 2)?);
        let vintages = [20, 10].map(|as_of| ColumnVintage {
            symbol: String::new(),
            as_of,
        });

        let melted = Melted::vintages(&sheet, &[late, early], &vintages)?;
        assert_eq!(melted.rows.values(), &[0, 0, 1]);
        assert_eq!(melted.as_of(&vintages).values(), &[10, 20, 20]);
        let expected = arrow_array::Float64Array::from(vec![Some(1.0), None, Some(2.5)]);
        assert_eq!(melted.value.as_primitive(), &expected);
        Ok(())
    }
}
