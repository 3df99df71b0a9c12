//! Tests of the dependencies that each crate may have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::sandbox::read_files_recursively;

/// Each layer may depend only on the layers before it.
pub const LAYERS: &[&[&str]] = &[
    &["insights-core"],
    &["insights-validate", "insights-license"],
    &["insights-store"],
    &["insights-sessions", "insights-ledger"],
    &["insights-spawn"],
    &["insights-coach"],
    &["insights-app"],
    &["insights-web"],
    &["insights-cli", "insights-ffi"],
    &["xtask"],
];

fn run_cargo_tree(options: &[&str]) -> String {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let output = cargo
        .args(["tree", "--offline", "--edges", "normal", "--prefix", "none"])
        .args(options)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Returns the packages that are linked into `root`.
fn list_dependencies(root: &str) -> BTreeSet<String> {
    let tree = run_cargo_tree(&["--package", root]);
    tree.lines().skip(1).filter_map(|line| Some(line.split(' ').next()?.to_owned())).collect()
}

#[test]
fn crates_depend_only_on_lower_layers() {
    for (level, layer) in LAYERS.iter().enumerate() {
        for name in *layer {
            for dependency in
                list_dependencies(name).iter().filter(|name| name.starts_with("insights-"))
            {
                assert!(
                    LAYERS[..level].concat().contains(&&**dependency),
                    "{name} uses {dependency}"
                );
            }
        }
    }
    assert!(!list_dependencies("insights-spawn").contains("insights-sessions"));
    for pure_crate in LAYERS[..2].concat() {
        let linked = list_dependencies(pure_crate);
        assert!(
            linked.contains("serde") && !linked.contains("tokio") && !linked.contains("rusqlite"),
            "{pure_crate}"
        );
    }
}

#[test]
fn no_http_client_is_linked() {
    let linked = list_dependencies("insights-cli");
    assert!(linked.contains("jsonschema"));
    // hyper serves the pages, and has a client only as a feature.
    let features = run_cargo_tree(&["--package", "insights-cli", "--format", "{p} {f}"]);
    let hyper: Vec<_> = features.lines().filter(|line| line.starts_with("hyper")).collect();
    assert!(hyper.concat().contains("server") && !hyper.concat().contains("client"), "{hyper:?}");
    for client in
        ["reqwest", "ureq", "curl", "isahc", "attohttpc", "minreq", "rustls", "native-tls"]
    {
        assert!(!linked.contains(client), "{client}");
    }
}

/// Returns the files under `src` and `tests` of every crate.
fn read_source_files() -> BTreeMap<PathBuf, Vec<u8>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let directories = LAYERS.concat().into_iter().flat_map(|crate_name| {
        ["src", "tests"].map(|directory| root.join(crate_name).join(directory))
    });
    directories
        .filter(|path| path.exists())
        .flat_map(|path| read_files_recursively(&path))
        .collect()
}

#[test]
fn every_test_that_security_md_names_exists() {
    let files = read_source_files();
    let source: String =
        files.into_values().filter_map(|content| String::from_utf8(content).ok()).collect();
    let page = include_str!("../../../SECURITY.md");
    let test_name = Regex::new("`([a-z0-9]+(?:_[a-z0-9]+){3,})`").unwrap();
    let mut names: Vec<_> =
        test_name.captures_iter(page).map(|captures| captures[1].to_owned()).collect();
    assert!(names.len() >= 10, "expected at least 10 test names, got {names:?}");
    names.retain(|name| !source.contains(&format!("fn {name}(")));
    assert!(names.is_empty(), "missing tests: {names:?}");
}

/// A file without a `mod` line is not compiled, so its tests would silently never run.
#[test]
fn every_rust_file_is_declared_as_a_module() {
    let files = read_source_files();
    let is_declared = |path: &Path| {
        let module = if path.ends_with("mod.rs") { path.parent().unwrap() } else { path };
        let declaration = format!("mod {};", module.file_stem().unwrap().display());
        let parents = ["mod.rs", "lib.rs", "main.rs"].map(|name| module.with_file_name(name));
        let mut sources = parents.iter().filter_map(|parent| files.get(parent));
        parents.iter().any(|parent| parent == path)
            || path.parent().unwrap().ends_with("tests")
            || sources.any(|source| String::from_utf8_lossy(source).contains(&declaration))
    };
    let rust_files = files.keys().filter(|path| path.extension() == Some("rs".as_ref()));
    let undeclared: Vec<_> = rust_files.filter(|path| !is_declared(path)).collect();
    assert!(undeclared.is_empty(), "{undeclared:#?}");
}
