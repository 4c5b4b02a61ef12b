//! One line of a listing, in a form that does not depend on how the source spells it.

use std::collections::BTreeSet;
use std::fmt;

/// An item exists with this signature, for all types that meet these bounds.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Promise {
    pub signature: String,
    /// One trait or lifetime each, such as `T: Send`.
    bounds: BTreeSet<String>,
}

impl Promise {
    /// Reads `SIGNATURE` or `SIGNATURE where BOUNDS`.
    pub fn parse(line: &str) -> Self {
        let (signature, bounds) = line.split_once(" where ").unwrap_or((line, ""));
        let mut promise = Self {
            signature: signature.to_owned(),
            bounds: BTreeSet::new(),
        };
        promise.require(bounds);
        promise
    }

    /// Reads the header of an `impl` block, or one member of that block.
    ///
    /// A member takes on the block's bounds, so it does not matter which block it is in.
    pub fn in_impl(header: &str, member: Option<&str>) -> Self {
        let Self { signature, bounds } = Self::parse(header);
        let rest = signature.split_once("impl").map_or("", |(_, rest)| rest);
        let [generics, subject @ ..] = &split_outside_brackets(rest, " ")[..] else {
            unreachable!("a split has at least one part");
        };
        let generics = generics.get(1..generics.len().max(1) - 1).unwrap_or("");

        let mut promise = match member {
            Some(member) => Self::parse(member),
            None => Self::parse(&format!("impl {}", subject.join(" "))),
        };
        promise.bounds.extend(bounds);
        promise.require(generics);
        for parameter in split_outside_brackets(generics, ", ") {
            if parameter.starts_with('\'') {
                promise.elide_if_used_once(parameter);
            }
        }
        promise
    }

    /// Whether code that relies on `released` can rely on this instead.
    pub fn keeps(&self, released: &Self) -> bool {
        let same = self.signature == released.signature
            || self.signature.replacen("const fn", "fn", 1) == released.signature;
        // `?Sized` lifts a bound, so it may come but not go. Any other bound may go but not come.
        let lifts = |bound: &String| bound.contains(": ?");
        same && self.bounds.difference(&released.bounds).all(lifts)
            && !released.bounds.difference(&self.bounds).any(lifts)
    }

    /// Adds the bounds in a list such as `T: Send + Sync, E`.
    fn require(&mut self, list: &str) {
        for predicate in split_outside_brackets(list, ", ") {
            if let Some((subject, bounds)) = predicate.split_once(": ") {
                let bounds = split_outside_brackets(bounds, " + ").into_iter();
                self.bounds
                    .extend(bounds.map(|bound| without_reference(subject, bound)));
            }
        }
    }

    /// A lifetime that ties nothing together is the same as `'_`.
    fn elide_if_used_once(&mut self, lifetime: &str) {
        let uses = |text: &str| -> Vec<usize> {
            let in_name = |c: char| c.is_alphanumeric() || c == '_';
            text.match_indices(lifetime)
                .map(|(start, _)| start)
                .filter(|start| !text[start + lifetime.len()..].starts_with(in_name))
                .collect()
        };
        if let [start] = uses(&self.to_string())[..]
            && start < self.signature.len()
        {
            self.signature
                .replace_range(start..start + lifetime.len(), "'_");
        }
    }
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.signature)?;
        for (index, bound) in self.bounds.iter().enumerate() {
            write!(f, "{}{bound}", if index == 0 { " where " } else { ", " })?;
        }
        Ok(())
    }
}

/// Restates `Send` or `Sync` of a reference as the equal bound on what it refers to.
fn without_reference(subject: &str, bound: &str) -> String {
    let words: Vec<&str> = subject.split(' ').collect();
    match (subject.starts_with("&'"), &words[..], bound) {
        (true, [_, "mut", referent], "std::Send" | "std::Sync") => format!("{referent}: {bound}"),
        (true, [_, referent], "std::Send" | "std::Sync") => format!("{referent}: std::Sync"),
        _ => format!("{subject}: {bound}"),
    }
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (index, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if text[..index].ends_with('-') => {}
            '>' | ')' | ']' => depth -= 1,
            _ if depth == 0 && index >= start && text[index..].starts_with(separator) => {
                parts.push(&text[start..index]);
                start = index + separator.len();
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(text: &str) -> Promise {
        Promise::in_impl(text, None)
    }

    #[test]
    fn spellings_of_one_impl_are_equal() {
        let plain = header("impl<T: std::Sync + 'static> std::Send for V<'_, T>");
        for other in [
            "impl<'a, T> std::Send for V<'a, T> where T: 'static + std::Sync",
            "impl<'a, T: 'static> std::Send for V<'a, T> where &'a T: std::Send",
        ] {
            assert_eq!(header(other), plain);
        }
        assert_eq!(Promise::parse(&plain.to_string()), plain);
    }

    #[test]
    fn a_member_has_the_bounds_of_its_block() {
        let get = |header| Promise::in_impl(header, Some("pub fn P<T>::get(&self)"));
        let (loose, tight) = (get("impl<T> P<T>"), get("impl<T: Fn(A, B) -> C> P<T>"));
        assert!(tight.to_string().ends_with(" where T: Fn(A, B) -> C"));
        assert!(loose.keeps(&tight) && !tight.keeps(&loose));

        let maybe_unsized = get("impl<T: ?std::Sized> P<T>");
        assert!(maybe_unsized.keeps(&loose) && !loose.keeps(&maybe_unsized));
    }

    #[test]
    fn a_lifetime_that_ties_two_things_stays() {
        let line = "pub fn V<'a>::get(&self) -> &'a u8";
        assert_eq!(
            Promise::in_impl("impl<'a> V<'a>", Some(line)).signature,
            line
        );
    }

    #[test]
    fn const_may_come_but_not_go() {
        let [plain, constant] = ["pub fn f()", "pub const fn f()"].map(Promise::parse);
        assert!(constant.keeps(&plain) && !plain.keeps(&constant));
    }
}
