//! The types that a column or a variable can have.

use std::fmt;

use bincode::{Decode, Encode};

/// The unit in which a timestamp counts from 1970, or a duration counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub enum TimeUnit {
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
}

impl TimeUnit {
    /// Nanoseconds in one unit.
    pub fn nanos(self) -> i64 {
        match self {
            Self::Second => 1_000_000_000,
            Self::Millisecond => 1_000_000,
            Self::Microsecond => 1_000,
            Self::Nanosecond => 1,
        }
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["s", "ms", "us", "ns"][*self as usize])
    }
}

/// What the words of a column mean. Signed values are sign-extended to 64 bits, all others
/// zero-extended.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub enum ColumnType {
    /// Nothing but nulls so far. It gives way to any other type.
    Null,
    /// 0 or 1.
    Bool,
    /// A signed integer of this many bytes.
    Int(u8),
    /// An unsigned integer of this many bytes.
    UInt(u8),
    /// The bits of an IEEE 754 number of this many bytes.
    Float(u8),
    /// An index into the column's texts.
    Text,
    /// An instant, with the name of the zone that it is shown in.
    Timestamp(TimeUnit, Option<String>),
    /// Days from 1970.
    Date32,
    /// Milliseconds from 1970.
    Date64,
    /// Floats of this many bytes, this many to a row.
    List(u8, u32),
    /// A 128-bit integer of up to this many digits, of which this many follow the point. A row is
    /// two words, the low one first.
    Decimal(u8, u8),
    /// A signed length of time.
    Duration(TimeUnit),
}

impl ColumnType {
    /// A 64-bit float.
    pub const FLOAT64: Self = Self::Float(8);
    /// A 64-bit signed integer.
    pub const INT64: Self = Self::Int(8);

    /// The most digits of a decimal.
    pub const MOST_DIGITS: u8 = 38;

    /// Words in one row.
    pub fn words_per_row(&self) -> usize {
        match self {
            Self::List(_, items) => *items as usize,
            Self::Decimal(..) => 2,
            _ => 1,
        }
    }

    /// Bytes that one word takes in a caller's array.
    pub fn value_bytes(&self) -> usize {
        match self {
            Self::Null | Self::Bool => 1,
            Self::Int(bytes) | Self::UInt(bytes) | Self::Float(bytes) | Self::List(bytes, _) => {
                usize::from(*bytes)
            }
            Self::Date32 => 4,
            Self::Text
            | Self::Timestamp(..)
            | Self::Date64
            | Self::Decimal(..)
            | Self::Duration(_) => 8,
        }
    }

    /// The size of the floats that the words hold, if they hold floats.
    pub fn float_bytes(&self) -> Option<u8> {
        match self {
            Self::Float(bytes) | Self::List(bytes, _) => Some(*bytes),
            _ => None,
        }
    }

    /// Whether this is a signed or unsigned integer.
    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Int(_) | Self::UInt(_))
    }

    /// Whether the sizes in this type are ones that the format has.
    pub fn is_valid(&self) -> bool {
        match self {
            Self::Int(bytes) | Self::UInt(bytes) => matches!(bytes, 1 | 2 | 4 | 8),
            Self::Float(bytes) => matches!(bytes, 2 | 4 | 8),
            Self::List(bytes, items) => {
                matches!(bytes, 2 | 4 | 8)
                    && (1..=crate::limits::LIST_ITEMS).contains(&(*items as usize))
            }
            Self::Decimal(digits, places) => {
                (1..=Self::MOST_DIGITS).contains(digits) && places <= digits
            }
            _ => true,
        }
    }

    /// The first version of the format that has this type.
    pub fn format(&self) -> u32 {
        match self {
            Self::Decimal(..) | Self::Duration(_) => 2,
            Self::Null
            | Self::Bool
            | Self::Int(_)
            | Self::UInt(_)
            | Self::Float(_)
            | Self::Text
            | Self::Timestamp(..)
            | Self::Date32
            | Self::Date64
            | Self::List(..) => 1,
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.value_bytes() * 8;
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool => f.write_str("bool"),
            Self::Int(_) => write!(f, "int{bits}"),
            Self::UInt(_) => write!(f, "uint{bits}"),
            Self::Float(_) => write!(f, "float{bits}"),
            Self::Text => f.write_str("text"),
            Self::Timestamp(unit, zone) => match zone {
                Some(zone) => write!(f, "timestamp[{unit}, {zone}]"),
                None => write!(f, "timestamp[{unit}]"),
            },
            Self::Decimal(digits, places) => write!(f, "decimal({digits}, {places})"),
            Self::Duration(unit) => write!(f, "duration[{unit}]"),
            Self::Date32 => f.write_str("date"),
            Self::Date64 => f.write_str("date64"),
            Self::List(_, items) => write!(f, "list[float{bits}; {items}]"),
        }
    }
}

/// A column's name and type.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct Field {
    pub name: String,
    pub ty: ColumnType,
}
