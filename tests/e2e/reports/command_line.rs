//! Each way to spell a `report` command gives the same output, and each command has its own help.

use crate::support::world::World;

#[test]
fn each_command_has_its_own_help_and_may_be_left_out_or_be_in_any_case() {
    let world = World::new();
    world.run(&["exec", "hi"]).succeeded();
    let id = world.report().id.to_uppercase();
    let report = |line: &str| world.run(&["report"].into_iter().chain(line.split_whitespace()).collect::<Vec<_>>());

    for (line, plain) in [
        ("", "last"),
        ("--json", "last --json"),
        ("--project . --csv", "last --csv"),
        (&format!("{id} --json"), "last --json"),
        (&format!("show {id}-1"), "last"),
        ("LIST --limit 1", "list"),
        ("--since 1d --json Summary", "summary --json"),
    ] {
        assert_eq!(report(line).succeeded().stdout, report(plain).succeeded().stdout, "{line}");
    }

    report("--help").succeeded().says("summary").says("prune").never_says("--older-than");
    report("list --help").succeeded().says("route-codex report list").says("--limit").never_says("--otlp");
    report("prune --help").succeeded().says("--older-than");
    report("export --help").succeeded().says("--otlp").never_says("--csv");
    report(&format!("{id} --help")).succeeded().says("route-codex report show").never_says("--since");
    for (line, flag) in [("prune", "--older-than"), ("export --json", "--json"), ("--since 1d", "--since")] {
        report(line).exited(2).says(flag);
    }
    for age in ["3M", "3m"] {
        report(&format!("prune --older-than {age}")).exited(2).says("3mo for months");
    }
    report("prune --older-than 3mo").succeeded().says("Deleted 0 runs");
}
