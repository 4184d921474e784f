//! Casts to and from decimals. They meet other decimals and integers, and never a float, which
//! would not be exact.

use vintagedb_format::{Column, ColumnType};

use super::words::integer_as;

pub(super) fn is_decimal(ty: &ColumnType) -> bool {
    matches!(ty, ColumnType::Decimal(..))
}

/// The column in another type, or the first row whose value that type cannot hold.
pub(super) fn cast(column: &Column, to: &ColumnType) -> Result<Column, usize> {
    let rows = 0..column.rows();
    let fitted = |places, row| match column.is_null(row) {
        true => Some(0),
        false => scaled(column, row, places),
    };
    let mut cast = if let ColumnType::Decimal(digits, places) = *to {
        let fits = |integer: &i128| integer.unsigned_abs() < 10_u128.pow(digits.into());
        let integers = rows.map(|row| fitted(places, row).filter(fits).ok_or(row));
        Column::of_decimals(to.clone(), integers.collect::<Result<Vec<_>, _>>()?)
    } else {
        let word = |row| match column.is_null(row) {
            true => Some(0),
            false => integer_as(fitted(0, row)?, to).filter(|_| to.is_integer()),
        };
        let words = rows.map(|row| word(row).ok_or(row));
        Column::new(to.clone(), words.collect::<Result<Vec<_>, _>>()?)
    };
    cast.nulls = column.nulls.clone();
    Ok(cast)
}

/// A row's value times ten to the power of `places`, if that is an integer.
fn scaled(column: &Column, row: usize, places: u8) -> Option<i128> {
    let (integer, own_places) = match column.ty {
        ColumnType::Decimal(_, places) => (column.decimal(row), places),
        ColumnType::Int(_) => ((column.words[row] as i64).into(), 0),
        ColumnType::UInt(_) => (column.words[row].into(), 0),
        _ => return None,
    };
    let factor = 10_i128.checked_pow(places.abs_diff(own_places).into())?;
    if places >= own_places {
        integer.checked_mul(factor)
    } else {
        (integer % factor == 0).then_some(integer / factor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_never_rounded_or_cut() {
        let cents = Column::of_decimals(ColumnType::Decimal(5, 2), [-150, 12_345]);
        assert_eq!(
            cast(&cents, &ColumnType::Decimal(7, 4)).unwrap().decimal(0),
            -15_000
        );
        assert_eq!(cast(&cents, &ColumnType::Decimal(5, 1)).err(), Some(1));
        assert_eq!(cast(&cents, &ColumnType::Decimal(4, 2)).err(), Some(1));
        assert_eq!(cast(&cents, &ColumnType::INT64).err(), Some(0));
        assert_eq!(cast(&cents, &ColumnType::FLOAT64).err(), Some(0));
    }
}
