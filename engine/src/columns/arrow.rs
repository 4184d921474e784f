//! Arrow arrays to columns and back. Arrays of 64-bit values cross without a copy.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{
    AnyDictionaryArray, Array, ArrayRef, BooleanArray, Decimal128Array, FixedSizeListArray,
    GenericStringArray, NullArray, OffsetSizeTrait, make_array,
};
use arrow_buffer::{
    ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer, ScalarBuffer,
};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use arrow_select::dictionary::garbage_collect_any_dictionary;
use vintagedb_format::{Column, ColumnType, limits};

use super::types::{column_type, data_type};
use crate::{Error, Result, machine};

pub(crate) fn from_arrow(array: &dyn Array) -> Result<Column> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return from_dictionary(dictionary);
    }
    let ty = storable_type(array.data_type())?;
    let mut column = match array.data_type() {
        DataType::Null => Column::all_null(ty, array.len()),
        DataType::Boolean => {
            let bits = array.as_boolean().values();
            let words: Vec<u64> = bits.iter().map(u64::from).collect();
            Column::new(ty, words)
        }
        DataType::Utf8 => text_column(array.as_string::<i32>().iter())?,
        DataType::LargeUtf8 => text_column(array.as_string::<i64>().iter())?,
        DataType::Utf8View => text_column(array.as_string_view().iter())?,
        DataType::Decimal128(..) => {
            let integers = array.as_primitive::<Decimal128Type>().values();
            Column::of_decimals(ty, integers.iter().copied())
        }
        DataType::FixedSizeList(..) => list_column(array.as_fixed_size_list(), ty),
        _ => {
            let words = widened(array, &ty);
            Column::new(ty, words)
        }
    };
    column.nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    Ok(column)
}

fn storable_type(data_type: &DataType) -> Result<ColumnType> {
    match column_type(data_type) {
        Some(ty) if ty.is_valid() => Ok(ty),
        _ => Err(invalid!(
            "the type {data_type} cannot be stored; cast it to a float, an integer, a 128-bit \
             decimal, bool, text, a timestamp, a date, a duration, or a fixed-size list of up to {} \
             floats",
            limits::LIST_ITEMS
        )),
    }
}

fn from_dictionary(dictionary: &dyn AnyDictionaryArray) -> Result<Column> {
    // Small batches may share one large dictionary. Each converts only what it uses of that.
    if dictionary.len() < dictionary.values().len() {
        return from_arrow(&garbage_collect_any_dictionary(dictionary)?);
    }
    let values = from_arrow(dictionary.values())?;
    if values.is_all_null() {
        return Ok(Column::all_null(values.ty, dictionary.len()));
    }
    let keys = dictionary.normalized_keys();
    let mut column = if values.ty == ColumnType::Text {
        // The words of a text column are keys already, so the texts can be shared.
        let words: Vec<u64> = keys.into_iter().map(|key| values.words[key]).collect();
        Column {
            words: words.into(),
            ..values
        }
    } else {
        values.take(&keys)
    };
    column.nulls = dictionary.logical_nulls();
    Ok(column)
}

fn list_column(lists: &FixedSizeListArray, ty: ColumnType) -> Column {
    let items = lists.values().slice(0, lists.len() * ty.words_per_row());
    let words = widened(&items, &ty);
    Column {
        item_nulls: items.logical_nulls(),
        ..Column::new(ty, words)
    }
}

/// Rows with the same text share it, if they are neighbours or it is among the first that came.
fn text_column<'a>(rows: impl ExactSizeIterator<Item = Option<&'a str>>) -> Result<Column> {
    const MOST_REMEMBERED: usize = 1 << 16;
    let mut texts = Vec::<Arc<str>>::new();
    let mut remembered = foldhash::HashMap::<&str, u64>::default();
    let mut words = machine::room(rows.len())?;
    let mut previous = None;
    for (row, text) in rows.enumerate() {
        let text = text.unwrap_or_default();
        let known = match previous {
            Some((last, word)) if last == text => Some(word),
            _ => remembered.get(text).copied(),
        };
        let word = known.unwrap_or(texts.len() as u64);
        if known.is_none() {
            if text.len() > limits::CELL_BYTES {
                return Err(text_too_long(text).at_row(row));
            }
            texts.push(text.into());
            if remembered.len() < MOST_REMEMBERED {
                remembered.insert(text, word);
            }
        }
        previous = Some((text, word));
        words.push(word);
    }
    Ok(Column {
        texts: texts.into(),
        ..Column::new(ColumnType::Text, words)
    })
}

fn text_too_long(text: &str) -> Error {
    let len = text.len();
    let limit = limits::CELL_BYTES;
    invalid!("a text of {len} bytes is past the limit of {limit} for a cell; shorten it")
}

/// The words of an array of fixed-width values.
fn widened(array: &dyn Array, ty: &ColumnType) -> ScalarBuffer<u64> {
    let data = array.to_data();
    let is_signed = matches!(ty, ColumnType::Int(_) | ColumnType::Date32);
    match ty.value_bytes() {
        1 if is_signed => widen::<i8>(&data),
        2 if is_signed => widen::<i16>(&data),
        4 if is_signed => widen::<i32>(&data),
        1 => widen::<u8>(&data),
        2 => widen::<u16>(&data),
        4 => widen::<u32>(&data),
        _ => values_of(&data),
    }
}

fn values_of<T: ArrowNativeType>(data: &ArrayData) -> ScalarBuffer<T> {
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn widen<T: ArrowNativeType + Into<i64>>(data: &ArrayData) -> ScalarBuffer<u64> {
    let to_word = |value: &T| Into::<i64>::into(*value) as u64;
    values_of::<T>(data).iter().map(to_word).collect()
}

pub(crate) fn to_arrow(column: &Column) -> Result<ArrayRef> {
    match &column.ty {
        ColumnType::Null => Ok(Arc::new(NullArray::new(column.rows()))),
        ColumnType::Text => text_array(column),
        ColumnType::List(item_bytes, items) => list_array(column, *item_bytes, *items),
        ty @ ColumnType::Decimal(..) => {
            let integers = (0..column.rows()).map(|row| column.decimal(row)).collect();
            let array = Decimal128Array::new(integers, column.nulls.clone());
            Ok(Arc::new(array.with_data_type(data_type(ty))))
        }
        ty => fixed_width_array(ty, &column.words, column.nulls.clone()),
    }
}

/// An array over values that already have the width of their type. A bool is one byte here.
pub(crate) fn narrowed(
    ty: &ColumnType,
    values: Buffer,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let len = values.len() / ty.value_bytes();
    if *ty == ColumnType::Bool {
        let bits = BooleanBuffer::collect_bool(len, |at| values[at] != 0);
        return Ok(Arc::new(BooleanArray::new(bits, nulls)));
    }
    let data = ArrayData::builder(data_type(ty))
        .len(len)
        .add_buffer(values)
        .nulls(nulls)
        .build()?;
    Ok(make_array(data))
}

fn fixed_width_array(
    ty: &ColumnType,
    words: &ScalarBuffer<u64>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let values = match ty.value_bytes() {
        1 => narrow(words, |word| word as u8)?,
        2 => narrow(words, |word| word as u16)?,
        4 => narrow(words, |word| word as u32)?,
        _ => words.inner().clone(),
    };
    narrowed(ty, values, nulls)
}

fn narrow<T: ArrowNativeType>(words: &[u64], cut: impl Fn(u64) -> T) -> Result<Buffer> {
    let mut values = machine::room(words.len())?;
    values.extend(words.iter().map(|word| cut(*word)));
    Ok(Buffer::from_vec(values))
}

fn list_array(column: &Column, item_bytes: u8, items_per_row: u32) -> Result<ArrayRef> {
    let item_type = ColumnType::Float(item_bytes);
    let items = fixed_width_array(&item_type, &column.words, column.item_nulls.clone())?;
    let field = Field::new_list_field(items.data_type().clone(), true);
    let nulls = column.nulls.clone();
    let lists = FixedSizeListArray::try_new(field.into(), items_per_row as i32, items, nulls)?;
    Ok(Arc::new(lists))
}

/// The offsets have 32 bits where that is enough.
fn text_array(column: &Column) -> Result<ArrayRef> {
    let each_once = (0..column.rows()).map(|row| (column.text(row), 1));
    repeated_texts(each_once, column.nulls.clone())
}

/// An array of texts, each given with how often it comes in a row.
pub(crate) fn repeated_texts<'a>(
    texts: impl Iterator<Item = (&'a str, usize)> + Clone,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let bytes = texts.clone().map(|(text, times)| text.len() * times).sum();
    if bytes > i32::MAX as usize {
        string_array::<i64>(texts, bytes, nulls)
    } else {
        string_array::<i32>(texts, bytes, nulls)
    }
}

fn string_array<'a, O: OffsetSizeTrait>(
    texts: impl Iterator<Item = (&'a str, usize)> + Clone,
    bytes: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let rows: usize = texts.clone().map(|(_, times)| times).sum();
    let mut values = machine::room::<u8>(bytes)?;
    let mut offsets = machine::room(rows + 1)?;
    offsets.push(O::usize_as(0));
    for (text, times) in texts.filter(|(_, times)| *times > 0) {
        let start = values.len();
        let end = start + text.len() * times;
        values.extend_from_slice(text.as_bytes());
        while values.len() < end {
            values.extend_from_within(start..values.len().min(start + end - values.len()));
        }
        offsets.extend((1..times + 1).map(|count| O::usize_as(start + count * text.len())));
    }
    let offsets = OffsetBuffer::new(offsets.into());
    let strings = GenericStringArray::try_new(offsets, values.into(), nulls)?;
    Ok(Arc::new(strings))
}
