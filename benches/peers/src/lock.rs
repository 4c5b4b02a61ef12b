//! Either kind of mutex. Which is faster depends on the platform and the contention.

use std::ops::DerefMut;

pub(crate) trait Lock<T>: From<T> + Sync + 'static {
    fn enter(&self) -> impl DerefMut<Target = T>;
}

impl<T: Send + 'static> Lock<T> for std::sync::Mutex<T> {
    #[inline(always)]
    fn enter(&self) -> impl DerefMut<Target = T> {
        self.lock().unwrap()
    }
}

impl<T: Send + 'static> Lock<T> for parking_lot::Mutex<T> {
    #[inline(always)]
    fn enter(&self) -> impl DerefMut<Target = T> {
        self.lock()
    }
}
