//! Whether an answer ends by asking something.

const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];

/// Its questions, without the claims around them. With no judge to tell a decision from a turn of phrase, only those
/// in its last paragraph count. A list of options is a part of the paragraph that introduces it.
pub fn closing_question(answer: &str, has_a_judge: bool) -> Option<String> {
    let is_an_option = |line: &&str| {
        line.trim_start()
            .split_once(' ')
            .is_some_and(|(mark, _)| matches!(mark, "-" | "*") || (mark.len() <= 3 && mark.ends_with(['.', ')'])))
    };
    let lines: Vec<&str> = answer.trim().lines().collect();
    let before_options = lines.iter().rposition(|line| !line.trim().is_empty() && !is_an_option(line)).unwrap_or(0);
    let start = lines[..before_options].iter().rposition(|line| line.trim().is_empty()).map_or(0, |blank| blank + 1);

    let pieces =
        lines[if has_a_judge { 0 } else { start }..].iter().flat_map(|line| line.split_inclusive(QUESTION_MARKS));
    let last_sentence = |piece: &'_ str| {
        let ends = [". ", "! ", "。"].into_iter().filter_map(|end| Some(piece.rfind(end)? + end.len()));
        piece[ends.max().unwrap_or(0)..].trim().to_owned()
    };
    let questions: Vec<_> = pieces.filter(|piece| piece.ends_with(QUESTION_MARKS)).map(last_sentence).collect();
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
            ("完成了。要删除旧表吗？", Some("要删除旧表吗？")),
        ] {
            assert_eq!(closing_question(answer, false).as_deref(), question, "{answer:?}");
        }
        let asked_earlier = "Tests pass. Drop the table?\n\n1. Drop\n2. Keep\n\nI recommend 1.";
        assert_eq!(closing_question(asked_earlier, true).as_deref(), Some("Drop the table?"));
    }
}
