//! A check can run on other files than the project's, in a twin of it: an overlay or, failing that, a copy.

use super::tested::{NO_SECOND_TRY, node_project, test};
use crate::support::openai::{run, say};
use crate::support::records::{AtStart, Outcome, Unverified};
use crate::support::world::World;

/// Makes the twin a copy, by moving our home into the project. An overlay cannot keep its files inside the folder that
/// it lies over.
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
        assert_eq!(world.outcome(), Outcome::unverified(Unverified::Preexisting), "{:#?}", world.first_verification());
        assert_eq!(world.read("project/node_modules/tool/written"), "x");
        let places = world.read("tmp/places");
        let twin = std::path::Path::new(places.lines().nth(1).unwrap());
        assert_eq!(twin == world.project, is_overlay, "{places}");
        assert_eq!(twin.exists(), is_overlay, "{places}");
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
        assert_eq!(world.outcome(), Outcome::PASS.after_corrections(1));
        assert_eq!(world.first_verification().checks[0].at_start == Some(AtStart::Passed), is_overlay);
    }
}

#[test]
fn a_suite_that_hangs_on_the_starting_files_is_given_up_long_before_the_checks_time_limit() {
    let world = World::new();
    world.write("project/Makefile", "test:\n\ttest -e new || sleep 100000\n\tfalse\n");
    world.configure(&format!("verify.timeout = '1h'\n{NO_SECOND_TRY}"));
    world.openai.script([run("touch new")]);
    world.run(&["exec", "work"]).says("FAIL");
    assert_eq!(world.first_verification().checks[0].at_start, Some(AtStart::Unknown));
}
