//! Whether a turn that has stopped is verified, and with what.

use std::sync::LazyLock;

use regex::Regex;

use super::calls::Calls;
use super::context::Context;
use super::job::{IfUnchanged, Job, UsualTests};
use super::task::Task;
use super::threads::{Thread, Threads};
use crate::routing::disclosure::Said;
use crate::terms::{Detection, Pair, Unverified};

/// Captures the mark that ends a question. Code and the start of a URL's query are matched too, so that a mark inside
/// one is passed over.
static QUESTION_MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)```.*?```|`[^`\n]*`|\?(?-u:\w)|([?？؟])").expect("the pattern is valid"));

/// The job that examines a task's work, or the reason why the task is not examined.
pub fn job_for(
    task: &Task,
    threads: &Threads,
    calls: &Calls,
    off: bool,
    context: &Context<'_>,
) -> Result<Job, Unverified> {
    let rules = &context.rules.verification;
    if !rules.is_enabled(off) {
        return Err(Unverified::Disabled);
    }
    let work = task.work();
    let setup = work.setup.as_ref().ok_or(Unverified::NoSnapshot)?;
    let configured = if off { Vec::new() } else { setup.checks.clone().ok_or(Unverified::BadProjectFile)? };
    let root = threads.root().ok_or(Unverified::Unfinished)?;
    let if_unchanged = if_unchanged(task, root, context);
    if if_unchanged == IfUnchanged::Skip {
        if !task.used_tools() {
            return Err(Unverified::NoChanges);
        }
        let is_wanted = rules.always || work.left_host || work.has_failed || !configured.is_empty();
        if !is_wanted {
            return Err(Unverified::NotRouted);
        }
    }
    if !threads.subagents_at_work(calls).is_empty() {
        return Err(Unverified::SubagentAtWork);
    }

    let judge = if off { None } else { judge(threads, context) };
    let usual_tests = match rules.detection {
        Detection::InEveryClient | Detection::OnlyInExec if context.rules.interface.is_batch() => UsualTests::Run,
        Detection::InEveryClient if setup.is_trusted => UsualTests::RunGuarded,
        _ => UsualTests::Withheld,
    };
    let transcript = &root.transcript;
    Ok(Job {
        task: task.number,
        thread: threads.root_id().clone(),
        folder: setup.folder.clone(),
        snapshot: task.snapshot(),
        checks: [rules.flag_checks.clone(), configured].concat(),
        usual_tests,
        judge_can_reject: work.can_be_rejected_by(judge.as_ref(), &context.rules.prices),
        closing_question: root.last_answer.as_deref().and_then(|answer| closing_question(answer, judge.is_some())),
        judge,
        reuses_checks: false,
        inherits_work: task.has_inherited_work(),
        if_unchanged,
        request: transcript.request().iter().map(Said::whole).collect(),
        earlier_words: transcript.earlier_words().iter().map(Said::whole).collect(),
        piped_data: transcript.piped_data(),
        proposal: transcript.exchange().answer(),
        began: setup.began,
        subagents: threads.subagents_since(setup.began),
        surroundings: transcript.surroundings(),
    })
}

/// The pair that judges. The host stands in for a configured judge that the upstream will not serve.
pub fn judge(threads: &Threads, context: &Context<'_>) -> Option<Pair> {
    let wanted = context.rules.verification.judge.clone()?;
    match context.upstream.rest_of(&wanted) {
        Some(_) => threads.root()?.host.clone(),
        None => Some(wanted),
    }
}

/// What verification should do if the task turns out to have changed nothing.
fn if_unchanged(task: &Task, root: &Thread, context: &Context<'_>) -> IfUnchanged {
    // A task that has failed is always verified again, so that undoing the work is no way out.
    if context.rules.verification.is_demanded() || task.escalation().cycle() > 0 {
        return IfUnchanged::Verify;
    }
    // A cheaper model than the user's may have stopped short of a change that the request called for.
    let prices = &context.rules.prices;
    let is_cheaper =
        |model: &str, host: &str| prices.is_no_dearer_model(model, host) && !prices.is_no_dearer_model(host, model);
    let ran_on_cheaper_model =
        root.host.as_ref().is_some_and(|host| task.work().models.iter().any(|model| is_cheaper(model, &host.model)));
    if task.needs_change() && ran_on_cheaper_model && root.transcript.surroundings().can_write() {
        IfUnchanged::Doubt
    } else {
        IfUnchanged::Skip
    }
}

/// The questions in the agent's last answer, without the claims around them, which the judge must not see.
///
/// A judge can tell a real question from a turn of phrase, so it gets those of the whole answer. With no judge, only
/// the questions in the last paragraph count. A list of options is part of the paragraph that introduces it.
fn closing_question(answer: &str, has_a_judge: bool) -> Option<String> {
    let is_an_option = |line: &&str| {
        line.trim_start()
            .split_once(' ')
            .is_some_and(|(mark, _)| matches!(mark, "-" | "*") || (mark.len() <= 3 && mark.ends_with(['.', ')'])))
    };
    let answer = answer.trim();
    let lines: Vec<&str> = answer.split_inclusive('\n').collect();
    let before_options = lines.iter().rposition(|line| !line.trim().is_empty() && !is_an_option(line)).unwrap_or(0);
    let start = lines[..before_options].iter().rposition(|line| line.trim().is_empty()).map_or(0, |blank| blank + 1);
    let counts_from = if has_a_judge { 0 } else { lines[..start].iter().map(|line| line.len()).sum() };

    // The whole answer is searched either way, since a block of code can begin before the last paragraph.
    let marks = QUESTION_MARK.captures_iter(answer).filter_map(|token| token.get(1));
    let mut questions = Vec::new();
    let mut after_last_question = counts_from;
    for mark in marks.filter(|mark| mark.start() >= counts_from) {
        let piece = &answer[after_last_question..mark.end()];
        let ends = [". ", "! ", "。", "\n"].into_iter().filter_map(|end| Some(piece.rfind(end)? + end.len()));
        questions.push(piece[ends.max().unwrap_or(0)..].trim());
        after_last_question = mark.end();
    }
    (!questions.is_empty()).then(|| questions.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_questions_at_the_end_are_kept() {
        for (answer, question) in [
            ("", None),
            ("Why did it fail? A typo.\n\nFixed.", None),
            ("All tests pass. Shall I drop the old table? It is unused.", Some("Shall I drop the old table?")),
            ("Done.\r\n\r\nKeep `a.rs`? Or move it?\r\n", Some("Keep `a.rs`? Or move it?")),
            ("Done.\n\nWhich do you want?\n\n1. Drop it\n2. Keep it", Some("Which do you want?")),
            ("All tests pass, and I replaced unwrap with `?`.", None),
            ("All tests pass at http://localhost/a?page=2 now.", None),
            ("It is now:\n```rust\nlet a = read()?;\n```", None),
            ("It is now:\n```rust\nopen();\n\nlet a = read()?;\n```", None),
            ("Done.\n**Shall I use `?` here?**", Some("**Shall I use `?` here?")),
            ("完成了。要删除旧表吗？", Some("要删除旧表吗？")),
        ] {
            assert_eq!(closing_question(answer, false).as_deref(), question, "{answer:?}");
        }
        let asked_earlier = "Tests pass. Drop the table?\n\n1. Drop\n2. Keep\n\nI recommend 1.";
        assert_eq!(closing_question(asked_earlier, true).as_deref(), Some("Drop the table?"));
    }
}
