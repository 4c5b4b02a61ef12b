// If one of these types could be coerced to a subtype or a supertype of its parameter, code could
// store an object or an event as one type and read it back as another.
//
// Both sides of each coercion are `'static`, so variance is the only thing that can refuse it.

use bandolier::iter::{IterMut, RunMut, RunsMut, SplitMut};
use bandolier::{Builder, Due, End, Lease, OwnedLease, Pool, Spawner, View, ViewMut};

type Sub = for<'a> fn(&'a u8);
type Super = fn(&'static u8);

fn a_vec_is_covariant(x: Vec<Sub>) -> Vec<Super> { x }
fn an_argument_is_contravariant(x: fn(Super)) -> fn(Sub) { x }

mod builder {
    use super::*;
    fn object_up(x: Builder<Sub>) -> Builder<Super> { x } //~ E0308 more general
    fn object_down(x: Builder<Super>) -> Builder<Sub> { x } //~ E0308 more general
    fn event_up(x: Builder<u8, Sub>) -> Builder<u8, Super> { x } //~ E0308 more general
    fn event_down(x: Builder<u8, Super>) -> Builder<u8, Sub> { x } //~ E0308 more general
}

mod pool {
    use super::*;
    fn object_up(x: Pool<Sub>) -> Pool<Super> { x } //~ E0308 more general
    fn object_down(x: Pool<Super>) -> Pool<Sub> { x } //~ E0308 more general
    fn event_up(x: Pool<u8, Sub>) -> Pool<u8, Super> { x } //~ E0308 more general
    fn event_down(x: Pool<u8, Super>) -> Pool<u8, Sub> { x } //~ E0308 more general
}

mod spawner {
    use super::*;
    fn object_up(x: Spawner<Sub>) -> Spawner<Super> { x } //~ E0308 more general
    fn object_down(x: Spawner<Super>) -> Spawner<Sub> { x } //~ E0308 more general
    fn event_up(x: Spawner<u8, Sub>) -> Spawner<u8, Super> { x } //~ E0308 more general
    fn event_down(x: Spawner<u8, Super>) -> Spawner<u8, Sub> { x } //~ E0308 more general
}

mod lease {
    use super::*;
    fn object_up(x: Lease<'_, Sub>) -> Lease<'_, Super> { x } //~ E0308 more general
    fn object_down(x: Lease<'_, Super>) -> Lease<'_, Sub> { x } //~ E0308 more general
    fn event_up(x: Lease<'_, u8, Sub>) -> Lease<'_, u8, Super> { x } //~ E0308 more general
    fn event_down(x: Lease<'_, u8, Super>) -> Lease<'_, u8, Sub> { x } //~ E0308 more general
}

mod owned_lease {
    use super::*;
    fn object_up(x: OwnedLease<Sub>) -> OwnedLease<Super> { x } //~ E0308 more general
    fn object_down(x: OwnedLease<Super>) -> OwnedLease<Sub> { x } //~ E0308 more general
    fn event_up(x: OwnedLease<u8, Sub>) -> OwnedLease<u8, Super> { x } //~ E0308 more general
    fn event_down(x: OwnedLease<u8, Super>) -> OwnedLease<u8, Sub> { x } //~ E0308 more general
}

mod view {
    use super::*;
    fn object_up(x: View<'_, Sub>) -> View<'_, Super> { x } //~ E0308 more general
    fn object_down(x: View<'_, Super>) -> View<'_, Sub> { x } //~ E0308 more general
    fn event_up(x: View<'_, u8, Sub>) -> View<'_, u8, Super> { x } //~ E0308 more general
    fn event_down(x: View<'_, u8, Super>) -> View<'_, u8, Sub> { x } //~ E0308 more general
}

mod view_mut {
    use super::*;
    fn object_up(x: ViewMut<'_, Sub>) -> ViewMut<'_, Super> { x } //~ E0308 more general
    fn object_down(x: ViewMut<'_, Super>) -> ViewMut<'_, Sub> { x } //~ E0308 more general
    fn event_up(x: ViewMut<'_, u8, Sub>) -> ViewMut<'_, u8, Super> { x } //~ E0308 more general
    fn event_down(x: ViewMut<'_, u8, Super>) -> ViewMut<'_, u8, Sub> { x } //~ E0308 more general
}

mod end {
    use super::*;
    fn object_up(x: End<'_, Sub>) -> End<'_, Super> { x } //~ E0308 more general
    fn object_down(x: End<'_, Super>) -> End<'_, Sub> { x } //~ E0308 more general
    fn event_up(x: End<'_, u8, Sub>) -> End<'_, u8, Super> { x } //~ E0308 more general
    fn event_down(x: End<'_, u8, Super>) -> End<'_, u8, Sub> { x } //~ E0308 more general
}

mod due {
    use super::*;
    fn object_up(x: Due<'_, Sub>) -> Due<'_, Super> { x } //~ E0308 more general
    fn object_down(x: Due<'_, Super>) -> Due<'_, Sub> { x } //~ E0308 more general
    fn event_up(x: Due<'_, u8, Sub>) -> Due<'_, u8, Super> { x } //~ E0308 more general
    fn event_down(x: Due<'_, u8, Super>) -> Due<'_, u8, Sub> { x } //~ E0308 more general
}

mod iter_mut {
    use super::*;
    fn object_up(x: IterMut<'_, Sub>) -> IterMut<'_, Super> { x } //~ E0308 more general
    fn object_down(x: IterMut<'_, Super>) -> IterMut<'_, Sub> { x } //~ E0308 more general
}

mod split_mut {
    use super::*;
    fn object_up(x: SplitMut<'_, Sub>) -> SplitMut<'_, Super> { x } //~ E0308 more general
    fn object_down(x: SplitMut<'_, Super>) -> SplitMut<'_, Sub> { x } //~ E0308 more general
}

mod runs_mut {
    use super::*;
    fn object_up(x: RunsMut<'_, Sub>) -> RunsMut<'_, Super> { x } //~ E0308 more general
    fn object_down(x: RunsMut<'_, Super>) -> RunsMut<'_, Sub> { x } //~ E0308 more general
}

mod run_mut {
    use super::*;
    fn object_up(x: RunMut<'_, Sub>) -> RunMut<'_, Super> { x } //~ E0308 more general
    fn object_down(x: RunMut<'_, Super>) -> RunMut<'_, Sub> { x } //~ E0308 more general
}

mod hold {
    use bandolier::{Hold, OwnedHold};

    use super::*;
    fn object_down(x: Hold<'static, Super>) -> Hold<'static, Sub> { x } //~ E0308 more general
    fn owned_up(x: OwnedHold<Sub>) -> OwnedHold<Super> { x } //~ E0308 more general
    fn owned_down(x: OwnedHold<Super>) -> OwnedHold<Sub> { x } //~ E0308 more general
}
