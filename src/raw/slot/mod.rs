//! Slots: their keys, their state words, the pages that hold them, and walking them.

pub(super) mod image;
pub(super) mod key;
pub(super) mod pages;
pub(super) mod scan;
pub(super) mod word;
