//! Arrow arrays to columns and back. Arrays of 64-bit values cross without a copy.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeListArray, GenericStringArray, NullArray, OffsetSizeTrait, make_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use vintagedb_format::{Column, ColumnType, TimeUnit, limits};

use crate::{Result, machine};

const UNITS: [(TimeUnit, arrow_schema::TimeUnit); 4] = [
    (TimeUnit::Second, arrow_schema::TimeUnit::Second),
    (TimeUnit::Millisecond, arrow_schema::TimeUnit::Millisecond),
    (TimeUnit::Microsecond, arrow_schema::TimeUnit::Microsecond),
    (TimeUnit::Nanosecond, arrow_schema::TimeUnit::Nanosecond),
];

const PLAIN_TYPES: [(ColumnType, DataType); 16] = [
    (ColumnType::Float(8), DataType::Float64),
    (ColumnType::Int(8), DataType::Int64),
    (ColumnType::Text, DataType::Utf8),
    (ColumnType::Null, DataType::Null),
    (ColumnType::Bool, DataType::Boolean),
    (ColumnType::Int(1), DataType::Int8),
    (ColumnType::Int(2), DataType::Int16),
    (ColumnType::Int(4), DataType::Int32),
    (ColumnType::UInt(1), DataType::UInt8),
    (ColumnType::UInt(2), DataType::UInt16),
    (ColumnType::UInt(4), DataType::UInt32),
    (ColumnType::UInt(8), DataType::UInt64),
    (ColumnType::Float(2), DataType::Float16),
    (ColumnType::Float(4), DataType::Float32),
    (ColumnType::Date32, DataType::Date32),
    (ColumnType::Date64, DataType::Date64),
];

fn column_type(data_type: &DataType) -> Option<ColumnType> {
    match data_type {
        DataType::LargeUtf8 | DataType::Utf8View => Some(ColumnType::Text),
        DataType::Timestamp(unit, zone) => {
            let (unit, _) = UNITS.iter().find(|(_, arrow)| arrow == unit)?;
            Some(ColumnType::Timestamp(*unit, zone.as_deref().map(Into::into)))
        }
        DataType::FixedSizeList(item, len) if item.data_type().is_floating() => {
            Some(ColumnType::List(column_type(item.data_type())?.float_bytes()?, u32::try_from(*len).ok()?))
        }
        _ => PLAIN_TYPES.iter().find(|(_, arrow)| arrow == data_type).map(|(ty, _)| ty.clone()),
    }
}

/// An Arrow type, by the name that messages use for it.
pub fn type_name(data_type: &DataType) -> String {
    column_type(data_type).map_or_else(|| data_type.to_string(), |ty| ty.to_string())
}

fn data_type(ty: &ColumnType) -> DataType {
    match ty {
        ColumnType::Timestamp(unit, zone) => {
            DataType::Timestamp(UNITS[*unit as usize].1, zone.as_deref().map(Into::into))
        }
        _ => PLAIN_TYPES.iter().find(|(plain, _)| plain == ty).map_or(DataType::Null, |(_, arrow)| arrow.clone()),
    }
}

/// The words of an array of fixed-width values.
fn widened(array: &dyn Array, ty: &ColumnType) -> ScalarBuffer<u64> {
    fn values<T: ArrowNativeType>(data: &ArrayData) -> ScalarBuffer<T> {
        ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
    }
    fn widen<T: ArrowNativeType + Into<i64>>(data: &ArrayData) -> ScalarBuffer<u64> {
        values::<T>(data).iter().map(|value| Into::<i64>::into(*value) as u64).collect()
    }
    let data = array.to_data();
    match (ty.value_bytes(), matches!(ty, ColumnType::Int(_) | ColumnType::Date32)) {
        (1, true) => widen::<i8>(&data),
        (1, false) => widen::<u8>(&data),
        (2, true) => widen::<i16>(&data),
        (2, false) => widen::<u16>(&data),
        (4, true) => widen::<i32>(&data),
        (4, false) => widen::<u32>(&data),
        _ => values(&data),
    }
}

fn text_column<'a>(rows: impl Iterator<Item = Option<&'a str>>) -> Result<Column> {
    let (mut texts, mut words) = (Vec::<Arc<str>>::new(), Vec::new());
    for (row, text) in rows.map(Option::unwrap_or_default).enumerate() {
        if text.len() > limits::CELL_BYTES {
            let (len, limit) = (text.len(), limits::CELL_BYTES);
            return Err(
                invalid!("a text of {len} bytes is past the limit of {limit} for a cell; shorten it").at_row(row)
            );
        }
        if texts.last().is_none_or(|last| **last != *text) {
            texts.push(text.into());
        }
        words.push(texts.len() as u64 - 1);
    }
    Ok(Column { texts: texts.into(), ..Column::new(ColumnType::Text, words) })
}

pub(crate) fn from_arrow(array: &dyn Array) -> Result<Column> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        let values = from_arrow(dictionary.values())?;
        if values.is_all_null() {
            return Ok(Column::all_null(values.ty, array.len()));
        }
        let keys = dictionary.normalized_keys();
        let column = match values.ty {
            ColumnType::Text => Column { words: keys.iter().map(|key| values.words[*key]).collect(), ..values },
            _ => values.take(&keys),
        };
        return Ok(Column { nulls: array.logical_nulls(), ..column });
    }
    let ty = column_type(array.data_type()).filter(ColumnType::is_valid).ok_or_else(|| {
        invalid!(
            "the type {} cannot be stored; cast it to a float, an integer, bool, text, a timestamp, a date, or a \
             fixed-size list of up to {} floats",
            array.data_type(),
            limits::LIST_ITEMS
        )
    })?;
    let column = match array.data_type() {
        DataType::Null => Column::all_null(ty, array.len()),
        DataType::Boolean => Column::new(ty, array.as_boolean().values().iter().map(u64::from).collect::<Vec<_>>()),
        DataType::Utf8 => text_column(array.as_string::<i32>().iter())?,
        DataType::LargeUtf8 => text_column(array.as_string::<i64>().iter())?,
        DataType::Utf8View => text_column(array.as_string_view().iter())?,
        DataType::FixedSizeList(..) => {
            let items = array.as_fixed_size_list().values().slice(0, array.len() * ty.words_per_row());
            Column { item_nulls: items.logical_nulls(), ..Column::new(ty.clone(), widened(&items, &ty)) }
        }
        _ => Column::new(ty.clone(), widened(array, &ty)),
    };
    Ok(Column { nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0), ..column })
}

/// An array over values that already have the width of their type. A bool is one byte here.
pub(crate) fn narrowed(ty: &ColumnType, values: Buffer, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let len = values.len() / ty.value_bytes();
    if *ty == ColumnType::Bool {
        return Ok(Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(len, |at| values[at] != 0), nulls)));
    }
    Ok(make_array(ArrayData::builder(data_type(ty)).len(len).add_buffer(values).nulls(nulls).build()?))
}

fn fixed_width(ty: &ColumnType, words: &ScalarBuffer<u64>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    fn narrow<T: ArrowNativeType>(words: &[u64], cut: impl Fn(u64) -> T) -> Result<Buffer> {
        let mut values = machine::room(words.len())?;
        values.extend(words.iter().map(|word| cut(*word)));
        Ok(Buffer::from_vec(values))
    }
    let values = match ty.value_bytes() {
        1 => narrow(words, |word| word as u8)?,
        2 => narrow(words, |word| word as u16)?,
        4 => narrow(words, |word| word as u32)?,
        _ => words.inner().clone(),
    };
    narrowed(ty, values, nulls)
}

fn text_array<O: OffsetSizeTrait>(column: &Column, bytes: usize) -> Result<ArrayRef> {
    let (mut values, mut offsets) = (machine::room::<u8>(bytes)?, machine::room(column.rows() + 1)?);
    offsets.push(O::usize_as(0));
    for row in 0..column.words.len() {
        values.extend_from_slice(column.text(row).as_bytes());
        offsets.push(O::usize_as(values.len()));
    }
    let offsets = OffsetBuffer::new(offsets.into());
    Ok(Arc::new(GenericStringArray::try_new(offsets, values.into(), column.nulls.clone())?))
}

pub(crate) fn to_arrow(column: &Column) -> Result<ArrayRef> {
    let rows = column.rows();
    match &column.ty {
        ColumnType::Null => Ok(Arc::new(NullArray::new(rows))),
        ColumnType::Text => match (0..rows).map(|row| column.text(row).len()).sum::<usize>() {
            bytes if bytes > i32::MAX as usize => text_array::<i64>(column, bytes),
            bytes => text_array::<i32>(column, bytes),
        },
        ColumnType::List(bytes, len) => {
            let items = fixed_width(&ColumnType::Float(*bytes), &column.words, column.item_nulls.clone())?;
            let field = Field::new_list_field(items.data_type().clone(), true);
            Ok(Arc::new(FixedSizeListArray::try_new(field.into(), *len as i32, items, column.nulls.clone())?))
        }
        ty => fixed_width(ty, &column.words, column.nulls.clone()),
    }
}
