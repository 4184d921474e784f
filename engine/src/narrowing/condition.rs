//! The part of a query's filter that is about labels.

use std::ops::RangeInclusive;

use arrow_array::{Array, ArrayRef};

use super::Label;

/// How a column compares with some constants.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// It equals one of them.
    In,
    /// It equals none of them.
    NotIn,
    /// It is not below the least of them.
    AtLeast,
    /// It is not above the greatest of them.
    AtMost,
}

/// Something that holds of each row which a filter keeps. The default holds of all rows.
#[derive(Debug, Clone)]
pub struct Condition(Node);

#[derive(Debug, Clone)]
enum Node {
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Test(Test),
}

#[derive(Debug, Clone)]
struct Test {
    column: String,
    comparison: Comparison,
    /// Rising. Each has all the labels that one constant stands for.
    constants: Vec<RangeInclusive<Label>>,
}

/// The least and the greatest label that some rows have in a column, where that is known.
type Extremes<'a> = dyn Fn(&str) -> Option<(&'a Label, &'a Label)> + 'a;

impl Default for Condition {
    fn default() -> Self {
        Self::all(Vec::new())
    }
}

impl Condition {
    /// Each of these holds.
    pub fn all(conditions: Vec<Self>) -> Self {
        Self(Node::All(conditions))
    }

    /// One of these holds.
    pub fn any(conditions: Vec<Self>) -> Self {
        Self(Node::Any(conditions))
    }

    /// Constants that can be no labels, such as floats, say nothing.
    pub fn comparing(column: &str, comparison: Comparison, constants: &ArrayRef) -> Self {
        let Some(mut labels) = Label::all_of(constants) else {
            return Self::default();
        };
        labels.sort_unstable();
        let with_slack = |label: Label| label.with_slack(constants.data_type());
        Self(Node::Test(Test {
            column: column.into(),
            comparison,
            constants: labels.into_iter().map(with_slack).collect(),
        }))
    }

    pub(crate) fn is_about(&self, column: &str) -> bool {
        match &self.0 {
            Node::All(parts) | Node::Any(parts) => parts.iter().any(|it| it.is_about(column)),
            Node::Test(test) => test.column == column,
        }
    }

    /// Whether it may hold of any of some rows.
    pub(crate) fn allows<'a>(&self, extremes: &Extremes<'a>) -> bool {
        match &self.0 {
            Node::All(parts) => parts.iter().all(|part| part.allows(extremes)),
            Node::Any(parts) => parts.iter().any(|part| part.allows(extremes)),
            Node::Test(test) => {
                extremes(&test.column).is_none_or(|(least, most)| test.allows(least, most))
            }
        }
    }

    /// For each label of a column, whether it may hold of rows with that label. `None` where it
    /// cannot tell them apart.
    pub(crate) fn allowed_of(&self, column: &str, labels: &ArrayRef) -> Option<Vec<bool>> {
        if !self.is_about(column) || labels.logical_null_count() > 0 {
            return None;
        }
        let allows = |label| self.allows(&|name| (name == column).then_some((label, label)));
        Some(Label::all_of(labels)?.iter().map(allows).collect())
    }

    /// The nanoseconds outside which it rules out every instant of a column. They may be none.
    pub(crate) fn instants(&self, column: &str) -> RangeInclusive<i128> {
        let (all, none) = (
            i128::MIN..=i128::MAX,
            RangeInclusive::new(i128::MAX, i128::MIN),
        );
        let of = |part: &Self| part.instants(column);
        match &self.0 {
            Node::All(parts) => parts.iter().map(of).fold(all, |one, other| {
                *one.start().max(other.start())..=*one.end().min(other.end())
            }),
            Node::Any(parts) => parts.iter().map(of).fold(none, |one, other| {
                *one.start().min(other.start())..=*one.end().max(other.end())
            }),
            Node::Test(test) if test.column == column => test.instants().unwrap_or(all),
            Node::Test(_) => all,
        }
    }
}

impl Test {
    fn allows(&self, least: &Label, most: &Label) -> bool {
        let (Some(first), Some(last)) = (self.constants.first(), self.constants.last()) else {
            return self.comparison != Comparison::In;
        };
        if !first.start().is_of_kind(least) {
            return true;
        }
        let reaching = self.constants.partition_point(|it| it.end() < least);
        let near = self.constants.get(reaching).filter(|it| it.start() <= most);
        match self.comparison {
            Comparison::In => near.is_some(),
            Comparison::NotIn => least != most || near.is_none_or(|it| it.start() != it.end()),
            Comparison::AtLeast => first.start() <= most,
            Comparison::AtMost => least <= last.end(),
        }
    }

    fn instants(&self) -> Option<RangeInclusive<i128>> {
        let bounds = (
            self.constants.first()?.start(),
            self.constants.last()?.end(),
        );
        let (&Label::Instant(first), &Label::Instant(last)) = bounds else {
            return None;
        };
        match self.comparison {
            Comparison::In => Some(first..=last),
            Comparison::NotIn => None,
            Comparison::AtLeast => Some(first..=i128::MAX),
            Comparison::AtMost => Some(i128::MIN..=last),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{
        Float64Array, Int8Array, StringArray, TimestampMicrosecondArray, UInt64Array,
    };

    use super::Comparison::{AtLeast, AtMost, In, NotIn};
    use super::*;

    fn allowed(condition: &Condition) -> Option<Vec<bool>> {
        let labels: ArrayRef = Arc::new(Int8Array::from(vec![1, 2, 3]));
        condition.allowed_of("n", &labels)
    }

    fn comparing(column: &str, comparison: Comparison, constant: u64) -> Condition {
        let constants: ArrayRef = Arc::new(UInt64Array::from(vec![constant]));
        Condition::comparing(column, comparison, &constants)
    }

    #[test]
    fn each_comparison_keeps_its_labels() {
        let of = |comparison| allowed(&comparing("n", comparison, 2)).unwrap();
        assert_eq!(of(In), [false, true, false]);
        assert_eq!(of(NotIn), [true, false, true]);
        assert_eq!(of(AtLeast), [false, true, true]);
        assert_eq!(of(AtMost), [true, true, false]);
    }

    #[test]
    fn what_is_not_understood_rules_nothing_out() {
        let parts = vec![comparing("n", In, 2), comparing("other", In, 9)];
        let (both, either) = (Condition::all(parts.clone()), Condition::any(parts));
        assert_eq!(allowed(&both).unwrap(), [false, true, false]);
        assert_eq!(allowed(&either).unwrap(), [true; 3]);
        let texts: ArrayRef = Arc::new(StringArray::from(vec!["2"]));
        assert_eq!(
            allowed(&Condition::comparing("n", In, &texts)).unwrap(),
            [true; 3]
        );
        let floats: ArrayRef = Arc::new(Float64Array::from(vec![2.0]));
        assert_eq!(allowed(&Condition::comparing("n", In, &floats)), None);
    }

    #[test]
    fn a_coarse_time_stands_for_all_that_round_to_it() {
        let micros = TimestampMicrosecondArray::from(vec![7, 5]).with_timezone("+02:00");
        let micros: ArrayRef = Arc::new(micros);
        let instants = |comparison| Condition::comparing("t", comparison, &micros).instants("t");
        assert_eq!(instants(In), 4_001..=7_999);
        assert_eq!(instants(AtMost), i128::MIN..=7_999);
        assert_eq!(instants(NotIn), i128::MIN..=i128::MAX);
    }
}
