//! The operations of the random test.

use bandolier::world::TickGroup;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::probe::SPAWN;

/// The objects of a budget, or `None` for the form of a call that has no budget.
pub type Pace = Option<usize>;

#[derive(Clone, Debug)]
pub enum Op {
    Spawn(Index, Plan),
    WorkerSpawn(Index, Plan),
    Defer(Index, Plan),
    Finish,
    Abandon,
    Destroy(Index),
    DestroyLatest,
    WorkerDestroy(Index),
    Lifespan(Index, u64),
    Invoke(Index, u64),
    Call(Index, Box<Op>),
    Send(Index, Box<Op>),
    SpawnOwned(Index, Plan),
    Own(Index, Option<Index>),
    AddPart(Index, Scripts),
    RemovePart(Index, Index),
    StreamIn(Vec<Plan>, Pace),
    StreamOut(Index, Pace),
    Hide(Index, Pace),
    Show(Index, Pace),
    Travel(Vec<Plan>, Vec<Index>),
    Collect(usize),
    Panic,
    Tick(u64),
    BeginPlay,
    Save,
}

/// What to do in which hook.
pub type Scripts = Vec<(&'static str, Op)>;

#[derive(Clone, Debug)]
pub struct Plan {
    pub scripts: Scripts,
    pub parts: Vec<Scripts>,
    pub unready_polls: usize,
    pub group: TickGroup,
}

/// Operations that a hook may make. Their actors make others, `depth` generations down.
pub fn op(depth: u32) -> BoxedStrategy<Op> {
    let pick = any::<Index>;
    let pace = || prop::option::of(1..4usize);
    let simple = prop_oneof![
        3 => Just(Op::Finish),
        1 => Just(Op::Abandon),
        3 => pick().prop_map(Op::Destroy),
        2 => Just(Op::DestroyLatest),
        2 => pick().prop_map(Op::WorkerDestroy),
        3 => (pick(), 0..20u64).prop_map(|(at, t)| Op::Lifespan(at, t)),
        3 => (pick(), 0..20u64).prop_map(|(at, t)| Op::Invoke(at, t)),
        2 => (pick(), pace()).prop_map(|(at, pace)| Op::StreamOut(at, pace)),
        5 => (pick(), pace()).prop_map(|(at, pace)| Op::Hide(at, pace)),
        5 => (pick(), pace()).prop_map(|(at, pace)| Op::Show(at, pace)),
        5 => (pick(), prop::option::weighted(0.9, pick())).prop_map(|(at, by)| Op::Own(at, by)),
        2 => (pick(), pick()).prop_map(|(at, part)| Op::RemovePart(at, part)),
        2 => (0..4usize).prop_map(Op::Collect),
        1 => Just(Op::Panic),
    ];
    if depth == 0 {
        return simple.boxed();
    }
    let inner = op(depth - 1);
    let scripts = |hooks: &[&'static str]| {
        let hooks: Vec<_> = hooks.iter().flat_map(|it| it.split(' ')).collect();
        prop::collection::vec((select(hooks), inner.clone()), 0..3).boxed()
    };
    let part = scripts(&[
        "initialize_component begin_play tick on_suspend on_resume end_play uninitialize",
    ]);
    let groups = select(&[
        TickGroup::PrePhysics,
        TickGroup::PostPhysics,
        TickGroup::PostUpdateWork,
    ]);
    let own = scripts(&[
        SPAWN,
        "tick on_invoke on_suspend on_resume end_play end_play",
    ]);
    let plan = (
        own,
        prop::collection::vec(part.clone(), 0..2),
        0..3usize,
        groups,
    )
        .prop_map(|(scripts, parts, unready_polls, group)| Plan {
            scripts,
            parts,
            unready_polls,
            group,
        })
        .boxed();
    let plans = || prop::collection::vec(plan.clone(), 0..4);
    let keep = prop::collection::vec(pick(), 0..3);
    prop_oneof![
        20 => simple,
        2 => (pick(), plan.clone()).prop_map(|(at, plan)| Op::SpawnOwned(at, plan)),
        2 => (pick(), part).prop_map(|(at, part)| Op::AddPart(at, part)),
        5 => (pick(), plan.clone()).prop_map(|(at, plan)| Op::Spawn(at, plan)),
        3 => (pick(), plan.clone()).prop_map(|(at, plan)| Op::WorkerSpawn(at, plan)),
        2 => (pick(), plan.clone()).prop_map(|(at, plan)| Op::Defer(at, plan)),
        3 => (pick(), inner.clone()).prop_map(|(at, op)| Op::Send(at, Box::new(op))),
        2 => (pick(), inner).prop_map(|(at, op)| Op::Call(at, Box::new(op))),
        4 => (plans(), pace()).prop_map(|(plans, pace)| Op::StreamIn(plans, pace)),
        1 => (plans(), keep).prop_map(|(plans, keep)| Op::Travel(plans, keep)),
    ]
    .boxed()
}
