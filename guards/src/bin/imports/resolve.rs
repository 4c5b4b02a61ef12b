//! Follows a path, through imports and re-exports, to the module that defines its item.

use crate::module::{Modules, Segments};

/// How many imports to follow in a row. Globs can lead back to where they started.
const MAX_HOPS: usize = 8;

enum Target {
    Module(Segments),
    ItemIn(Segments),
}

/// The module that defines what `path` means in `user`, if that is an item of this crate.
pub fn owner(modules: &Modules, user: &[String], path: &[String]) -> Option<Segments> {
    match follow(modules, user, path, MAX_HOPS)? {
        Target::ItemIn(module) => Some(module),
        Target::Module(_) => None,
    }
}

fn follow(modules: &Modules, user: &[String], path: &[String], hops: usize) -> Option<Target> {
    let mut here = user.to_vec();
    for (position, name) in path.iter().enumerate() {
        match name.as_str() {
            "crate" => here.clear(),
            "super" => _ = here.pop()?,
            "self" => {}
            _ => match look_up(modules, &here, name, hops.checked_sub(1)?) {
                Some(Target::Module(module)) => here = module,
                Some(item) => return Some(item),
                // Another crate, or a local variable.
                None if position == 0 => return None,
                // A glob, an item that a macro defines, or one passed on from another crate.
                None => return Some(Target::ItemIn(here)),
            },
        }
    }
    Some(Target::Module(here))
}

fn look_up(modules: &Modules, here: &[String], name: &str, hops: usize) -> Option<Target> {
    let module = &modules[here];
    let child = [here, &[name.to_owned()]].concat();
    if modules.contains_key(&child) {
        return Some(Target::Module(child));
    }
    if module.defines.contains(name) {
        return Some(Target::ItemIn(here.to_vec()));
    }
    if let Some(path) = module.imports.get(name) {
        return follow(modules, here, path, hops);
    }
    // The start of a glob's own path is not looked up through globs, or this would branch widely.
    let known = |start: &String| {
        matches!(start.as_str(), "crate" | "super" | "self")
            || module.imports.contains_key(start)
            || modules.contains_key(&[here, std::slice::from_ref(start)].concat())
    };
    let mut globs = (module.globs.iter()).filter(|glob| glob.first().is_some_and(known));
    globs.find_map(|glob| match follow(modules, here, glob, hops)? {
        Target::Module(source) => look_up(modules, &source, name, hops.checked_sub(1)?),
        Target::ItemIn(_) => None,
    })
}
