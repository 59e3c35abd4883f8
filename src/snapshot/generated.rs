//! Files that tools write, as far as their names and marks tell.

use std::path::Path;

use crate::terms::ecosystems::is_among;

const ENDINGS: &[&str] = &["log", "lock", "map", "tsbuildinfo", "egg-info"];

/// Virtual environments carry the tag too, but no check makes them again.
pub fn is_cache(path: &Path) -> bool {
    is_among(|tools| tools.caches, path) || (path.join("CACHEDIR.TAG").exists() && !is_virtual_environment(path))
}

pub fn is_build_output(path: &Path) -> bool {
    is_among(|tools| tools.output, path)
}

/// Whether a path under the root is a tool's, or lies in a folder that is.
pub fn is_generated(root: &Path, path: &Path) -> bool {
    let is_named_so = |place: &Path| {
        is_build_output(place)
            || is_among(|tools| tools.dependencies, place)
            || place.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending == *known))
    };
    let is_marked_so = |place: &Path| is_cache(place) || is_virtual_environment(place);
    let mut places = path.ancestors().filter(|place| *place != Path::new(""));
    path.ancestors().any(is_named_so) || places.any(|place| is_marked_so(&root.join(place)))
}

fn is_virtual_environment(path: &Path) -> bool {
    path.join("pyvenv.cfg").exists()
}
