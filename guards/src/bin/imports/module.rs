//! Reads which names each file of a crate defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree, Visibility};

/// The segments of a path. The crate's root has none.
pub type Segments = Vec<String>;
pub type Modules = BTreeMap<Segments, Module>;

/// One file. Its inline modules count as part of it.
#[derive(Default)]
pub struct Module {
    pub defines: BTreeSet<String>,
    /// Each name that a `use` brings in, with its path.
    pub imports: BTreeMap<String, Segments>,
    pub globs: Vec<Segments>,
    /// The paths in its code and its imports, less the re-exports from its children.
    pub mentions: BTreeSet<Segments>,
    children: Vec<String>,
    /// How many inline modules the reader is inside.
    depth: usize,
}

/// Reads the crate whose root is the given file.
pub fn load(root: &Path) -> Result<Modules> {
    let mut modules = Modules::new();
    let mut queue = vec![(Segments::new(), root.to_owned())];
    while let Some((path, file)) = queue.pop() {
        let read = || Module::parse(&fs::read_to_string(&file)?);
        let module = read().with_context(|| format!("cannot read {}", file.display()))?;
        for child in &module.children {
            let path = [path.clone(), vec![child.clone()]].concat();
            let folder = root.with_file_name(path.join("/"));
            let file = Some(folder.with_extension("rs")).filter(|file| file.exists());
            queue.push((path, file.unwrap_or(folder.join("mod.rs"))));
        }
        modules.insert(path, module);
    }
    Ok(modules)
}

impl Module {
    pub fn parse(source: &str) -> Result<Self> {
        let mut module = Self::default();
        module.visit_file(&syn::parse_file(source)?);
        Ok(module)
    }

    /// Restates a path inside an inline module as the file would write it.
    fn rebase(&self, mut path: Segments) -> Segments {
        let supers = path.iter().take(self.depth).take_while(|s| *s == "super");
        path.drain(..supers.count());
        path
    }

    fn import(&mut self, mut path: Segments, tree: &UseTree, re_export: bool) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.import(path, &step.tree, re_export);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.import(path.clone(), tree, re_export);
                }
                return;
            }
            UseTree::Name(leaf) => (leaf.ident.to_string(), None),
            UseTree::Rename(leaf) => (leaf.ident.to_string(), Some(leaf.rename.to_string())),
            UseTree::Glob(_) => ("*".to_owned(), None),
        };
        path.extend(Some(last).filter(|last| last != "self"));
        let path = self.rebase(path);
        let Some((last, parent)) = path.split_last() else {
            return;
        };
        if !re_export || path[0] == "crate" || path[0] == "super" {
            self.mentions.insert(path.clone());
        }
        if last == "*" {
            self.globs.push(parent.to_vec());
        } else {
            self.imports
                .entry(name.unwrap_or(last.clone()))
                .or_insert(path);
        }
    }

    /// A macro's input has no known syntax, so every run of names joined by `::` counts as a path.
    fn scan(&mut self, tokens: TokenStream) {
        let (mut paths, mut colons) = (Vec::<Segments>::new(), 0);
        for token in tokens {
            match (&token, paths.last_mut()) {
                (TokenTree::Ident(name), Some(path)) if colons == 2 => path.push(name.to_string()),
                (TokenTree::Ident(name), _) => paths.push(vec![name.to_string()]),
                (TokenTree::Group(group), _) => self.scan(group.stream()),
                _ => {}
            }
            colons = match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons + 1,
                _ => 0,
            };
        }
        for path in paths {
            self.mentions.insert(self.rebase(path));
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let name = match item {
            Item::Const(item) => Some(&item.ident),
            Item::Enum(item) => Some(&item.ident),
            Item::Fn(item) => Some(&item.sig.ident),
            Item::Static(item) => Some(&item.ident),
            Item::Struct(item) => Some(&item.ident),
            Item::Trait(item) => Some(&item.ident),
            Item::Type(item) => Some(&item.ident),
            Item::Union(item) => Some(&item.ident),
            _ => None,
        };
        self.defines.extend(name.map(ToString::to_string));
        visit::visit_item(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        match &item.content {
            _ if item.ident == "tests" => {}
            None => self.children.push(item.ident.to_string()),
            Some(_) => {
                self.depth += 1;
                visit::visit_item_mod(self, item);
                self.depth -= 1;
            }
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let re_export = !matches!(item.vis, Visibility::Inherited);
        self.import(Segments::new(), &item.tree, re_export);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|step| step.ident.to_string());
        self.mentions.insert(self.rebase(segments.collect()));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.scan(call.tokens.clone());
        visit::visit_macro(self, call);
    }
}
