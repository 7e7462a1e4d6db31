//! One page of a long list.

use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
pub struct Paging {
    /// From 1.
    page: usize,
    pages: usize,
    total: usize,
    start: usize,
    end: usize,
}

impl Paging {
    /// A list shrinks while it is looked at, so a page past its end is the last.
    pub fn new(total: usize, size: usize, wanted: usize) -> Self {
        let pages = total.div_ceil(size).max(1);
        let page = wanted.clamp(1, pages);
        Self {
            page,
            pages,
            total,
            start: (page - 1) * size,
            end: total.min(page * size),
        }
    }

    pub fn range(&self) -> std::ops::Range<usize> {
        self.start..self.end
    }

    pub fn of<'a, T>(&self, all: &'a [T]) -> &'a [T] {
        &all[self.range()]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Paging;

    proptest! {
        #![proptest_config(crate::sys::seeded(128))]

        #[test]
        fn the_pages_hold_each_item_once(total in 0..200usize, size in 1..30usize) {
            let (all, page) = (Vec::from_iter(0..total), |number| Paging::new(total, size, number));
            let pages = page(0).pages;
            let joined: Vec<_> = (1..=pages).flat_map(|number| page(number).of(&all).to_vec()).collect();
            prop_assert_eq!(joined, all);
            prop_assert_eq!(page(usize::MAX), page(pages));
        }
    }
}
