//! Classifies user messages as corrections with regular expressions.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::Serialize;

/// Only this many leading characters are classified. A correction comes early in a message, and
/// later text is usually pasted.
const MAX_PREFIX_CHARS: usize = 240;
const TERSE_LENGTH_LIMIT: usize = 60;

/// The way in which a message corrects the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CorrectionKind {
    /// The message specifies another tool or command.
    ToolRedirect,
    /// The message repeats an earlier instruction.
    Repeat,
    /// The message stops or redirects the work.
    Redirect,
    /// The message states that the agent was wrong.
    Explicit,
    /// The message states that the result is incomplete or excessive.
    Quality,
    /// The message is a short objection.
    Terse,
    /// The message follows a turn that the user interrupted.
    Interrupted,
}

impl CorrectionKind {
    /// Returns the serialized name.
    pub fn name(self) -> &'static str {
        match self {
            CorrectionKind::ToolRedirect => "tool-redirect",
            CorrectionKind::Repeat => "repeat",
            CorrectionKind::Redirect => "redirect",
            CorrectionKind::Explicit => "explicit",
            CorrectionKind::Quality => "quality",
            CorrectionKind::Terse => "terse",
            CorrectionKind::Interrupted => "interrupted",
        }
    }
}

/// The patterns of each kind, in priority order. `<` matches the start of a sentence, and `>` the
/// end of a clause.
#[rustfmt::skip]
const CORRECTION_PATTERNS: &[(CorrectionKind, &[&str])] = &[
    (CorrectionKind::ToolRedirect, &[
        r"<(no,? )?(just )?(use|run|try) [^.?!\n]{1,50}(\binstead\b|\brather than\b|, not\b)",
        r"<(no,? )?(just )?use [^ ]+( [^ ]+){0,2} (and )?not\b|<(no,? )?we (don't |always |only )?use \w+",
        r"^(no,? |please )?(don't|do not|never|stop) (use|using)\b|^(don't|do not|never) [^.?!\n]{1,50}[,;] (just )?use\b",
    ]),
    (CorrectionKind::Repeat, &[
        r"\bi('ve| have)? (already|just) (said|told|asked|mentioned|explained)\b",
        r"\b(i told you|(as|like) i (said|asked|mentioned|told)|how many times|you keep \w+ing)\b",
        r"<(once )?again(,|:| but\b)|\bfor the (second|third|fourth|last|\w+th) time\b",
        r"\bwhy (did|didn't|would|are|aren't|have|haven't) you\b",
        r"\byou('re| are) still\b|\byou \w+ [^.?!\n]{0,40}\bagain>",
    ]),
    (CorrectionKind::Redirect, &[
        r"<instead\b|\bi (only |just )?(said|asked|wanted) [^.?!\n]{1,60}\bnot\b|<i said\b|\bi only asked\b",
        r"<(stop|cancel|abort)(>| (that|this|it|now|there)\b)|<stop \w+ing\b",
        r"<(wait|hold on|hang on)([.!]*$|,? (no|don't|stop|that's not|not)\b)",
        r"\b(start (over|again)|(scratch|scrap) (that|this|it)|never ?mind|forget (that|it)|change of plans?)\b",
        r"<(undo|revert|roll back) (that|this|it|those|these|what|your|everything|(the|all) (last |the )?(change|edit))",
        r"<put (it|that|them) back\b|<go back to (the|what|how)\b|<leave [^.?!\n]{1,40} alone\b",
        r"^actually,? (no|don't|do not|let's not|stop|wait|use|i (meant|want))\b",
    ]),
    (CorrectionKind::Explicit, &[
        r"^(no|nope|nah)([,.!:;]+| -+| —) ?\S|^(no|nope) (i|you|that|that's|it|it's|the|this|don't|not|use|just|please|we|no)\b",
        r"\b(that|this|it|you)('s|'re| is| are| was) (still |all |just |completely |totally )?(wrong|incorrect|mistaken|not (right|correct|true|it|what|how|the))\b",
        r"\b(that|this) (isn't|wasn't) (right|correct|true|it|what|how|the)\b|<not what i\b|<wrong \w+|\byou \w+ the wrong\b",
        r"\bi meant\b|\bi (didn't|did not|never) (ask|say|mean|want|tell)\b|\byou misunderst|\bshould be [^.?!\n]{1,40}, not\b",
        r"\b(don't|do not|never) (ever )?do (that|this)\b|\btry (again|once more),? (but|with|without|and this)\b",
        r"\byou (shouldn't|should not|weren't supposed|were supposed|should have|broke)\b|\b(that|this|which) (breaks|broke)\b",
        r"<you (just )?(changed|removed|deleted|renamed|overwrote|dropped|hard-?coded|duplicated|reverted)\b",
        r"\b(make|made) (it|that|this) up\b|\bhallucinat|<(that|this) \w+ (doesn't|does not) exist\b",
        r"^(please )?(don't|do not|never) (ever )?(add|change|touch|edit|modify|delete|remove|commit|push|create|write|put|run)\b",
    ]),
    (CorrectionKind::Quality, &[
        r"\byou('ve| have)? (forgot|forgotten|missed|skipped|ignored|omitted|left out|didn't|did not|haven't|never)\b",
        r"(<|\b(that|this|it)('s| is) |\b(way|far|much) )(a bit |still )?too (verbose|long|short|wordy|complex|complicated|vague|many|much)\b",
        r"\bover-?engineer|\bover-?complicat|<(be )?(less verbose|more concise)\b",
        r"\b(that|this|it|your)( \w+)? (still )?(didn't|doesn't|did not|does not) (work|fix|help|compile|solve|satisfy|show|match)\b",
        r"\b(these|those|your) \w+ (don't|do not|didn't|aren't)\b",
        r"\b(isn't|aren't|(is|are|it's|they're) (still )?(not|never)) (included|detected|shown|showing|working|fixed|updated|displayed|applied)\b",
        r"\bstill (broken|fail|wrong|not\b|doesn't|does not|mis|crash|the same|get|see|throws)",
    ]),
    (CorrectionKind::Terse, &[
        r"^(ugh\W*)?(no+|nope|wrong|incorrect|again|redo|undo|revert|shorter|simpler|broken|ugh|wtf|try again)\W*$",
        r"^(not (that|this|there|like|quite)|same (error|problem|issue)|(doesn't|didn't|not) work)|^(the )?other \w+\W*$",
    ]),
];

/// Phrases that match a correction pattern but are not corrections. They are removed before
/// matching.
const FALSE_POSITIVES: &str = r"\bno,? (problem|worries|rush|thanks|thank you|need|all good|(that's|it's) (all|it|fine|ok|okay|good))\b|\bif (that|this|it|you)\b[^,.]*|\bwhy did you (choose|pick|go with)\b";
/// Messages that only resume the agent after an interruption.
const ACKNOWLEDGEMENT: &str = r"^((y|yes|yep|yeah|ok|okay|sure|thanks|thank you|please|sorry|continue|go|go on|go ahead|proceed|resume|carry on|keep going|great|good|lgtm|exit|quit)\b\W*)*$|^(\W|please |sorry\W*)*(continue|resume)\b|\bby (accident|mistake)\b|\baccidentally\b";

struct CompiledPatterns {
    corrections: RegexSet,
    kinds: Vec<CorrectionKind>,
    false_positives: Regex,
    acknowledgement: Regex,
}

static COMPILED_PATTERNS: LazyLock<CompiledPatterns> = LazyLock::new(|| {
    // ASCII classes compile many times faster.
    let expand = |pattern: &str| {
        let pattern = pattern
            .replace('<', r"(^|[.!?\n] *)((ok|okay|hmm|but|and|please),? )*")
            .replace('>', r"( *[,.!;\n]| *$)");
        pattern
            .replace(r"\b", r"(?-u:\b)")
            .replace(r"\w", "[a-z]")
            .replace(r"\W", "[ -/:-@]")
            .replace(r"\S", "[^ ]")
    };
    let flatten_patterns = || {
        CORRECTION_PATTERNS
            .iter()
            .flat_map(|(kind, patterns)| patterns.iter().map(move |pattern| (*kind, pattern)))
    };
    CompiledPatterns {
        corrections: RegexSet::new(flatten_patterns().map(|(_, pattern)| expand(pattern)))
            .expect("the regexes are valid"),
        kinds: flatten_patterns().map(|(kind, _)| kind).collect(),
        false_positives: Regex::new(&expand(FALSE_POSITIVES)).expect("the regex is valid"),
        acknowledgement: Regex::new(&expand(ACKNOWLEDGEMENT)).expect("the regex is valid"),
    }
});

/// The events immediately before a message.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MessageContext {
    /// Whether the user interrupted the turn or denied a call.
    pub follows_interruption: bool,
    /// Whether the agent's reply ended with a question, so that "no" is an answer and not a
    /// correction.
    pub follows_question: bool,
}

/// Returns the kind of correction that `message` is, or `None` if it is not a correction.
pub(super) fn classify_message(message: &str, context: MessageContext) -> Option<CorrectionKind> {
    // Slash commands, shell commands and tag-wrapped tool output are not addressed to the agent.
    let command =
        message.trim_start().strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    if message.trim_start().starts_with(['<', '!'])
        || command.is_some_and(|name| !name.contains(['/', '.']))
    {
        return None;
    }
    let prefix = normalize_prefix(message);
    let text = COMPILED_PATTERNS.false_positives.replace_all(&prefix, "");
    let mut text = text.trim();
    if context.follows_question && !context.follows_interruption {
        let after_negation = ["nope", "no"].iter().find_map(|negation| {
            text.strip_prefix(negation).filter(|rest| !rest.starts_with(char::is_alphabetic))
        });
        text = after_negation.unwrap_or(text).trim_start_matches([' ', ',', '.', '!']);
    }
    let mut kinds = COMPILED_PATTERNS
        .corrections
        .matches(text)
        .into_iter()
        .map(|pattern_index| COMPILED_PATTERNS.kinds[pattern_index]);
    let matched_kind =
        kinds.find(|&kind| kind != CorrectionKind::Terse || text.len() < TERSE_LENGTH_LIMIT);
    let is_rephrased = context.follows_interruption
        && !COMPILED_PATTERNS
            .acknowledgement
            .is_match(text.trim_start_matches([' ', ',', '.', '!']));
    matched_kind.or(is_rephrased.then_some(CorrectionKind::Interrupted))
}

/// Returns the start of `message` in lower case, without code blocks or block quotes, and with
/// apostrophes normalized.
fn normalize_prefix(message: &str) -> String {
    let prose =
        message.split("```").step_by(2).flat_map(str::lines).filter(|line| !line.starts_with('>'));
    let characters =
        prose.flat_map(|line| line.trim().chars().chain(['\n'])).take(MAX_PREFIX_CHARS);
    let text: String = characters.flat_map(char::to_lowercase).collect();
    [
        ("’", "'"),
        ("\u{a0}", " "),
        ("dont ", "don't "),
        ("didnt ", "didn't "),
        ("doesnt ", "doesn't "),
        ("thats ", "that's "),
    ]
    .iter()
    .fold(text, |text, (variant, canonical)| text.replace(variant, canonical))
}

/// Returns `true` if `a` and `b` share at least two significant words, and at least half of the
/// smaller set of them.
pub(super) fn is_similar(a: &str, b: &str) -> bool {
    const STOP_WORDS: &str = "the and but not you your don didn use please that this with for again instead just said told wrong why did are was have";
    let extract_significant_words = |text: &str| -> BTreeSet<String> {
        let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        words
            .filter(|word| {
                word.len() > 2 && !STOP_WORDS.split(' ').any(|stop_word| stop_word == word)
            })
            .collect()
    };
    let (a, b) = (extract_significant_words(a), extract_significant_words(b));
    let shared_count = a.intersection(&b).count();
    shared_count >= 2 && 2 * shared_count >= a.len().min(b.len())
}

#[cfg(test)]
mod tests {
    use super::CorrectionKind::*;
    use super::*;

    #[test]
    fn each_correction_kind_is_detected_by_its_patterns() {
        for (kind, messages) in [
            (
                Explicit,
                &[
                    "No, I meant the other file",
                    "That’s wrong",
                    "dont do that",
                    "try again but keep the tests",
                ][..],
            ),
            (
                Redirect,
                &[
                    "Instead, do it in SQL",
                    "I said tabs not spaces",
                    "stop",
                    "Cancel that",
                    "let's start over",
                ],
            ),
            (
                Repeat,
                &[
                    "again, but shorter",
                    "Why did you delete it?",
                    "I already told you to ask first",
                ],
            ),
            (
                Quality,
                &[
                    "way too verbose",
                    "You forgot the tests",
                    "Thanks. You missed one.",
                    "/src/a.rs: you forgot it",
                    "still failing",
                ],
            ),
            (
                ToolRedirect,
                &["use rg instead", "Don't use npm", "use pnpm, not npm", "we use uv here"],
            ),
            (Terse, &["no", "WRONG!", "shorter", "not that one"]),
        ] {
            for message in messages {
                assert_eq!(
                    classify_message(message, MessageContext::default()),
                    Some(kind),
                    "{message}"
                );
            }
        }
    }

    #[test]
    fn acknowledgements_new_tasks_and_pasted_text_are_not_corrections() {
        let after_interruption =
            MessageContext { follows_interruption: true, follows_question: false };
        for message in ["yes", "thanks", "continue", "no problem", "No worries, go on", "/clear"] {
            assert_eq!(
                [
                    classify_message(message, MessageContext::default()),
                    classify_message(message, after_interruption)
                ],
                [None; 2],
                "{message}"
            );
        }
        for message in [
            "Now add a stop button",
            "no, all good",
            "Wait, how does OAuth work?",
            "why do you think it is slow?",
            "stop the server",
            "See:\n```\nyou forgot x\n```",
            "If that is wrong, say so",
        ] {
            assert_eq!(classify_message(message, MessageContext::default()), None, "{message}");
        }
        assert_eq!(
            classify_message(
                "no, leave it",
                MessageContext { follows_interruption: false, follows_question: true }
            ),
            None
        );
        assert_eq!(classify_message("only the parser", after_interruption), Some(Interrupted));
    }
}
