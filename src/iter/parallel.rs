//! The iterators on rayon's threads.

use std::fmt;

use rayon::iter::plumbing::{Folder, UnindexedConsumer, UnindexedProducer, bridge_unindexed};
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::{Iter, IterMut, Run, RunMut, Runs, RunsMut};
use crate::Handle;

/// Keeps rayon's plumbing traits out of the public API.
struct Producer<I>(I);

/// What a closure picks from the items of `I`. Its producer borrows the closure.
///
/// Rayon's own filters move their whole state through memory for each item, picked or not, and its
/// `for_each` calls a large closure without inlining it. Either takes longer than a step of a pass.
struct Picked<I, F>(I, F);

macro_rules! parallel {
    ($(#[$doc:meta])* $name:ident, $iter:ident, $item:ty, $bound:ident) => {
        $(#[$doc])*
        #[must_use = "iterators do nothing unless they are consumed"]
        pub struct $name<'a, T>(pub(crate) $iter<'a, T>);

        impl<'a, T: $bound> ParallelIterator for $name<'a, T> {
            type Item = $item;

            fn drive_unindexed<C: UnindexedConsumer<Self::Item>>(self, consumer: C) -> C::Result {
                bridge_unindexed(Producer(self.0), consumer)
            }

            fn for_each<F: Fn(Self::Item) + Send + Sync>(self, visit: F) {
                let pick_none = move |item| {
                    visit(item);
                    None
                };
                self.filter_map(pick_none).for_each(|()| {});
            }
        }

        impl<'a, T: $bound> $name<'a, T> {
            /// Does what [`ParallelIterator::filter`] does, in less time.
            pub fn filter<F>(self, keep: F) -> impl ParallelIterator<Item = $item>
            where
                F: Fn(&$item) -> bool + Send + Sync,
            {
                self.filter_map(move |item| keep(&item).then_some(item))
            }

            /// Does what [`ParallelIterator::filter_map`] does, in less time.
            pub fn filter_map<F, R>(self, pick: F) -> impl ParallelIterator<Item = R>
            where
                F: Fn($item) -> Option<R> + Send + Sync,
                R: Send,
            {
                Picked(self.0, pick)
            }
        }

        impl<'a, T: $bound, F, R: Send> ParallelIterator for Picked<$iter<'a, T>, F>
        where
            F: Fn($item) -> Option<R> + Send + Sync,
        {
            type Item = R;

            fn drive_unindexed<C: UnindexedConsumer<R>>(self, consumer: C) -> C::Result {
                bridge_unindexed(Picked(Producer(self.0), &self.1), consumer)
            }
        }

        impl<'a, T: $bound, F, R> UnindexedProducer for Picked<Producer<$iter<'a, T>>, &F>
        where
            F: Fn($item) -> Option<R> + Sync,
        {
            type Item = R;

            fn split(self) -> (Self, Option<Self>) {
                let (first, rest) = self.0.split();
                (Self(first, self.1), rest.map(|rest| Self(rest, self.1)))
            }

            fn fold_with<G: Folder<R>>(self, mut folder: G) -> G {
                let Self(Producer(mut items), pick) = self;
                while !folder.full()
                    && let Some(block) = items.next_block()
                {
                    for item in block {
                        if let Some(picked) = (*pick)(item) {
                            folder = folder.consume(picked);
                            if folder.full() {
                                return folder;
                            }
                        }
                    }
                }
                folder
            }
        }

        impl<'a, T: $bound> UnindexedProducer for Producer<$iter<'a, T>> {
            type Item = $item;

            fn split(mut self) -> (Self, Option<Self>) {
                if !self.0.is_worth_splitting() {
                    return (self, None);
                }
                (Self(self.0.split_off(2)), Some(self))
            }

            /// The loop of `consume_iter` goes through `next`, and that of a block is the shorter.
            fn fold_with<F: Folder<Self::Item>>(mut self, mut folder: F) -> F {
                while !folder.full()
                    && let Some(block) = self.0.next_block()
                {
                    folder = folder.consume_iter(block);
                }
                folder
            }
        }

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

parallel! {
    /// The live objects and their handles, from [`View::par_iter`](crate::View::par_iter).
    ParIter, Iter, (Handle<T>, &'a T), Sync
}

parallel! {
    /// The live objects and their handles, from
    /// [`ViewMut::par_iter_mut`](crate::ViewMut::par_iter_mut).
    ParIterMut, IterMut, (Handle<T>, &'a mut T), Send
}

parallel! {
    /// The runs of a view, from [`Runs::into_par_iter`].
    ParRuns, Runs, Run<'a, T>, Sync
}

parallel! {
    /// The runs of a view, from [`RunsMut::into_par_iter`].
    ParRunsMut, RunsMut, RunMut<'a, T>, Send
}

impl<'a, T: Sync> IntoParallelIterator for Runs<'a, T> {
    type Item = Run<'a, T>;
    type Iter = ParRuns<'a, T>;

    fn into_par_iter(self) -> ParRuns<'a, T> {
        ParRuns(self)
    }
}

/// ```
/// use rayon::prelude::*;
///
/// let mut pool = bandolier::Pool::new(|| 0_u32);
/// pool.spawn_batch(1000, |_, _, n| *n = 1)?;
/// let mut view = pool.pin_mut();
/// view.runs_mut().into_par_iter().for_each(|mut run| run.fill(2));
/// assert_eq!(view.runs().into_par_iter().map(|run| run.len()).sum::<usize>(), 1000);
/// # Ok::<(), bandolier::Error>(())
/// ```
impl<'a, T: Send> IntoParallelIterator for RunsMut<'a, T> {
    type Item = RunMut<'a, T>;
    type Iter = ParRunsMut<'a, T>;

    fn into_par_iter(self) -> ParRunsMut<'a, T> {
        ParRunsMut(self)
    }
}

impl<T> Clone for ParIter<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
