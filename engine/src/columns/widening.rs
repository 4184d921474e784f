//! The type that a column widens to, when values arrive that its own cannot hold.

use vintagedb_format::ColumnType::{
    self, Date32, Date64, Decimal, Duration, Float, Int, List, Timestamp, UInt,
};
use vintagedb_format::TimeUnit;

/// The least type for the values of both, if they are of one kind. The caller has to check the
/// values themselves, unless the type [`holds_all_of`] theirs.
pub(crate) fn wider_type(held: &ColumnType, given: &ColumnType) -> Option<ColumnType> {
    let is_finer = |unit: &TimeUnit, than: &TimeUnit| unit.nanos() < than.nanos();
    let wider = match (held, given) {
        (Int(one), Int(other)) => Int(*one.max(other)),
        (UInt(one), UInt(other)) => UInt(*one.max(other)),
        (Int(signed), UInt(unsigned)) | (UInt(unsigned), Int(signed)) => {
            Int((2 * unsigned).clamp(*signed, 8))
        }
        (Float(one), Float(other)) => Float(*one.max(other)),
        (Int(_) | UInt(_), Float(_)) | (Float(_), Int(_) | UInt(_)) => ColumnType::FLOAT64,
        (List(one, items), List(other, same)) if items == same => List(*one.max(other), *items),
        (Timestamp(unit, zone), Timestamp(other, _)) if is_finer(other, unit) => {
            Timestamp(*other, zone.clone())
        }
        // In another zone, a date would show as some hour of the day before.
        (Date32 | Date64, Timestamp(_, zone)) if zone.as_ref().is_none_or(|it| it == "UTC") => {
            given.clone()
        }
        (Duration(unit), Duration(other)) if is_finer(other, unit) => given.clone(),
        _ => {
            let (whole, places) = digits(held)?;
            let (other_whole, other_places) = digits(given)?;
            let places = places.max(other_places);
            let all = whole.max(other_whole) + places;
            Decimal(all.min(ColumnType::MOST_DIGITS), places)
        }
    };
    (wider != *held).then_some(wider)
}

/// How many digits a type of exact numbers has before its point, and after it.
fn digits(ty: &ColumnType) -> Option<(u8, u8)> {
    match ty {
        Decimal(all, places) => Some((all - places, *places)),
        Int(1) | UInt(1) => Some((3, 0)),
        Int(2) | UInt(2) => Some((5, 0)),
        Int(4) | UInt(4) => Some((10, 0)),
        Int(_) | UInt(_) => Some((20, 0)),
        _ => None,
    }
}

/// Whether a type that another has widened to holds every value that the other can have.
pub(crate) fn holds_all_of(wide: &ColumnType, narrow: &ColumnType) -> bool {
    match (narrow, wide) {
        (Int(8) | UInt(8), Int(_) | Float(_)) => false,
        (_, Decimal(..)) => digits(narrow).map(|it| it.0) <= digits(wide).map(|it| it.0),
        (Int(_) | UInt(_) | Float(_) | List(..), _) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_of_one_kind_meet_in_the_least_that_holds_both() {
        assert_eq!(wider_type(&Int(4), &Int(8)), Some(Int(8)));
        assert_eq!(wider_type(&UInt(2), &Int(1)), Some(Int(4)));
        assert_eq!(wider_type(&Int(4), &Float(4)), Some(Float(8)));
        assert_eq!(
            wider_type(&Decimal(5, 2), &Decimal(4, 3)),
            Some(Decimal(6, 3))
        );
        assert_eq!(wider_type(&Int(2), &Decimal(4, 3)), Some(Decimal(8, 3)));
        assert_eq!(wider_type(&Float(8), &Decimal(4, 3)), None);
        assert_eq!(wider_type(&Int(8), &Int(4)), None);
    }

    #[test]
    fn a_type_at_its_limit_may_not_hold_every_value() {
        assert!(holds_all_of(&Float(8), &Int(4)));
        assert!(!holds_all_of(&Float(8), &Int(8)));
        assert!(!holds_all_of(&Decimal(38, 9), &Decimal(38, 2)));
    }
}
