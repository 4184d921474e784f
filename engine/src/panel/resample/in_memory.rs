//! Reducing groups of cells that a caller holds in memory.

use arrow_array::{Array, ArrayRef};
use vintagedb_format::Field;

use super::method::{Method, Rules};
use super::tally::Tallies;
use crate::Result;
use crate::columns::from_arrow;

/// Reduces rows of `width` cells to a row for each group. `groups` has the group of each row,
/// counted from 0, and `name` is the variable's, for messages.
///
/// It tallies as a panel's `resample` does, but follows pandas where the two differ:
/// - Nulls are skipped. The empty text is a value, and a group without any text is null.
/// - `min` and `max` work on texts, and `sum` joins them.
/// - `mean` works on timestamps.
/// - A sum of unsigned integers is uint64.
pub fn reduce_groups(
    values: &ArrayRef,
    width: usize,
    groups: &[usize],
    group_count: usize,
    method: Method,
    name: &str,
) -> Result<ArrayRef> {
    if groups.len().checked_mul(width) != Some(values.len()) {
        return Err(invalid!(
            "variable {name:?} has {} values, which are not {} rows of {width}",
            values.len(),
            groups.len()
        ));
    }
    if let Some(row) = groups.iter().position(|group| *group >= group_count) {
        let error = invalid!(
            "group {} is not among the {group_count} groups",
            groups[row]
        );
        return Err(error.at_row(row));
    }
    let cells =
        from_arrow(values).map_err(|error| error.within(format_args!("variable {name:?}")))?;
    let field = Field {
        name: name.into(),
        ty: cells.ty.clone(),
    };
    if !Rules::InMemory.allow(method, &field.ty) {
        let method = format!("{method:?}").to_lowercase();
        return Err(invalid!(
            "variable {name:?} is {}, which has no {method}; use another method or type",
            field.ty
        ));
    }
    let mut tallies = Tallies::new(&field, method, Rules::InMemory, group_count, width)?;
    tallies.add(&cells, groups);
    tallies.finish()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{Float64Array, Int64Array, StringArray, TimestampSecondArray, UInt64Array};

    use super::*;

    /// Reduces one column of four rows, the last of which is a group of its own.
    fn reduce(values: impl Array + 'static, method: Method) -> Result<ArrayRef> {
        let values: ArrayRef = Arc::new(values);
        reduce_groups(&values, 1, &[0, 0, 0, 1], 2, method, "v")
    }

    fn assert_gives(values: impl Array + 'static, method: Method, expected: impl Array) {
        let reduced = reduce(values, method).unwrap();
        assert_eq!(reduced.to_data(), expected.to_data(), "{method:?}");
    }

    #[test]
    fn each_row_goes_to_its_group_column_by_column() {
        let values: ArrayRef =
            Arc::new(Float64Array::from(vec![1.0, 2.0, 3.0, 4.0, 5.0, f64::NAN]));
        let means = reduce_groups(&values, 2, &[1, 0, 1], 2, Method::Mean, "v").unwrap();
        assert_eq!(
            means.to_data(),
            Float64Array::from(vec![3.0, 4.0, 3.0, 2.0]).to_data()
        );
    }

    #[test]
    fn the_empty_text_is_a_value_and_a_null_is_not() {
        let texts = || StringArray::from(vec![Some("b"), Some("a"), Some(""), None]);
        for (method, expected) in [
            (Method::First, "b"),
            (Method::Last, ""),
            (Method::Min, ""),
            (Method::Max, "b"),
            (Method::Sum, "ba"),
        ] {
            assert_gives(
                texts(),
                method,
                StringArray::from(vec![Some(expected), None]),
            );
        }
        assert_gives(texts(), Method::Count, Int64Array::from(vec![3, 0]));
        assert!(reduce(texts(), Method::Mean).is_err());
    }

    #[test]
    fn timestamps_have_a_mean_but_no_sum() {
        let times = || TimestampSecondArray::from(vec![Some(10), None, Some(20), None]);
        assert_gives(
            times(),
            Method::Mean,
            TimestampSecondArray::from(vec![Some(15), None]),
        );
        assert!(reduce(times(), Method::Sum).is_err());
    }

    #[test]
    fn unsigned_integers_stay_unsigned() {
        let numbers = || UInt64Array::from(vec![Some(1 << 63), None, Some(1), None]);
        assert_gives(
            numbers(),
            Method::Sum,
            UInt64Array::from(vec![(1 << 63) + 1, 0]),
        );
        assert_gives(
            numbers(),
            Method::Min,
            UInt64Array::from(vec![Some(1), None]),
        );
    }

    #[test]
    fn sizes_that_do_not_agree_are_refused() {
        let values: ArrayRef = Arc::new(Int64Array::from(vec![1, 2]));
        let is_refused = |width, groups: &[usize], count| {
            reduce_groups(&values, width, groups, count, Method::Sum, "v").is_err()
        };
        assert!(is_refused(2, &[0, 0], 1));
        assert!(is_refused(1, &[0, 1], 1));
        assert!(is_refused(2, &[0], usize::MAX));
    }
}
