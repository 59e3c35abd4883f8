//! Files that tools write, as far as their names and marks tell.

use std::path::Path;

/// Made again when they are missing.
const CACHES: &[&str] = &["__pycache__", ".cache", ".vite", ".vite-temp", ".turbo", ".nyc_output", "coverage"];
/// These may have been built from the agent's code.
const BUILD_OUTPUT: &[&str] =
    &["target", "build", "_build", ".build", "dist", "out", "obj", "_site", "htmlcov", ".next", ".nuxt", ".svelte-kit"];
const INSTALLED: &[&str] = &["node_modules", "vendor", "Pods", ".gradle", ".tox", ".terraform", ".dart_tool"];
const ENDINGS: &[&str] = &["log", "lock", "map", "tsbuildinfo", "egg-info"];

/// Virtual environments carry the tag too, but no check makes them again.
pub fn is_cache(path: &Path) -> bool {
    is_one_of(CACHES, path) || (path.join("CACHEDIR.TAG").exists() && !is_virtual_environment(path))
}

pub fn is_build_output(path: &Path) -> bool {
    is_one_of(BUILD_OUTPUT, path)
}

/// Whether a path under the root is a tool's, or lies in a folder that is.
pub fn is_generated(root: &Path, path: &Path) -> bool {
    let is_named_so = |place: &Path| {
        is_build_output(place)
            || is_one_of(INSTALLED, place)
            || place.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known))
    };
    let is_marked_so = |place: &Path| is_cache(place) || is_virtual_environment(place);
    let mut places = path.ancestors().filter(|place| *place != Path::new(""));
    path.ancestors().any(is_named_so) || places.any(|place| is_marked_so(&root.join(place)))
}

fn is_virtual_environment(path: &Path) -> bool {
    path.join("pyvenv.cfg").exists()
}

pub fn is_one_of(names: &[&str], path: &Path) -> bool {
    names.iter().any(|name| path.ends_with(name))
}
