//! Allocations that report failure where the standard library would abort.

use crate::Error;
use crate::raw::try_push;

/// `text.to_owned()`.
pub(super) fn copy_of(text: &str) -> Result<String, Error> {
    let mut copy = String::new();
    (copy.try_reserve_exact(text.len())).map_err(Error::out_of_memory)?;
    copy.push_str(text);
    Ok(copy)
}

/// `Vec::with_capacity(len)`.
pub(super) fn room_for<X>(len: usize) -> Result<Vec<X>, Error> {
    let mut list = Vec::new();
    list.try_reserve_exact(len).map_err(Error::out_of_memory)?;
    Ok(list)
}

/// `items.collect()`, for a `Result<Vec<_>, _>`.
pub(super) fn try_collect<X>(
    items: impl Iterator<Item = Result<X, Error>>,
) -> Result<Vec<X>, Error> {
    let mut list = room_for(items.size_hint().0)?;
    for item in items {
        try_push(&mut list, item?)?;
    }
    Ok(list)
}
