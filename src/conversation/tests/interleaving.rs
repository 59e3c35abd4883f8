//! Several threads at once, with their events in any order.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::select;

use super::simulation::Act::{self, *};
use super::simulation::{Client, Simulation, rules};
use crate::conversation::SnapshotJob;
use crate::jev::client::JevError;
use crate::ledger::records::RecordUpdate;
use crate::terms::Cause;

/// A random script. It leaves out the errors that tell of the upstream, since threads are meant to share what they
/// learn from those.
fn script() -> impl Strategy<Value = Vec<Act>> {
    let act = prop_oneof![
        6 => select(vec![Tool, Tool, Answer]),
        2 => select(vec![Say, Steer, Leave]),
        2 => (select(vec![Cause::Slip, Cause::Reasoning, Cause::Scope]), 0..2u64).prop_map(|(cause, defect)| Fail(cause, defect)),
        1 => select(vec![Pass, Escape]),
        2 => select(vec![JevPicks("luna"), JevPicks("sol/high"), JevPicks("astra"), JevFails(JevError::Timeout), JevFails(JevError::Unreachable)]),
        1 => select(vec![PinTo("terra/low"), Say]),
    ];
    // A second break in a row would rest the pair.
    let break_off = (select(vec![Cut, Interrupt]), select(vec![Tool, Answer, Say, Steer]));
    let acts = prop_oneof![12 => act.prop_map(|act| vec![act]), 1 => break_off.prop_map(|(act, next)| vec![act, next])];
    prop::collection::vec(acts, 0..25).prop_map(|acts| [vec![Say], acts.concat()].concat())
}

fn counts(numbers: impl Iterator<Item = u32>) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    numbers.for_each(|number| *counts.entry(number).or_default() += 1);
    counts
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::seeded() })]

    #[test]
    fn threads_do_not_disturb_each_other_and_everything_is_accounted_for_once(
        scripts in prop::collection::vec(script(), 2..5),
        order in prop::collection::vec(0..4usize, 0..600),
    ) {
        let clients = || scripts.iter().enumerate().map(|(number, script)| Client::new(&number.to_string(), script));
        let mut together = Simulation::new(rules());
        let mut running: Vec<Client> = clients().collect();
        for next in order {
            together.step(&mut running[next % scripts.len()]);
        }
        running.iter_mut().for_each(|client| together.play(client));
        for (mut alone, among_others) in clients().zip(&running) {
            Simulation::new(rules()).play(&mut alone);
            prop_assert_eq!(&alone.trace, &among_others.trace);
        }

        together.wait(SignedDuration::from_hours(8 * 24));
        let numbers = |of: fn(&RecordUpdate) -> Option<u32>| counts(together.records.iter().filter_map(of));
        let calls = numbers(|record| if let RecordUpdate::Call(number, _) = record { Some(*number) } else { None });
        let asked = numbers(|record| if let RecordUpdate::JevAsked(number, _) = record { Some(*number) } else { None });
        let answered = numbers(|record| if let RecordUpdate::JevAnswered(number, _) = record { Some(*number) } else { None });
        let opened = numbers(|record| if let RecordUpdate::Task(number, _) = record { Some(*number) } else { None });
        let closed = numbers(|record| if let RecordUpdate::TaskClosed(number) = record { Some(*number) } else { None });
        prop_assert_eq!(&calls, &counts(together.sent.iter().copied()));
        prop_assert_eq!(&asked, &answered);
        prop_assert!(opened.keys().eq(closed.keys()));
        prop_assert!([calls, asked, closed].iter().flatten().all(|(_, times)| *times == 1));
        for (index, record) in together.records.iter().enumerate() {
            if let RecordUpdate::TaskClosed(task) = record {
                let changes_later = together.records[index..].iter().any(|later| matches!(later, RecordUpdate::Task(number, _) if number == task));
                prop_assert!(!changes_later);
            }
        }

        let snapshots = |of: fn(&SnapshotJob) -> Option<u32>| counts(together.snapshots.iter().filter_map(of));
        prop_assert_eq!(
            snapshots(|job| if let SnapshotJob::Take { id, .. } = job { Some(id.0) } else { None }),
            snapshots(|job| if let SnapshotJob::Discard(id) = job { Some(id.0) } else { None })
        );
    }
}
