//! The npm package starts the binary, even under a package manager that hands scripts to Node.

use crate::support::programs::node_client;
use crate::support::world::World;

#[test]
fn yarn_4_starts_the_binary_and_not_node() {
    let mut world = World::new();
    world.set("YARN_ENABLE_NETWORK", "0");
    world.set("PACKAGE", concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/npm"));
    world.set("YARN", node_client(("@yarnpkg/cli-dist", "4.19.0")).join(".bin/yarn"));
    world.write_program("binary", "echo started with \"$@\"");
    world.shell(r#"cp -R "$PACKAGE" ../package; cd ../package; folder=binaries/$(uname -s)-$(uname -m); mkdir -p $folder; cp ../binary $folder/route-codex"#);
    world.write("project/package.json", r#"{"dependencies": {"route-codex": "file:../package"}}"#);
    world
        .try_shell(r#"touch yarn.lock; "$YARN" install && "$YARN" route-codex exec"#)
        .succeeded()
        .says("started with exec");
}
