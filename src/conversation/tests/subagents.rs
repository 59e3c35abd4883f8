//! A root and its sub-agent, and what becomes of the verdict.

use super::simulation::Act::{self, *};
use super::simulation::{Client, HOST, Simulation, rules};
use crate::ledger::records::RecordUpdate;
use crate::routing::policy::DefaultOrWritten;
use crate::terms::Pair;

const AT_WORK: &str = "subagent_at_work";

/// The user's thread and one sub-agent, the scout, in one simulation.
struct Team {
    simulation: Simulation,
    root: Client,
    scout: Client,
}

impl Team {
    /// The root has done some work, and has spawned the scout.
    fn new() -> Self {
        let root = Client::new("a", &[]);
        let mut team = Self { simulation: Simulation::new(rules()), scout: root.subagent("scout"), root };
        team.root(&[Say, Tool, Collaborate("spawn_agent", "scout")]);
        team
    }

    fn root(&mut self, script: &[Act]) -> &mut Self {
        self.root.go_on(script);
        self.simulation.play(&mut self.root);
        self
    }

    fn scout(&mut self, script: &[Act]) -> &mut Self {
        self.scout.go_on(script);
        self.simulation.play(&mut self.scout);
        self
    }

    /// The verdict of the task that was recorded last, or why it has none.
    fn verdict(&self) -> String {
        let verdict = self.simulation.records.iter().rev().find_map(|record| match record {
            RecordUpdate::Task(_, task) => {
                Some(task.unverified.map_or(task.verdict.to_string(), |why| why.to_string()))
            }
            _ => None,
        });
        verdict.unwrap()
    }

    /// For each checkpoint that was closed, whether it left a backlog.
    fn backlogs(&self) -> Vec<bool> {
        self.simulation
            .checkpoints
            .iter()
            .map(|checkpoint| checkpoint.backlog_state != crate::conversation::BacklogState::Empty)
            .collect()
    }
}

#[test]
fn only_one_that_may_still_write_stands_in_the_way_of_a_verdict() {
    let oops = || Error(500, "server_error");
    let interrupt = |name| Collaborate("interrupt_agent", name);
    let cases: [(&[Act], &[Act], &str); 12] = [
        (&[Tool, Answer], &[], "PASS"),
        (&[Tool], &[], AT_WORK),
        // Between retries.
        (&[Cut], &[], AT_WORK),
        (&[Interrupt], &[], AT_WORK),
        (&[Tool, oops(), oops(), oops()], &[], AT_WORK),
        (&[Cut, Answer], &[], "PASS"),
        // It gave up, or the user interrupted it.
        (&[Cut, LogEnds], &[], "PASS"),
        (&[Tool, LogEnds], &[], "PASS"),
        // The root interrupted it, and there is no log.
        (&[Cut], &[interrupt("scout")], "PASS"),
        (&[Tool], &[interrupt("/root/scout")], "PASS"),
        (&[Tool], &[interrupt("other")], AT_WORK),
        (&[Tool], &[interrupt("/root/other/scout")], AT_WORK),
    ];
    for (scout, root, expected) in cases {
        assert_eq!(Team::new().scout(scout).root(root).root(&[Answer, Pass]).verdict(), expected, "{scout:?} {root:?}");
    }
    let mut woken = Team::new();
    woken.scout(&[Tool]).root(&[interrupt("scout")]).scout(&[Cut]);
    assert_eq!(woken.root(&[Answer, Pass]).verdict(), AT_WORK);
}

#[test]
fn a_call_that_was_open_at_the_interrupt_wakes_nobody_however_it_ends() {
    for (after, expected) in
        [(&[Tool][..], "PASS"), (&[Answer], "PASS"), (&[Cut], "PASS"), (&[Interrupt], "PASS"), (&[Tool, Tool], AT_WORK)]
    {
        let mut team = Team::new();
        team.scout(&[Stall]).root(&[Collaborate("interrupt_agent", "scout")]).scout(after);
        assert_eq!(team.root(&[Answer, Pass]).verdict(), expected, "{after:?}");
    }
}

#[test]
fn one_whose_first_call_waits_for_jev_is_at_work() {
    let mut team = Team::new();
    team.scout.go_on(&[Tool]);
    team.simulation.step(&mut team.scout);
    assert_eq!(team.root(&[Answer, Pass]).verdict(), AT_WORK);
}

#[test]
fn one_that_begins_late_voids_the_verdict_and_the_next_task_covers_its_work() {
    let mut during = Team::new();
    during.root(&[Answer]).root.go_on(&[Pass]);
    while during.verdict() != "cancelled" {
        during.simulation.step(&mut during.root);
    }
    during.scout(&[Tool, Answer]).root(&[]);
    assert_eq!(during.root.trace.last().unwrap(), AT_WORK);

    let mut after = Team::new();
    assert_eq!(after.root(&[Answer, Pass]).verdict(), "PASS");
    after.scout(&[Tool, Answer]);

    for mut team in [during, after] {
        assert_eq!(team.verdict(), AT_WORK);
        assert_eq!(team.root(&[Say, Tool, Answer, Pass]).verdict(), "PASS");
        assert!(team.backlogs().ends_with(&[true, false]), "{:?}", team.backlogs());
    }
}

#[test]
fn a_checkpoint_stays_open_until_the_last_of_them_has_stopped() {
    let mut team = Team::new();
    team.scout(&[Tool]).root(&[Answer, Pass, LogEnds]);
    assert!(team.backlogs().is_empty());
    team.scout(&[Answer]).root(&[LogEnds]);
    assert_eq!(team.backlogs(), [true]);
}

#[test]
fn work_that_one_does_off_the_host_is_verified_though_it_has_outlived_its_task() {
    let root = Client::new("a", &[]);
    let pairs = ["luna/high", HOST].map(|text| Pair::typed(text).unwrap());
    let mut rules = rules();
    rules.policy.pairs = DefaultOrWritten::Written(pairs.into());
    let mut team = Team { simulation: Simulation::new(rules), scout: root.subagent("scout"), root };
    team.root(&[JevPicks("astra"), Say, Collaborate("spawn_agent", "scout")]).scout(&[JevPicks("astra"), Tool]);
    // Jev is asked ahead, so its new choice holds only from the second call.
    team.root(&[Answer, Pass, Say, Tool]).scout(&[JevPicks("luna"), Tool, Tool, Answer]);
    assert_eq!(team.root(&[Answer, Pass]).verdict(), "PASS");
}
