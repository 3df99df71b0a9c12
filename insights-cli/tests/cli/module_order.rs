//! Asserts the module order that `docs/architecture.md` documents, and that no modules import each
//! other in a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::sandbox::read_files_recursively;

/// The top-level modules of each crate. A module may import only those before it.
const MODULE_ORDERS: &[(&str, &[&str])] = &[
    ("insights-core", &["base", "engine", "model", "price", "cost", "analysis", "protocol"]),
    ("insights-sessions", &["io", "parse", "engines", "index", "assemble", "load"]),
    ("insights-spawn", &["process", "cli", "client", "jobs"]),
    ("insights-app", &["context", "display", "analysis", "jobs", "problems", "edits", "admin"]),
    ("insights-cli", &["ui", "commands"]),
];

/// A path from the crate root, such as `["model", "event", "Call"]`.
type ItemPath = Vec<String>;

/// The imports of one crate's modules, unit tests excluded.
#[derive(Default)]
struct ImportGraph {
    /// The paths within the crate that each module refers to.
    imports: BTreeMap<ItemPath, Vec<ItemPath>>,
    /// The original path of each re-exported item.
    reexports: BTreeMap<ItemPath, ItemPath>,
}

impl ImportGraph {
    fn from_crate(crate_name: &str) -> ImportGraph {
        let source_dir = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../{crate_name}/src"));
        let mut graph = ImportGraph::default();
        for (path, content) in read_files_recursively(&source_dir) {
            let relative_path = path.strip_prefix(&source_dir).unwrap().to_str().unwrap();
            if let Some(stem) = relative_path.strip_suffix(".rs") {
                let segments = stem.split('/').filter(|s| !["lib", "main", "mod"].contains(s));
                let module: ItemPath = segments.map(str::to_owned).collect();
                if !module.iter().any(|segment| segment == "tests") {
                    graph.add_module(module, str::from_utf8(&content).unwrap());
                }
            }
        }
        graph
    }

    fn add_module(&mut self, module: ItemPath, source: &str) {
        static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^ *//.*").unwrap());
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(pub(?:\(\w+\))? use )?\b(\w+(?:::\w+)*)::(?:\{([^;]*)\};|(\w+))").unwrap()
        });
        let source = COMMENT.replace_all(source.split("\nmod tests {").next().unwrap(), "");
        let mut imports = Vec::new();
        for captures in PATH.captures_iter(&source) {
            for name in captures.get(3).or(captures.get(4)).unwrap().as_str().split(',') {
                let mut target = module.clone();
                for segment in captures[2].split("::").chain(name.trim().split("::")) {
                    match segment {
                        "crate" => target.clear(),
                        "super" => _ = target.pop(),
                        "self" | "" => {}
                        _ => target.push(segment.to_owned()),
                    }
                }
                if captures.get(1).is_some() {
                    let alias = [&module[..], &[name.trim().to_owned()]].concat();
                    self.reexports.insert(alias, target.clone());
                }
                imports.push(target);
            }
        }
        self.imports.entry(module).or_default().extend(imports);
    }

    /// Returns each import between two modules of which neither contains the other, as an edge
    /// between their ancestors that are siblings.
    fn list_edges(&self) -> BTreeSet<(ItemPath, ItemPath)> {
        let mut edges = BTreeSet::new();
        for (module, targets) in &self.imports {
            for mut target in targets {
                while let Some(original) = self.reexports.get(target).filter(|o| *o != target) {
                    target = original;
                }
                if let Some(depth) = module.iter().zip(target).position(|(a, b)| a != b)
                    && self.imports.contains_key(&target[..=depth])
                {
                    edges.insert((module[..=depth].to_vec(), target[..=depth].to_vec()));
                }
            }
        }
        edges
    }

    /// Returns the edges that lie on a cycle or between two cycles.
    fn find_cyclic_edges(&self) -> Vec<String> {
        let mut edges = self.list_edges();
        loop {
            let (sources, targets): (BTreeSet<_>, BTreeSet<_>) = edges.iter().cloned().unzip();
            let edge_count = edges.len();
            edges.retain(|(source, target)| targets.contains(source) && sources.contains(target));
            if edges.len() == edge_count {
                let format_edge =
                    |(a, b): &(ItemPath, ItemPath)| a.join("::") + " -> " + &b.join("::");
                return edges.iter().map(format_edge).collect();
            }
        }
    }
}

#[test]
fn modules_import_only_earlier_modules() {
    let mut violations = Vec::new();
    for (crate_name, order) in MODULE_ORDERS {
        let graph = ImportGraph::from_crate(crate_name);
        let top_level: BTreeSet<&str> =
            graph.imports.keys().flat_map(|m| m.first()).map(|m| &**m).collect();
        if top_level != order.iter().copied().collect() {
            violations.push(format!("{crate_name}: expected modules {order:?}, got {top_level:?}"));
        }
        let get_rank = |module: &ItemPath| order.iter().position(|name| *name == module[0]);
        for (source, target) in graph.list_edges() {
            if get_rank(&source) < get_rank(&target) {
                violations.push(format!("{crate_name}: {} imports {}", source[0], target[0]));
            }
        }
    }
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn no_crate_has_an_import_cycle() {
    let crate_names = crate::workspace::LAYERS.concat().into_iter();
    let mut cycles: BTreeMap<_, _> =
        crate_names.map(|name| (name, ImportGraph::from_crate(name).find_cyclic_edges())).collect();
    cycles.retain(|_, edges| !edges.is_empty());
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_cycle_through_a_reexport_is_detected() {
    let mut graph = ImportGraph::default();
    graph.add_module(vec![], "pub use a::{First, Second};");
    graph.add_module(vec!["a".into()], "fn f() { super::b::g() }");
    graph.add_module(vec!["b".into()], "use crate::Second;");
    graph.add_module(vec!["c".into()], "use crate::a::First;");
    assert_eq!(graph.find_cyclic_edges(), ["a -> b", "b -> a"]);
}
