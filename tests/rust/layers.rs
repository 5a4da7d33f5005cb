//! The shape of the core's source: imports point only downward, and few modules depend on the target.

use std::collections::BTreeMap;
use std::path::Path;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../core/src");

/// The folders, from the bottom up, as `lib.rs` lists them.
fn layers() -> Vec<String> {
    let root = std::fs::read_to_string(Path::new(SOURCE).join("lib.rs")).unwrap();
    let modules = root.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'));
    let layers: Vec<_> = modules.filter(|&name| name != "models").map(String::from).collect();
    assert!(layers.len() > 5);
    layers
}

/// Each module of `layer`, less its comments and its tests.
fn modules(layer: &str) -> BTreeMap<String, String> {
    let files = Path::new(SOURCE).join(layer).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.lines().take_while(|line| !line.starts_with("#[cfg(all(test"));
        let code = code.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), code)
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(read).collect()
}

/// The name that follows each `prefix` in `code`.
fn names_after<'a>(prefix: &'a str, code: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(prefix).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn a_layer_uses_only_those_below_it() {
    let layers = layers();
    for (height, layer) in layers.iter().enumerate() {
        for (module, code) in modules(layer) {
            // Under loom, every atomic step reports to the models.
            for used in names_after("crate::", &code).filter(|&used| (&**layer, used) != ("sync", "models")) {
                assert!(layers[..=height].iter().any(|lower| lower == used), "{layer}/{module} uses crate::{used}");
            }
        }
    }
}

#[test]
fn no_modules_of_a_layer_form_a_cycle() {
    for layer in layers() {
        let mut left = modules(&layer);
        while !left.is_empty() {
            let is_leaf = |code: &str| names_after("super::", code).all(|used| !left.contains_key(used));
            let leaf = left.iter().find(|(_, code)| is_leaf(code)).map(|(module, _)| module.clone());
            left.remove(&leaf.unwrap_or_else(|| panic!("there is a cycle in {layer} among {:?}", left.keys())));
        }
    }
}

/// Loom runs on one target, so it checks what chips run only while this holds. Attributes may still tune inlining.
#[test]
fn only_arithmetic_and_atomics_branch_on_the_target() {
    for layer in layers().iter().filter(|layer| !["math", "sync", "os"].contains(&layer.as_str())) {
        for (module, code) in modules(layer) {
            let mut branches = code.lines().filter(|line| line.contains("target_") && !line.contains("inline"));
            assert_eq!(branches.next(), None, "in {layer}/{module}");
        }
    }
}
