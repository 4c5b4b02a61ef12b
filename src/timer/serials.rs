//! For each slot, the serial number of the latest entry for its lifespan.
//!
//! Each time a lifespan is set on a live object it gets a new entry, and the old ones stay in the
//! agenda. Only the one whose stamp is this number can fire.

use crate::error::Error;
use crate::raw::filled_vec;
use crate::sync::shrunk;

const PAGE: usize = shrunk(1024, 2);

/// The numbers are kept in pages, so that growing copies none of them.
#[derive(Default)]
pub(super) struct Serials {
    /// A page is missing if it was left out by [`sparse`](Self::sparse) and not needed since.
    pages: Vec<Option<Box<[u32; PAGE]>>>,
    present: usize,
}

impl Serials {
    /// An empty table that allocates the pages of the first `slots` only when each is needed.
    pub(super) fn sparse(slots: u32) -> Result<Self, Error> {
        let pages = filled_vec(None, (slots as usize).div_ceil(PAGE))?;
        Ok(Self { pages, present: 0 })
    }

    #[inline]
    pub(super) fn get(&self, index: u32) -> Option<u32> {
        let page = self.pages.get(index as usize / PAGE)?.as_ref()?;
        Some(page[index as usize % PAGE])
    }

    /// The serial number of slot `index`. A table that has to grow covers all `slots` at once, so
    /// that it does not allocate again in steady state.
    #[inline]
    pub(super) fn get_or_grow(&mut self, index: u32, slots: u32) -> Result<&mut u32, Error> {
        let number = index as usize / PAGE;
        if self.get(index).is_none() {
            self.grow(number, (slots as usize).div_ceil(PAGE))?;
        }
        let page = self.pages[number].as_mut().ok_or(Error::OutOfMemory)?;
        Ok(&mut page[index as usize % PAGE])
    }

    #[cold]
    fn grow(&mut self, needed: usize, pages: usize) -> Result<(), Error> {
        let new = self.pages.len()..pages.max(needed + 1);
        (self.pages.try_reserve(new.len())).map_err(Error::out_of_memory)?;
        self.pages.extend(new.clone().map(|_| None));
        for number in [needed].into_iter().chain(new) {
            if self.pages[number].is_none() {
                self.pages[number] = filled_vec(0, PAGE)?.try_into().ok();
                self.present += 1;
            }
        }
        Ok(())
    }

    /// About the most bytes that a sparse table needs for `timers` among `slots`.
    pub(super) fn bytes_for(timers: usize, slots: u32) -> usize {
        let pages = (slots as usize).div_ceil(PAGE);
        timers.min(pages) * size_of::<[u32; PAGE]>() + pages * size_of::<usize>()
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        self.present * size_of::<[u32; PAGE]>() + self.pages.capacity() * size_of::<usize>()
    }
}
