//! Handles and timer ids inside a reflected type.

use std::any::TypeId;

use bevy_bandolier::bandolier::{Builder, Pool};
use bevy_bandolier::{PoolHandle, PoolTimerId};
use bevy_reflect::serde::{ReflectDeserializer, ReflectSerializer};
use bevy_reflect::{FromReflect, GetPath, PartialReflect, Reflect, TypePath, TypeRegistry};
use serde::de::DeserializeSeed;
use serde_json::{Value, json};

use crate::game::ms;

/// It implements nothing else, so the tests show that nothing else is asked of it.
#[derive(TypePath)]
struct Enemy;

#[derive(Reflect, Debug, PartialEq)]
struct Turret {
    target: Option<PoolHandle<Enemy>>,
    seen: Vec<PoolHandle<Enemy>>,
    reload: PoolTimerId,
}

fn enemies() -> Pool<Enemy, ()> {
    Builder::new(|| Enemy).build().unwrap()
}

fn turret(enemies: &Pool<Enemy, ()>) -> Turret {
    let [target, other] = [(); 2].map(|()| enemies.spawn(|_| ()).unwrap());
    Turret {
        target: Some(target.into()),
        seen: vec![other.into()],
        reload: enemies.invoke(target, ms(10), ()).unwrap().into(),
    }
}

fn registry() -> TypeRegistry {
    let mut registry = TypeRegistry::new();
    registry.register::<Turret>();
    registry
}

fn load(stored: &Value) -> Result<Turret, serde_json::Error> {
    let loaded = ReflectDeserializer::new(&registry()).deserialize(stored)?;
    Ok(Turret::from_reflect(&*loaded).unwrap())
}

#[test]
fn ids_are_stored_as_the_pool_stores_them_and_work_after_loading() {
    let enemies = enemies();
    let turret = turret(&enemies);
    let stored = serde_json::to_value(ReflectSerializer::new(&turret, &registry())).unwrap();
    let fields = json!({
        "target": turret.target.unwrap().0,
        "seen": [turret.seen[0].0],
        "reload": turret.reload.0,
    });
    assert_eq!(stored, json!({ Turret::type_path(): fields }));

    let loaded = load(&stored).unwrap();
    assert_eq!(loaded, turret);
    assert!(enemies.cancel_timer(loaded.reload.into()));
    assert!(enemies.release(loaded.target.unwrap().into()));
}

#[test]
fn a_scene_that_has_ids_as_their_bits_still_loads() {
    let turret = turret(&enemies());
    let fields = json!({
        "target": turret.target.unwrap().0.to_bits(),
        "seen": [turret.seen[0].0.to_bits()],
        "reload": turret.reload.0.to_bits(),
    });
    let stored = json!({ Turret::type_path(): fields });
    assert_eq!(load(&stored).unwrap(), turret);
}

#[test]
fn an_id_of_zero_is_refused() {
    for (target, reload) in [(0, 1), (1, 0)] {
        let fields = json!({ "target": target, "seen": [], "reload": reload });
        let error = load(&json!({ Turret::type_path(): fields })).unwrap_err();
        assert!(
            error.to_string().contains("`0`, expected a handle"),
            "{error}"
        );
    }
}

#[test]
fn ids_can_be_found_compared_hashed_and_assigned_by_reflection() {
    let enemies = enemies();
    let (mut first, second) = (turret(&enemies), turret(&enemies));
    assert_eq!(first.path("seen[0]"), Ok(&first.seen[0]));
    assert_eq!(first.reflect_partial_eq(&second), Some(false));
    assert_ne!(first.seen[0].reflect_hash(), second.seen[0].reflect_hash());

    first.apply(&*second.reflect_clone().unwrap());
    assert_eq!(first, second);
    assert_eq!(first.reflect_partial_eq(&second), Some(true));
}

#[test]
fn a_handle_of_another_pool_type_cannot_be_assigned() {
    let mut enemy = turret(&enemies()).seen[0];
    let number = PoolHandle(Pool::new(u32::default).spawn(|_| ()).unwrap());
    assert!(enemy.try_apply(&number).is_err());
}

/// Scenes name types by these paths, so they must not change when the source is rearranged.
#[test]
fn the_type_paths_are_the_public_ones() {
    let registry = registry();
    let id = |path| registry.get_with_type_path(path).map(|it| it.type_id());
    assert_eq!(
        id("bevy_bandolier::PoolHandle<pools::reflect::Enemy>"),
        Some(TypeId::of::<PoolHandle<Enemy>>())
    );
    assert_eq!(
        id("bevy_bandolier::PoolTimerId"),
        Some(TypeId::of::<PoolTimerId>())
    );
}
