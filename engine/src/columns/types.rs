//! Arrow's types and the engine's, each in terms of the other.

use arrow_schema::{DataType, Schema};
use vintagedb_format::{ColumnType, TimeUnit};

/// The types without parameters.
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

/// An Arrow type, by the name that messages use for it.
pub fn type_name(data_type: &DataType) -> String {
    match column_type(data_type) {
        Some(ty) => ty.to_string(),
        None => data_type.to_string(),
    }
}

/// The engine's type for an Arrow type, if it has one.
pub(super) fn column_type(data_type: &DataType) -> Option<ColumnType> {
    match data_type {
        DataType::LargeUtf8 | DataType::Utf8View => Some(ColumnType::Text),
        DataType::Duration(unit) => Some(ColumnType::Duration(engine_unit(*unit))),
        DataType::Decimal128(digits, places) => {
            Some(ColumnType::Decimal(*digits, u8::try_from(*places).ok()?))
        }
        DataType::Timestamp(unit, zone) => {
            let zone = zone.as_deref().map(Into::into);
            Some(ColumnType::Timestamp(engine_unit(*unit), zone))
        }
        DataType::FixedSizeList(item, len) if item.data_type().is_floating() => {
            let item_bytes = column_type(item.data_type())?.float_bytes()?;
            let items = u32::try_from(*len).ok()?;
            Some(ColumnType::List(item_bytes, items))
        }
        _ => {
            let found = PLAIN_TYPES.iter().find(|(_, arrow)| arrow == data_type);
            found.map(|(ty, _)| ty.clone())
        }
    }
}

/// The Arrow type for any of the engine's but a list.
pub(super) fn data_type(ty: &ColumnType) -> DataType {
    match ty {
        ColumnType::Timestamp(unit, zone) => {
            DataType::Timestamp(arrow_unit(*unit), zone.as_deref().map(Into::into))
        }
        ColumnType::Duration(unit) => DataType::Duration(arrow_unit(*unit)),
        ColumnType::Decimal(digits, places) => DataType::Decimal128(*digits, *places as i8),
        _ => {
            let found = PLAIN_TYPES.iter().find(|(plain, _)| plain == ty);
            found.map_or(DataType::Null, |(_, arrow)| arrow.clone())
        }
    }
}

/// The first version of the format that has the types of all of a frame's columns.
pub(crate) fn format_needed(schema: &Schema) -> u32 {
    let fields = schema.fields().iter();
    let types = fields.filter_map(|field| column_type(value_type(field.data_type())));
    types.map(|ty| ty.format()).max().unwrap_or(1)
}

/// The type of a column's values, inside any dictionaries that encode them.
fn value_type(mut data_type: &DataType) -> &DataType {
    while let DataType::Dictionary(_, values) = data_type {
        data_type = values;
    }
    data_type
}

fn engine_unit(unit: arrow_schema::TimeUnit) -> TimeUnit {
    match unit {
        arrow_schema::TimeUnit::Second => TimeUnit::Second,
        arrow_schema::TimeUnit::Millisecond => TimeUnit::Millisecond,
        arrow_schema::TimeUnit::Microsecond => TimeUnit::Microsecond,
        arrow_schema::TimeUnit::Nanosecond => TimeUnit::Nanosecond,
    }
}

fn arrow_unit(unit: TimeUnit) -> arrow_schema::TimeUnit {
    match unit {
        TimeUnit::Second => arrow_schema::TimeUnit::Second,
        TimeUnit::Millisecond => arrow_schema::TimeUnit::Millisecond,
        TimeUnit::Microsecond => arrow_schema::TimeUnit::Microsecond,
        TimeUnit::Nanosecond => arrow_schema::TimeUnit::Nanosecond,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_named_as_it_would_be_stored() {
        let zoned = DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, Some("UTC".into()));
        assert_eq!(type_name(&zoned), "timestamp[ms, UTC]");
        assert_eq!(type_name(&DataType::LargeUtf8), "text");
        assert_eq!(type_name(&DataType::Binary), "Binary");
    }
}
