//! The grammar of a whole life, for tests that cannot predict the exact hooks.

use std::collections::BTreeMap;

use crate::probe::*;

/// Checks that the actors that entered, and no others, went through a whole life, in order, and so did
/// their components. Those that `may_vanish` can also be dropped right after `post_load`.
pub fn check_lives(
    log: &[String],
    entered: impl IntoIterator<Item = String>,
    may_vanish: &[String],
) {
    let mut lives: BTreeMap<_, _> = entered.into_iter().map(|name| (name, vec![])).collect();
    for line in log {
        let (name, hook) = line.split_once('.').unwrap();
        let hook = hook.split('(').next().unwrap();
        match (
            name.split_once('/'),
            lives.get_mut(name.split('/').next().unwrap()),
        ) {
            (None, Some(life)) => life.push((None, hook)),
            (Some((_, part)), Some(life)) => life.push((Some(part), hook)),
            (_, None) => assert_eq!(hook, "post_load", "{name} never entered"),
        }
    }
    for (name, life) in lives {
        if life == [(None, "post_load")] && may_vanish.contains(&name) {
            continue;
        }
        let own = life.iter().filter(|(part, _)| part.is_none());
        let is_well_formed = is_life(own.map(|&(_, hook)| hook)) && are_parts_in_step(&life);
        assert!(is_well_formed, "{name}: {life:?}");
    }
}

/// The way in, one spell of play with any number of suspensions, and collection. Dying cuts that short.
fn is_life<'a>(hooks: impl Iterator<Item = &'a str>) -> bool {
    let mut last = "";
    let all_follow = hooks.into_iter().all(|hook| {
        let is_playing = matches!(last, "begin_play" | "on_resume" | "tick");
        let has_begun = is_playing || last == "on_suspend";
        let follows = match hook {
            "post_load" | "post_actor_created" => last.is_empty(),
            "on_construction" => last == "post_actor_created",
            "pre_initialize_components" => matches!(last, "post_load" | "on_construction"),
            "initialize_components" => last == "pre_initialize_components",
            "post_initialize_components" => last == "initialize_components",
            "begin_play" => last == "post_initialize_components",
            "tick" | "on_suspend" => is_playing,
            "on_resume" => last == "on_suspend",
            "end_play" => has_begun,
            // Only a deferred spawn is invoked before it plays.
            "on_invoke" => return is_playing || last == "post_actor_created",
            "begin_destroy" => !has_begun && !COLLECT.split(' ').any(|it| it == last),
            "is_ready_for_finish_destroy" => last == "begin_destroy" || last == hook,
            "finish_destroy" => last == "is_ready_for_finish_destroy",
            _ => false,
        };
        last = hook;
        follows
    });
    all_follow && last == "finish_destroy"
}

/// Each component's hooks pair, and none comes at a point in its actor's life where it may not.
fn are_parts_in_step(life: &[(Option<&str>, &str)]) -> bool {
    const DOWN: &str = "uninitialize_component";
    let (mut actor_s_last, mut parts) = ("", BTreeMap::new());
    life.iter().all(|&(part, hook)| {
        let Some(part) = part else {
            if hook != "on_invoke" {
                actor_s_last = hook;
            }
            return hook != "begin_destroy" || parts.values().all(|&last| last == DOWN);
        };
        let last = parts.insert(part, hook);
        let is_playing = matches!(last, Some("begin_play" | "on_resume" | "tick"));
        let is_up = matches!(
            actor_s_last,
            "post_initialize_components" | "begin_play" | "tick" | "on_suspend" | "on_resume"
        );
        match hook {
            "initialize_component" => {
                last.is_none() && (is_up || actor_s_last == "initialize_components")
            }
            "begin_play" => last == Some("initialize_component") && is_up,
            "tick" => is_playing && actor_s_last == "tick",
            "on_suspend" => is_playing && actor_s_last == "on_suspend",
            "on_resume" => last == Some("on_suspend") && actor_s_last == "on_suspend",
            "end_play" => is_playing || last == Some("on_suspend"),
            _ => matches!(last, Some("initialize_component" | "end_play")),
        }
    })
}

#[test]
fn a_life_that_is_out_of_order_is_noticed() {
    let life = |hooks: &str| is_life(format!("{hooks} {COLLECT}").split(' '));
    assert!(life(&format!(
        "{SPAWN} tick on_suspend on_resume on_suspend end_play"
    )));
    for rest in [
        "tick",
        "end_play end_play",
        "end_play on_invoke",
        "begin_play end_play",
        "on_suspend",
        "on_suspend tick end_play",
        "on_resume end_play",
    ] {
        assert!(!life(&format!("{SPAWN} {rest}")), "{rest}");
    }
    let left_up = [
        (None, "initialize_components"),
        (Some("x"), "initialize_component"),
    ];
    assert!(are_parts_in_step(&left_up));
    assert!(!are_parts_in_step(
        &[&left_up[..], &[(None, "begin_destroy")]].concat()
    ));
}
