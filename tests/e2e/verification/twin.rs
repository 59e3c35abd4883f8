//! The twin, in which a check runs on other files than the project's, in both of its forms.

use serde_json::json;

use super::corrections::outcome;
use super::tested::{NO_SECOND_TRY, node_project, test, verification};
use crate::support::openai::{run, say};
use crate::support::world::World;

/// An overlay cannot keep its files inside the folder that it lies over, so this leaves only the copy.
fn without_an_overlay(world: &mut World) {
    world.write("project/.git/info/exclude", "ours\n");
    world.set("ROUTE_CODEX_HOME", world.path("project/ours"));
}

#[test]
fn either_form_has_the_ignored_files_and_leaves_the_project_alone() {
    for is_overlay in [true, false] {
        let places = "require('fs').appendFileSync(`${process.env.TMPDIR}/places`, `${process.cwd()}\\n`)";
        let writes = "require('fs').appendFileSync('node_modules/tool/written', require('tool'))";
        let mut world =
            node_project(&[test("known", "assert.fail()"), test("where", places), test("writes", writes)].concat());
        world.write("project/.gitignore", "node_modules\n");
        world.write("project/node_modules/tool/index.js", "module.exports = 'x'");
        if !is_overlay {
            without_an_overlay(&mut world);
        }
        world.openai.script([run("echo '// Why.' >>answer.js")]);
        world.run(&["exec", "work"]).succeeded();
        assert_eq!(outcome(&world), json!(["UNVERIFIED", "preexisting", 0, null]), "{}", verification(&world, 0));
        assert_eq!(world.read("project/node_modules/tool/written"), "x");
        let places = world.read("tmp/places");
        let twin = std::path::Path::new(places.lines().nth(1).unwrap());
        assert_eq!((twin == world.project, twin.exists()), (is_overlay, is_overlay), "{places}");
    }
}

#[test]
fn code_that_is_reached_by_its_full_path_makes_no_break_look_old() {
    for is_overlay in [true, false] {
        let mut world = node_project("");
        // An editable install works like this.
        world.shell(r#"sed -i "s|\.\./answer|$PWD/answer|" test/*.js"#);
        if !is_overlay {
            without_an_overlay(&mut world);
        }
        world.openai.script([
            run("echo 'exports.value = 41' >answer.js"),
            say("Done."),
            run("git show HEAD:answer.js | sed 's/42/6 * 7/' >answer.js"),
        ]);
        world.run(&["exec", "work"]).succeeded();
        assert_eq!(outcome(&world), json!(["PASS", null, 1, null]));
        assert_eq!(verification(&world, 0)["checks"][0]["at_start"] == "passed", is_overlay);
    }
}

#[test]
fn a_suite_that_hangs_on_the_starting_files_is_given_up_long_before_the_checks_time_limit() {
    let world = World::new();
    world.write("project/Makefile", "test:\n\ttest -e new || sleep 100000\n\tfalse\n");
    world.configure(&format!("verify.timeout = '1h'\n{NO_SECOND_TRY}"));
    world.openai.script([run("touch new")]);
    world.run(&["exec", "work"]).says("FAIL");
    assert_eq!(verification(&world, 0)["checks"][0]["at_start"], "unknown");
}
