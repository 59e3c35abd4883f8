//! Recognises the files that tools write, by their names and by marker files. The names come from [`ECOSYSTEMS`].

use std::path::Path;

use crate::terms::ecosystems::{ECOSYSTEMS, Ecosystem, is_among};

/// The extensions of files and folders that tools write, in any language.
const GENERATED_EXTENSIONS: &[&str] = &["log", "lock", "map", "tsbuildinfo", "egg-info"];

/// Whether a path is a tool's cache, by its name or its `CACHEDIR.TAG`. A virtual environment carries that tag too, but
/// does not count, since no check makes it again.
pub fn is_cache(path: &Path) -> bool {
    is_among(|tools| tools.caches, path) || (path.join("CACHEDIR.TAG").exists() && !is_virtual_environment(path))
}

/// Whether a path is named as a build's output. A name such as `out` can as well hold someone's results, and counts
/// only beside a manifest.
pub fn is_build_output(path: &Path) -> bool {
    let is_output_of = |tools: &Ecosystem| {
        tools.output_beside_manifest.iter().any(|name| path.ends_with(name))
            && tools.manifests.iter().any(|manifest| path.with_file_name(manifest).exists())
    };
    is_among(|tools| tools.output, path) || ECOSYSTEMS.iter().any(is_output_of)
}

/// Whether a path under the root looks like a tool's, or lies in a folder that does: it [can be made
/// again](can_be_made_again), or has an extension such as `.log`.
pub fn is_generated(root: &Path, path: &Path) -> bool {
    let has_ending = |place: &Path| {
        place.extension().is_some_and(|ending| GENERATED_EXTENSIONS.iter().any(|known| ending == *known))
    };
    path_and_folders(path).any(has_ending) || can_be_made_again(root, path)
}

/// Whether a path under the root is build output, a cache or an installed dependency, or lies in one.
pub fn can_be_made_again(root: &Path, path: &Path) -> bool {
    path_and_folders(path).any(|place| is_build_output(&root.join(place))) || is_installed_or_cached(root, path)
}

/// Whether a path under the root is a cache or a folder of installed dependencies, or lies in one.
pub fn is_installed_or_cached(root: &Path, path: &Path) -> bool {
    is_installed(root, path) || path_and_folders(path).any(|place| is_cache(&root.join(place)))
}

/// Whether a path under the root is a folder of installed dependencies, or lies in one.
pub fn is_installed(root: &Path, path: &Path) -> bool {
    path_and_folders(path).any(|place| is_among(|tools| tools.dependencies, place))
        || path_and_folders(path).any(|place| is_virtual_environment(&root.join(place)))
}

/// A relative path, and then each folder between it and its root.
fn path_and_folders(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().filter(|place| *place != Path::new(""))
}

fn is_virtual_environment(path: &Path) -> bool {
    path.join("pyvenv.cfg").exists()
}
