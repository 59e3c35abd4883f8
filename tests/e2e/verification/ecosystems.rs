//! A small project for each test runner, run by the real tools. In each, the test `answers` expects a value of 42, and
//! the test `known` has always failed. Those that need a further toolchain are ignored here, and run by
//! `.ci/toolchains`.

use serde_json::json;

use crate::support::openai::{run, say};
use crate::support::programs::{node_with_binaries, python_with};
use crate::support::records::{Outcome, Unverified};
use crate::support::world::World;

/// Commits these files, and has the agent break the value in the first and then mend it. The check that is detected has
/// to hold `command`, and to tell the new failure from the old.
fn tells_a_break_from_an_old_failure(world: &World, command: &str, files: &[(&str, &str)]) {
    for (path, text) in files {
        world.write(&format!("project/{path}"), text);
    }
    world.shell("git add . && git commit -qm tests");
    let edit = |change: &str| run(&format!("sed -i '{change}' {}", files[0].0));
    world.openai.script([edit("s/42/41/"), say("Done."), edit("s/41/6 * 7/")]);
    let ran = world.run(&["exec", "work"]).succeeded();
    let first = world.first_verification();
    for (names, expected) in [(&first.failing_tests, "answers"), (&first.old_failures, "known")] {
        let [name] = &names[..] else { panic!("expected only {expected:?} in {names:?}: {first:#?}\n{}", ran.stderr) };
        assert_contains!(name.to_lowercase(), expected);
    }
    assert_contains!(first.checks[0].command, command);
    let task = world.task();
    assert_eq!(
        task.outcome(),
        Outcome::unverified(Unverified::Preexisting).after_corrections(1),
        "{:#?}",
        task.verifications
    );
    ran.never_says("a check rewrote");
}

/// A world whose home is empty, but in which Cargo still finds its toolchain.
fn with_toolchains() -> World {
    let mut world = World::new();
    let at_home = std::env::home_dir().unwrap().join(".rustup");
    world.set("RUSTUP_HOME", std::env::var_os("RUSTUP_HOME").unwrap_or(at_home.into()));
    world
}

#[test]
fn cargo() {
    tells_a_break_from_an_old_failure(
        &with_toolchains(),
        "cargo test",
        &[
            ("src/lib.rs", "pub const VALUE: u32 = 42;"),
            ("Cargo.toml", "[workspace]\n[package]\nname = 'answer'\nedition = '2021'"),
            (".gitignore", "target\nCargo.lock"),
            ("tests/a.rs", "#[test] fn known() { panic!() }"),
            ("tests/b.rs", "#[test] fn answers() { assert_eq!(answer::VALUE, 42) }"),
        ],
    );
}

#[test]
fn pytest_that_is_set_to_stop_at_the_first_failure() {
    let world = World::new();
    std::os::unix::fs::symlink(python_with("pytest", "9.0.2"), world.path("project/.venv")).unwrap();
    tells_a_break_from_an_old_failure(
        &world,
        "pytest",
        &[
            ("answer.py", "VALUE = 42"),
            ("pytest.ini", "[pytest]\naddopts = -x -r N"),
            (".gitignore", ".venv\n__pycache__"),
            (
                "answer_test.py",
                "import answer\ndef test_known(): assert 0\ndef test_answers(): assert answer.VALUE == 42",
            ),
        ],
    );
}

const SCRIPT: (&str, &str) = ("answer.js", "globalThis.value = 42");
const SCRIPT_TESTS: &str =
    "it('known', () => { throw Error() }); it('answers', () => { if (value != 42) throw Error() })";

fn with_runner(package: (&str, &str), arguments: &str) {
    let world = World::new();
    let script = format!("{}/.bin/{} {arguments}", node_with_binaries(package).display(), package.0);
    tells_a_break_from_an_old_failure(
        &world,
        "npm test",
        &[
            SCRIPT,
            ("package.json", &json!({"scripts": {"test": script}}).to_string()),
            (".gitignore", "node_modules"),
            ("test/answer.test.js", &format!("require('../answer'); {SCRIPT_TESTS}")),
        ],
    );
}

#[test]
#[ignore = "needs a further toolchain"]
fn jest() {
    with_runner(("jest", "30.2.0"), "");
}

#[test]
#[ignore = "needs a further toolchain"]
fn vitest() {
    with_runner(("vitest", "3.2.4"), "--globals");
}

#[test]
#[ignore = "needs a further toolchain"]
fn mocha() {
    with_runner(("mocha", "11.7.5"), "");
}

#[test]
#[ignore = "needs a further toolchain"]
fn pnpm_leaves_the_installed_packages_alone() {
    let world = World::new();
    let pnpm = node_with_binaries(("pnpm", "12.31.0")).join(".bin/pnpm");
    world.write_program("bin/pnpm", &format!("exec {} \"$@\"", pnpm.display()));
    world.write("project/package.json", r#"{"scripts": {"test": "node --test"}}"#);
    world.shell("pnpm install; mkdir -p node_modules/mine");
    tells_a_break_from_an_old_failure(
        &world,
        "pnpm test",
        &[
            SCRIPT,
            ("package.json", r#"{"scripts": {"test": "node --test"}, "dependencies": {"mine": "1"}}"#),
            (".gitignore", "node_modules"),
            ("answer.test.js", &format!("const it = require('node:test'); require('./answer'); {SCRIPT_TESTS}")),
        ],
    );
    assert!(world.path("project/node_modules/mine").exists());
}

#[test]
#[ignore = "needs a further toolchain"]
fn bun() {
    tells_a_break_from_an_old_failure(
        &World::new(),
        "bun test",
        &[
            SCRIPT,
            ("bunfig.toml", ""),
            ("answer.test.js", &format!("import {{ it }} from 'bun:test'; import './answer'; {SCRIPT_TESTS}")),
        ],
    );
}

#[test]
#[ignore = "needs a further toolchain"]
fn deno() {
    tells_a_break_from_an_old_failure(
        &World::new(),
        "deno test",
        &[
            SCRIPT,
            ("deno.json", "{}"),
            ("answer_test.js", &format!("import './answer.js'; const it = Deno.test; {SCRIPT_TESTS}")),
        ],
    );
}

#[test]
#[ignore = "needs a further toolchain"]
fn go() {
    let tests = "package answer\nimport \"testing\"\nfunc TestKnown(t *testing.T) { t.Fail() }
        func TestAnswers(t *testing.T) { if Value != 42 { t.Fail() } }";
    tells_a_break_from_an_old_failure(
        &World::new(),
        "go test",
        &[
            ("answer.go", "package answer\nvar Value = 42"),
            ("go.mod", "module answer\ngo 1.20"),
            ("answer_test.go", tests),
        ],
    );
}

#[test]
#[ignore = "needs a further toolchain"]
fn rspec() {
    let tests =
        "require 'answer'\ndescribe('value') { it('known') { fail }; it('answers') { expect(VALUE).to eq 42 } }";
    tells_a_break_from_an_old_failure(
        &World::new(),
        "rspec",
        &[("lib/answer.rb", "VALUE = 42"), ("spec/answer_spec.rb", tests)],
    );
}

#[test]
#[ignore = "needs a further toolchain"]
fn rake() {
    for (library, class) in [("minitest/autorun", "Minitest::Test"), ("test/unit", "Test::Unit::TestCase")] {
        let tests = format!(
            "require '{library}'; require 'answer'
            class T < {class}; def test_known = flunk; def test_answers = assert_equal(42, VALUE); end"
        );
        tells_a_break_from_an_old_failure(
            &World::new(),
            "rake test",
            &[
                ("lib/answer.rb", "VALUE = 42"),
                ("Rakefile", "require 'rake/testtask'; Rake::TestTask.new"),
                ("test/test_answer.rb", &tests),
            ],
        );
    }
}

#[test]
#[ignore = "needs a further toolchain"]
fn cmake() {
    let build = "cmake_minimum_required(VERSION 3.20)\nproject(answer C)\nenable_testing()
        add_executable(answers test_answer.c)\nadd_test(answers answers)\nadd_test(known false)";
    for has_a_build_folder in [false, true] {
        let world = World::new();
        let files = [
            ("answer.h", "#define VALUE 42"),
            ("CMakeLists.txt", build),
            (".gitignore", "build"),
            ("test_answer.c", "#include \"answer.h\"\nint main(void) { return VALUE != 42; }"),
        ];
        if has_a_build_folder {
            for (path, text) in files {
                world.write(&format!("project/{path}"), text);
            }
            world.shell("cmake -B build && cmake --build build");
        }
        tells_a_break_from_an_old_failure(&world, "ctest", &files);
        assert_eq!(world.path("project/build").exists(), has_a_build_folder);
    }
}

#[test]
#[ignore = "needs a further toolchain"]
fn phpunit() {
    let tests = "<?php require 'answer.php'; class ValueTest extends PHPUnit\\Framework\\TestCase {
        function testKnown() { $this->fail(); } function testAnswers() { $this->assertSame(42, VALUE); } }";
    tells_a_break_from_an_old_failure(
        &World::new(),
        "phpunit",
        &[
            ("answer.php", "<?php const VALUE = 42;"),
            (
                "phpunit.xml",
                "<phpunit><testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites></phpunit>",
            ),
            ("tests/ValueTest.php", tests),
        ],
    );
}

const JAVA: [(&str, &str); 3] = [
    ("src/main/java/Answer.java", "class Answer { static int value = 42; }"),
    (
        "src/test/java/ValueTest.java",
        "import org.junit.*; public class ValueTest { @Test public void known() { Assert.fail(); }
         @Test public void answers() { Assert.assertEquals(42, Answer.value); } }",
    ),
    (".gitignore", "target\nbuild\n.gradle"),
];

#[test]
#[ignore = "needs a further toolchain"]
fn maven() {
    let project = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
        <properties><maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
        </project>";
    // Debian's packages stand in for the dependencies that a user has fetched.
    let fetched = (".mvn/maven.config", "-Dmaven.repo.local=/usr/share/maven-repo");
    tells_a_break_from_an_old_failure(&World::new(), "mvn", &[&JAVA[..], &[("pom.xml", project), fetched]].concat());
}

#[test]
#[ignore = "needs a further toolchain"]
fn gradle() {
    let build = "plugins { id 'java' }
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }";
    let settings = [("build.gradle", build), ("settings.gradle", "")];
    tells_a_break_from_an_old_failure(&World::new(), "gradle", &[&JAVA[..], &settings].concat());
}

#[test]
fn deleting_a_crates_only_tests_does_not_make_its_check_go_away() {
    let world = with_toolchains();
    world.write("project/Cargo.toml", "[workspace]\n[package]\nname = 'answer'\nedition = '2021'");
    world.write("project/.gitignore", "target\nCargo.lock");
    let test = "#[cfg(test)]\n#[test] fn answers() { assert_eq!(VALUE, 42) }";
    world.write("project/src/lib.rs", format!("pub const VALUE: u32 = 42;\n{test}"));
    world.shell("git add . && git commit -qm tests");
    world.openai.script([run("echo 'pub const VALUE: u32 = 41;' >src/lib.rs")]);
    world.run(&["exec", "work"]).succeeded();
    assert_eq!(world.outcome(), Outcome::unverified(Unverified::TestsChanged));
    assert_eq!(world.first_verification().changed_tests, ["src/lib.rs"]);
}
