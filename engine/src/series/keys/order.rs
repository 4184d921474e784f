//! Putting the rows of a result in the order of their keys, which their slots need not have.

use super::book::{KeyRows, compare_keys};
use crate::series::ids::ranges_of_equals;

/// The positions of some rows by time and then keys, or `None` where they are in that order.
/// `book_rows` gives each one's row in the book. Rows with equal times and keys keep their order.
pub(crate) fn order_by_keys(
    times: &[i64],
    book: &KeyRows,
    book_rows: &[usize],
) -> Option<Vec<usize>> {
    let compare = |row: &usize, other: &usize| compare_keys(&book.columns, *row, *other);
    let is_small = book.len() < book_rows.len();
    if is_small && (0..book.len()).is_sorted_by(|row, next| compare(row, next).is_le()) {
        return None;
    }
    let mut is_used = vec![false; book.len()];
    for row in book_rows {
        is_used[*row] = true;
    }
    let mut used: Vec<usize> = (0..book.len()).filter(|row| is_used[*row]).collect();
    if used.is_sorted_by(|row, next| compare(row, next).is_le()) {
        return None;
    }
    used.sort_by(compare);
    let mut ranks = vec![0; book.len()];
    for (rank, row) in used.into_iter().enumerate() {
        ranks[row] = rank;
    }
    let mut order = Vec::from_iter(0..times.len());
    for of_one_time in ranges_of_equals(times) {
        order[of_one_time].sort_by_key(|row| ranks[book_rows[*row]]);
    }
    Some(order)
}

#[cfg(test)]
mod tests {
    use vintagedb_format::Column;

    use super::*;

    #[test]
    fn only_the_keys_that_rows_have_can_put_them_out_of_order() {
        let book = KeyRows {
            slots: 1..4,
            columns: vec![Column::of_texts(["gas", "oil", "coal"])],
        };
        assert_eq!(order_by_keys(&[1, 1], &book, &[0, 1]), None);
        assert_eq!(
            order_by_keys(&[1, 2, 2], &book, &[1, 0, 2]),
            Some(vec![0, 2, 1])
        );
    }
}
