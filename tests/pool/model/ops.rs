//! The calls that a generated program is made of.

use bandolier::{Growth, Reclaim};
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;

/// Chooses among the handles, timers or leases seen so far, counting back from the newest.
pub type Pick = usize;

/// A length of time, worked out from the clock when the call is made.
#[derive(Clone, Copy, Debug)]
pub enum Span {
    Nanos(u64),
    /// To the next multiple of `1 << bit` on the clock, give or take a nanosecond.
    ToBoundary {
        bit: u32,
        miss: i64,
    },
    /// To the deadline of another timer, give or take a nanosecond.
    ToDeadline {
        timer: Pick,
        miss: i64,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Repeat {
    Never,
    CatchUp(Span),
    Coalesce(Span),
}

/// A call that only needs a spawner, so that a handler can make it too.
#[derive(Clone, Debug)]
pub enum Call {
    Spawn(Option<Span>),
    Insert(Option<Span>),
    SpawnBatch(usize, Option<Span>),
    Acquire,
    /// Waits for no time at all, and drops the lease.
    Wait,
    Publish(Pick, Option<Span>),
    DropLease(Pick),
    Discard(Pick),
    Release(Pick),
    ReleaseBatch(Vec<Pick>),
    SetGrowth(Growth),
    ReleaseAfter(Pick, Span),
    CancelRelease(Pick),
    Invoke(Pick, Span, Repeat, u32),
    CancelTimer(Pick),
    CancelInvoke(Pick, Option<u32>),
    Pause(Pick),
    Resume(Pick),
    Restart(Pick, Span),
    /// A time scale in quarters, and how long it lasts.
    Scale(Pick, u32, Option<Span>),
}

/// The length of a frame, and what each of its first few handlers does.
#[derive(Clone, Debug)]
pub struct Frame(pub Span, pub Vec<Vec<Call>>);

/// What `&Pool` allows.
#[derive(Clone, Debug)]
pub enum Shared {
    Call(Call),
    Advance(Frame),
    Collect(Option<usize>),
    NextDeadline,
    ReleaseAll,
    Trim(usize),
}

/// What `&mut Pool` allows.
#[derive(Clone, Debug)]
pub enum Step {
    Shared(Shared),
    UnderView(Vec<Shared>),
    UnderHolds(Vec<Pick>, Vec<Shared>),
    Remove(Pick),
    /// Keeps the objects whose value is not a multiple of this.
    Retain(u64),
    AdvanceMut(Frame),
    WriteAll,
    /// Carries on with a duplicate in place of the pool.
    Duplicate,
    /// The same with a pool that is built from a snapshot.
    Reload,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub prewarm: usize,
    pub max: Option<usize>,
    pub max_live: Option<usize>,
    pub replaces_oldest: bool,
    pub reclaim: Reclaim,
    pub salt: u32,
    pub by_value: bool,
    pub waitable: bool,
    pub deterministic: bool,
}

/// The values of events. There are few, so that they often match.
pub const EVENTS: std::ops::Range<u32> = 0..3;

fn pick() -> impl Strategy<Value = Pick> {
    prop_oneof![3 => 0..4_usize, 1 => 0..200_usize]
}

/// Up to `1 << bits` nanoseconds, with every order of magnitude as likely as any other.
fn span(bits: u32) -> BoxedStrategy<Span> {
    let edge = || (0..=bits, -1..=1_i64);
    prop_oneof![
        (0..=bits, any::<u64>()).prop_map(|(bit, n)| Span::Nanos(n % (1 << bit))),
        edge().prop_map(|(bit, miss)| Span::Nanos((1_u64 << bit).saturating_add_signed(miss))),
        edge().prop_map(|(bit, miss)| Span::ToBoundary { bit, miss }),
        (pick(), -1..=1_i64).prop_map(|(timer, miss)| Span::ToDeadline { timer, miss }),
    ]
    .boxed()
}

/// Spans from nanoseconds to years, half of them short enough to meet within one game frame.
pub fn any_span() -> BoxedStrategy<Span> {
    prop_oneof![span(24), span(56)].boxed()
}

pub fn timer_call() -> BoxedStrategy<Call> {
    let repeat = prop_oneof![
        Just(Repeat::Never),
        any_span().prop_map(Repeat::CatchUp),
        any_span().prop_map(Repeat::Coalesce),
    ];
    prop_oneof![
        3 => option::of(any_span()).prop_map(Call::Spawn),
        1 => pick().prop_map(Call::Release),
        2 => (pick(), any_span()).prop_map(|(h, delay)| Call::ReleaseAfter(h, delay)),
        1 => pick().prop_map(Call::CancelRelease),
        8 => (pick(), any_span(), repeat, EVENTS).prop_map(|(h, d, r, e)| Call::Invoke(h, d, r, e)),
        1 => pick().prop_map(Call::CancelTimer),
        1 => (pick(), option::of(EVENTS)).prop_map(|(h, event)| Call::CancelInvoke(h, event)),
        2 => pick().prop_map(Call::Pause),
        3 => pick().prop_map(Call::Resume),
        2 => (pick(), any_span()).prop_map(|(timer, delay)| Call::Restart(timer, delay)),
        4 => (pick(), prop_oneof![Just(0), 0..10_u32], option::of(any_span()))
            .prop_map(|(h, quarters, span)| Call::Scale(h, quarters, span)),
    ]
    .boxed()
}

fn any_call() -> BoxedStrategy<Call> {
    let lifespan = || option::of(any_span());
    let growth = prop_oneof![
        Just(Growth::Off),
        (1..100_usize).prop_map(Growth::Step),
        (5..9_u8).prop_map(|quarters| Growth::Factor(f64::from(quarters) / 4.0)),
    ];
    prop_oneof![
        8 => timer_call(),
        2 => (0..80_usize, lifespan()).prop_map(|(count, span)| Call::SpawnBatch(count, span)),
        4 => Just(Call::Acquire),
        3 => lifespan().prop_map(Call::Insert),
        1 => Just(Call::Wait),
        2 => (pick(), lifespan()).prop_map(|(lease, span)| Call::Publish(lease, span)),
        3 => (pick(), 0..3).prop_map(|(lease, way)| if way == 0 { Call::Discard(lease) } else { Call::DropLease(lease) }),
        3 => pick().prop_map(Call::Release),
        1 => vec(pick(), 0..80).prop_map(Call::ReleaseBatch),
        1 => growth.prop_map(Call::SetGrowth),
    ]
    .boxed()
}

fn frame(call: BoxedStrategy<Call>) -> impl Strategy<Value = Frame> {
    (any_span(), vec(vec(call, 0..4), 0..5)).prop_map(|(dt, scripts)| Frame(dt, scripts))
}

pub fn settings() -> impl Strategy<Value = Settings> {
    let reclaim = prop_oneof![Just(Reclaim::OnDemand), Just(Reclaim::Manual)];
    let max = option::of(prop_oneof![1..6_usize, 1..200_usize]);
    let limit = (max.clone(), any::<bool>());
    let all = (
        0..100_usize,
        (max, limit),
        reclaim,
        any::<u32>(),
        0..4,
        0..3,
        0..3,
    );
    all.prop_map(
        |(
            prewarm,
            (max, (max_live, replaces)),
            reclaim,
            salt,
            by_value,
            waitable,
            deterministic,
        )| Settings {
            prewarm: prewarm.min(max.unwrap_or(prewarm)),
            max,
            max_live,
            replaces_oldest: replaces && max_live.is_some(),
            reclaim,
            salt,
            by_value: by_value == 0,
            waitable: waitable == 0,
            deterministic: deterministic == 0,
        },
    )
}

pub fn timer_program() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        8 => timer_call().prop_map(|call| Step::Shared(Shared::Call(call))),
        1 => frame(timer_call()).prop_map(|frame| Step::Shared(Shared::Advance(frame))),
        1 => frame(timer_call()).prop_map(Step::AdvanceMut),
        1 => Just(Step::Shared(Shared::NextDeadline)),
        1 => Just(Step::Reload),
    ];
    vec(step, 0..150)
}

pub fn any_program() -> impl Strategy<Value = Vec<Step>> {
    let shared = prop_oneof![
        20 => any_call().prop_map(Shared::Call),
        3 => frame(any_call()).prop_map(Shared::Advance),
        3 => option::of(0..70_usize).prop_map(Shared::Collect),
        1 => Just(Shared::NextDeadline),
        1 => Just(Shared::ReleaseAll),
        1 => (0..70_usize).prop_map(Shared::Trim),
    ]
    .boxed();
    let step = prop_oneof![
        24 => shared.clone().prop_map(Step::Shared),
        2 => vec(shared.clone(), 0..10).prop_map(Step::UnderView),
        2 => (vec(pick(), 0..5), vec(shared, 0..10)).prop_map(|(h, ops)| Step::UnderHolds(h, ops)),
        2 => pick().prop_map(Step::Remove),
        1 => (1..5_u64).prop_map(Step::Retain),
        2 => frame(any_call()).prop_map(Step::AdvanceMut),
        1 => Just(Step::WriteAll),
        1 => Just(Step::Duplicate),
        1 => Just(Step::Reload),
    ];
    vec(step, 0..80)
}
