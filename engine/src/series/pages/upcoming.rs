//! Things that vintages have, taken one after another in the order of those.

use crate::Result;
use crate::schema::Place;

type Rest<'a, T> = Box<dyn Iterator<Item = Result<(Place, T)>> + 'a>;

/// Items whose places do not fall. Only the next one has been read.
pub(super) struct Upcoming<'a, T> {
    next: Option<(Place, T)>,
    rest: Rest<'a, T>,
}

impl<'a, T: 'a> Upcoming<'a, T> {
    pub fn new(mut items: impl Iterator<Item = Result<(Place, T)>> + 'a) -> Result<Self> {
        Ok(Self {
            next: items.next().transpose()?,
            rest: Box::new(items),
        })
    }

    pub fn none() -> Self {
        Self {
            next: None,
            rest: Box::new(std::iter::empty()),
        }
    }

    /// The place of the next item.
    pub fn place(&self) -> Option<Place> {
        self.next.as_ref().map(|(place, _)| *place)
    }

    /// The next item, unless it lies after a place.
    pub fn take_up_to(&mut self, last: Place) -> Result<Option<(Place, T)>> {
        let taken = self.next.take_if(|(place, _)| *place <= last);
        if taken.is_some() {
            self.next = self.rest.next().transpose()?;
        }
        Ok(taken)
    }

    /// The next item at a place. Those before it are passed over.
    pub fn take_at(&mut self, wanted: Place) -> Result<Option<T>> {
        while let Some((place, item)) = self.take_up_to(wanted)? {
            if place == wanted {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn taking_at_a_place_passes_earlier_items_and_leaves_later_ones() {
        let items = [1, 2, 2, 5].map(|as_of| Ok((Place::before(as_of), as_of)));
        let mut upcoming = Upcoming::new(items.into_iter()).unwrap();
        let taken = [2, 2, 2, 4].map(|as_of| upcoming.take_at(Place::before(as_of)).unwrap());
        assert_eq!(taken, [Some(2), Some(2), None, None]);
        assert_eq!(upcoming.place(), Some(Place::before(5)));
    }
}
