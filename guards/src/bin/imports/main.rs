//! Checks that the modules of a crate use each other in one direction only.
//!
//! `imports ROOT... [--allow=MODULE,MODULE...]...` takes the `lib.rs` or `main.rs` of each crate.
//! A circle passes if one `--allow` names all of its modules, written like `raw::store`.
//!
//! Each folder is checked by itself. Its files, its subfolders and its own `mod.rs` are the nodes,
//! and a subfolder stands for all that is in it. A name counts for the module that defines it, so
//! declaring a child or re-exporting from one is not a use. Modules named `tests` are left out.

mod module;
mod resolve;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::{Result, ensure};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::module::Modules;

fn main() -> Result<()> {
    let (mut roots, mut allowed) = (Vec::new(), Vec::new());
    for argument in env::args().skip(1) {
        match argument.strip_prefix("--allow=") {
            Some(group) => allowed.push(group.split(',').map(str::to_owned).collect()),
            None => roots.push(argument),
        }
    }
    ensure!(
        !roots.is_empty(),
        "usage: imports ROOT... [--allow=MODULE,MODULE...]..."
    );

    let mut count = 0;
    for root in &roots {
        for circle in circles(&module::load(Path::new(root))?, &allowed) {
            eprintln!("{root}: {circle}");
            count += 1;
        }
    }
    ensure!(count == 0, "import circles: {count}");
    Ok(())
}

/// Describes each set of modules that all reach each other, with one example of each use.
fn circles(modules: &Modules, allowed: &[Vec<String>]) -> Vec<String> {
    let name = |path: &[String]| match path {
        [] => "crate".to_owned(),
        _ => path.join("::"),
    };
    // Each folder has a graph of its own, since a `mod.rs` has the same name as its whole folder.
    let mut folders = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (user, module) in modules {
        for path in &module.mentions {
            let Some(owner) = resolve::owner(modules, user, path).filter(|owner| owner != user)
            else {
                continue;
            };
            let depth = user.iter().zip(&owner).take_while(|(a, b)| a == b).count();
            let node = |path: &[String]| name(&path[..path.len().min(depth + 1)]);
            let uses = folders.entry(&user[..depth]).or_default();
            uses.entry((node(user), node(&owner)))
                .or_insert_with(|| format!("{} uses {}", name(user), path.join("::")));
        }
    }

    let mut found = Vec::new();
    for uses in folders.values() {
        let graph: DiGraphMap<_, ()> = uses.keys().map(|(from, to)| (from, to)).collect();
        for mut circle in tarjan_scc(&graph) {
            let covers = |group: &Vec<String>| circle.iter().all(|node| group.contains(node));
            if circle.len() == 1 || allowed.iter().any(covers) {
                continue;
            }
            circle.sort();
            let names: Vec<&str> = circle.iter().map(|node| node.as_str()).collect();
            let mut text = format!("circle of {}", names.join(","));
            for ((from, to), example) in uses {
                if circle.contains(&from) && circle.contains(&to) {
                    text += &format!("\n    {from} -> {to}: {example}");
                }
            }
            found.push(text);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::module::Module;

    /// The first line of each circle among the given modules and their sources.
    fn found(files: &[(&str, &str)], allowed: &[&str]) -> Vec<String> {
        let parse = |&(name, source): &(&str, &str)| {
            let path = name.split_terminator("::").map(str::to_owned).collect();
            (path, Module::parse(source).unwrap())
        };
        let allowed = [allowed.iter().map(|&name| name.to_owned()).collect()];
        let circles = circles(&files.iter().map(parse).collect(), &allowed);
        let first_line = |text: &String| text.lines().next().unwrap().to_owned();
        circles.iter().map(first_line).collect()
    }

    #[test]
    fn a_circle_is_found_through_re_exports_globs_and_macros() {
        let files = [
            ("", "pub use a::*; pub use b::B as Renamed;"),
            ("a", "pub struct A(crate::Renamed);"),
            ("b", "use crate::c; pub struct B; fn f() { m!(c::g()) }"),
            ("c", "use crate::A; pub fn g() {}"),
        ];
        assert_eq!(found(&files, &["a", "b"]), ["circle of a,b,c"]);
        assert!(found(&files, &["a", "b", "c"]).is_empty());
    }

    #[test]
    fn folders_can_form_a_circle_that_their_files_do_not() {
        let files = [
            ("", ""),
            ("a", ""),
            ("a::high", "use crate::b::B;"),
            ("a::low", "pub struct Low;"),
            ("b", "pub struct B(crate::a::low::Low);"),
        ];
        assert_eq!(found(&files, &[]), ["circle of a,b"]);
    }

    #[test]
    fn a_parent_may_re_export_from_a_child_that_uses_it_but_not_use_it() {
        let child = ("child", "use super::Parent; pub struct Child;");
        let declares = ("", "pub use child::Child; struct Parent;");
        assert!(found(&[declares, child], &[]).is_empty());
        let uses = ("", "pub use child::Child; struct Parent(Child);");
        assert_eq!(found(&[uses, child], &[]), ["circle of child,crate"]);
    }
}
