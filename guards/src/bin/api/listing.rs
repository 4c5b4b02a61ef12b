//! Turns rustdoc's JSON into promises.
//!
//! The `public-api` crate finds and prints the items. This module leaves out what no user can rely
//! on, and adds what that crate does not print.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::promise::Promise;

/// Impls that promise nothing: negative ones, destructors and unstable marker traits.
const NO_PROMISE: &str = r"^impl (!|std::(Drop|Freeze|UnsafeUnpin|TrivialClone) )";

pub fn of(rustdoc_json: &Path) -> Result<BTreeSet<Promise>> {
    let api = public_api::Builder::from_rustdoc_json(rustdoc_json)
        .omit_blanket_impls(true)
        .build()
        .context("cannot read rustdoc's JSON: a newer toolchain may need a newer public-api")?;
    let json: Value = serde_json::from_str(&fs::read_to_string(rustdoc_json)?)?;
    let index = &json["index"];

    let no_promise = Regex::new(NO_PROMISE)?;
    let private_tuple = Regex::new(r"\(_(, _)*\)")?;
    let path = Regex::new(r"\b([a-z_0-9]+)::(?:[a-z_0-9]+::)*([A-Z])")?;
    // A type of another crate is printed with its private modules, which vary between versions.
    let print = |item: &public_api::PublicItem| {
        let shorten = |found: &Captures| match &found[1] {
            "bandolier" => found[0].to_owned(),
            "core" | "alloc" => format!("std::{}", &found[2]),
            name => format!("{name}::{}", &found[2]),
        };
        path.replace_all(&item.to_string(), shorten).into_owned()
    };
    let lines: HashMap<_, _> = api.items().map(|item| (item.id(), print(item))).collect();

    let mut promises = BTreeSet::new();
    for item in api.items() {
        let line = print(item);
        let details = &index[item.id().0.to_string()];
        let parent = item.parent_id();
        let outer = parent.map_or(&Value::Null, |id| &index[id.0.to_string()]["inner"]);

        if let Some(block) = details["inner"].get("impl") {
            let promise = Promise::in_impl(&line, None);
            if !block["trait"].is_null() && !no_promise.is_match(&promise.signature) {
                promises.insert(promise);
            }
        } else if let (Some(block), Some(parent)) = (outer.get("impl"), parent) {
            // The methods of a trait's impl follow from the trait.
            if block["trait"].is_null() || details["inner"].get("function").is_none() {
                promises.insert(Promise::in_impl(&lines[&parent], Some(&line)));
            }
        } else if outer.get("trait").is_some() {
            // Users both call and implement these, so the bounds count as part of the signature.
            promises.insert(Promise::parse(&line.replace(" where ", " with ")));
        } else {
            let mut promise = Promise::parse(&private_tuple.replace(&line, ""));
            for default in defaults(details) {
                promises.insert(Promise::parse(&format!(
                    "{} has {default}",
                    promise.signature
                )));
            }
            if let Some(names) = closed_set(details, index) {
                promise.signature += &format!(" {{{}}}", Vec::from_iter(names).join(", "));
            }
            promises.insert(promise);
        }
    }
    Ok(promises)
}

fn list(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// The defaults of a type's parameters, such as `E = NoEvent`.
fn defaults(item: &Value) -> impl Iterator<Item = String> {
    let kinds = ["struct", "enum", "trait", "type_alias"].into_iter();
    let parameters = kinds.flat_map(|kind| list(&item["inner"][kind]["generics"]["params"]));
    parameters.filter_map(|parameter| {
        let default = &parameter["kind"]["type"]["default"];
        let path = (default["resolved_path"]["path"].as_str()).or(default["primitive"].as_str())?;
        let name = path.rsplit("::").next()?;
        Some(format!("{} = {name}", parameter["name"].as_str()?))
    })
}

/// The members that user code may have to name in full, so that one more is a break: the variants
/// of an exhaustive enum, the fields of an exhaustive struct, or the required items of a trait.
fn closed_set<'a>(item: &'a Value, index: &'a Value) -> Option<BTreeSet<&'a str>> {
    if list(&item["attrs"]).any(|attribute| attribute == "non_exhaustive") {
        return None;
    }
    let all_public =
        |fields: &'a Value| (fields["has_stripped_fields"] == false).then_some(&fields["fields"]);
    let (kind, inner) = item["inner"].as_object()?.iter().next()?;
    let members = match kind.as_str() {
        "enum" => &inner["variants"],
        "struct" => all_public(&inner["kind"]["plain"])?,
        "variant" => all_public(&inner["kind"]["struct"])?,
        "trait" => &inner["items"],
        _ => return None,
    };
    let provided = |member: &Value| {
        member["function"]["has_body"] == true || !member["assoc_const"]["value"].is_null()
    };
    list(members)
        .map(|id| &index[id.to_string()])
        .filter(|member| !provided(&member["inner"]))
        .map(|member| member["name"].as_str())
        .collect()
}
