//! Validates one finding against the statistics.

use insights_core::base::text::{validate_line, validate_paragraph};
use insights_core::model::claim::{Citation, Claim, MAX_LEAD_WORDS};
use insights_core::model::finding::{Action, Evidence, Finding, NumberSource, Statistic};
use insights_core::protocol::field_labels;
use serde_json::Value;

use crate::names::{NameKind, is_whole_token};
use crate::numbers::{self, NumberToken};
use crate::payload_index::{PayloadIndex, ResolvedPath};
use crate::sentence;

/// The fields that identify a row's subject, in priority order.
const SUBJECT_FIELDS: &[&str] = &["filePath", "toolName", "program", "subject", "agentType"];
/// The common lengths of an abbreviated session ID.
const SHORT_ID_LENGTHS: [usize; 3] = [7, 8, 13];

/// A failed check, classified by its effect.
pub(crate) enum ValidationError {
    /// Only this finding is dropped.
    DropFinding(String),
    /// The whole response is rejected.
    RejectResponse(String),
}

/// Validates `claim` and converts it to a finding. The text and citation checks, which drop only
/// this finding, run first, because a dropped finding's text is never displayed.
pub(crate) fn validate_claim(
    statistics: &PayloadIndex,
    claim: Claim,
) -> Result<Finding, ValidationError> {
    for (field_name, text) in [("action", &claim.action), ("cause", &claim.cause)] {
        validate_paragraph(text)
            .map_err(|error| ValidationError::DropFinding(format!("its {field_name} {error}")))?;
    }
    let mut citations: Vec<(&Citation, ResolvedPath)> = Vec::new();
    for citation in &claim.evidence {
        let resolved =
            resolve_citation(statistics, citation).map_err(ValidationError::DropFinding)?;
        if !citations.iter().any(|(existing, _)| existing.stats_key == citation.stats_key) {
            citations.push((citation, resolved));
        }
    }

    let action = claim.action.trim();
    let masked_texts =
        [action, claim.cause.trim()].map(|text| mask_names(statistics, &citations, text));
    let [masked_action, masked_cause] = masked_texts;
    let (masked_action, masked_cause) = (masked_action?, masked_cause?);
    let (lead, detail) = action.split_at(sentence::find_first_sentence_end(&masked_action));
    let words: Vec<&str> = lead.split_whitespace().collect();
    if words.len() > MAX_LEAD_WORDS {
        let word_count = words.len();
        return Err(ValidationError::RejectResponse(format!(
            "opens with {word_count} words, and the limit is {MAX_LEAD_WORDS}"
        )));
    }
    let mut number_tokens = numbers::parse_numbers(&masked_action);
    number_tokens.extend(numbers::parse_numbers(&masked_cause));
    if let Some(NumberToken { text, .. }) =
        number_tokens.iter().find(|number| !statistics.contains_number(number.quantity))
    {
        return Err(ValidationError::RejectResponse(format!(
            "contains the number {text}, which is not in the statistics"
        )));
    }
    let mut numbers = Vec::new();
    for number in &number_tokens {
        let unbound_error = || {
            ValidationError::DropFinding(format!(
                "contains the number {}, which is in none of the rows that it cites",
                number.text
            ))
        };
        let source = find_number_source(number, &citations).ok_or_else(unbound_error)?;
        if !numbers.contains(&source) {
            numbers.push(source);
        }
    }
    Ok(Finding {
        action: Action { lead: words.join(" "), detail: detail.trim().to_owned() },
        cause: claim.cause.trim().to_owned(),
        evidence: citations
            .iter()
            .map(|(citation, resolved)| build_evidence(citation, resolved))
            .collect(),
        numbers,
        id: claim.id,
        kind: claim.kind,
        confidence: claim.confidence,
        since_last_run: None,
        scan_metrics: None,
    })
}

/// Resolves the path of `citation`, and checks that the cited value equals the statistic.
fn resolve_citation<'a>(
    statistics: &'a PayloadIndex,
    citation: &'a Citation,
) -> Result<ResolvedPath<'a>, String> {
    let key = &citation.stats_key;
    let resolved = statistics
        .resolve_path(key)
        .ok_or_else(|| format!("cites `{key}`, which is not a statistic of a session"))?;
    let is_match = match (&citation.value, resolved.value) {
        (Statistic::Number(cited), Value::Number(actual)) => {
            cited == actual
                || (cited.is_f64() || actual.is_f64()) && cited.as_f64() == actual.as_f64()
        }
        (Statistic::Text(cited), Value::String(actual)) => {
            validate_line(cited).map_err(|error| format!("cites `{key}`, whose value {error}"))?;
            cited == actual
        }
        (_, Value::Number(_) | Value::String(_)) => false,
        _ => return Err(format!("cites `{key}`, which is not a number or a string")),
    };
    if !is_match {
        let cited = serde_json::json!(citation.value);
        return Err(format!("cites `{key}` as {cited}, but it is {}", resolved.value));
    }
    Ok(resolved)
}

/// Returns `text` with names masked, so that their digits and periods are not parsed as numbers or
/// sentence ends. Fails if it mentions a tool, project or file that is not in `citations`.
fn mask_names(
    statistics: &PayloadIndex,
    citations: &[(&Citation, ResolvedPath)],
    text: &str,
) -> Result<String, ValidationError> {
    let mut masked = text.to_owned();
    let mut mask_range = |range: std::ops::Range<usize>| {
        masked.replace_range(range.clone(), &"N".repeat(range.len()))
    };
    for mention in statistics.names.find_mentions(text) {
        let name = &text[mention.range.clone()];
        let uncited_kind = match mention.kind {
            _ if citations.iter().any(|(_, resolved)| resolved.value == name) => None,
            NameKind::Identifier => None,
            NameKind::Tool => Some("tool"),
            NameKind::Project => Some("project"),
            NameKind::File => Some("file"),
        };
        if let Some(uncited_kind) = uncited_kind {
            return Err(ValidationError::RejectResponse(format!(
                "names the {uncited_kind} `{name}` without citing it"
            )));
        }
        mask_range(mention.range);
    }
    for name in citations.iter().flat_map(|(_, resolved)| list_short_forms(resolved)) {
        let ranges = text.match_indices(name).map(|(offset, _)| offset..offset + name.len());
        ranges.filter(|range| is_whole_token(text, range.clone())).for_each(&mut mask_range);
    }
    Ok(masked)
}

/// Returns the forms of a cited value that contain digits: the value, its path suffixes, and
/// prefixes of its session ID.
fn list_short_forms<'a>(resolved: &ResolvedPath<'a>) -> impl Iterator<Item = &'a str> {
    let value = resolved.value.as_str().unwrap_or_default();
    let path_suffixes =
        value.match_indices(['/', '\\']).map(move |(offset, _)| &value[offset + 1..]);
    let session_id = resolved.top_level_item["sessionId"].as_str().unwrap_or_default();
    let id_prefixes =
        SHORT_ID_LENGTHS.into_iter().filter_map(move |length| session_id.get(..length));
    let path_suffixes = path_suffixes.filter(|suffix| suffix.parse::<f64>().is_err());
    path_suffixes.chain([value]).chain(id_prefixes).filter(|name| name.contains(char::is_numeric))
}

/// Returns the statistic that `number` matches: a cited value, or else a value in a cited row.
fn find_number_source(
    number: &NumberToken,
    citations: &[(&Citation, ResolvedPath)],
) -> Option<NumberSource> {
    let match_value = |field: &str, value: &Value, key: &dyn Fn() -> String| {
        let value = value.as_number().filter(|value| number.matches_statistic(field, value))?;
        Some(NumberSource { text: number.text.to_owned(), stats_key: key(), value: value.clone() })
    };
    let match_cited_value = |(citation, resolved): &(&Citation, ResolvedPath)| {
        match_value(resolved.field, resolved.value, &|| citation.stats_key.clone())
    };
    let match_in_row = |(_, resolved): &(&Citation, ResolvedPath)| {
        let path = resolved.row_path;
        let mut members = resolved.row.iter();
        members
            .clone()
            .find_map(|(field, value)| match_value(field, value, &|| format!("{path}.{field}")))
            .or_else(|| {
                members.find_map(|(field, list)| {
                    let mut items =
                        list.as_array().filter(|_| !number.is_count())?.iter().enumerate();
                    items.find_map(|(index, item)| {
                        match_value(field, item, &|| format!("{path}.{field}[{index}]"))
                    })
                })
            })
    };
    citations.iter().find_map(match_cited_value).or_else(|| citations.iter().find_map(match_in_row))
}

fn build_evidence(citation: &Citation, resolved: &ResolvedPath) -> Evidence {
    let to_display_text = |value: &Value| {
        value.as_str().filter(|text| validate_line(text).is_ok()).map(str::to_owned)
    };
    let subject = SUBJECT_FIELDS.iter().find_map(|field| resolved.row.get(*field));
    Evidence {
        label: field_labels::label_for_path(resolved.row_path, resolved.field).to_owned(),
        session_id: to_display_text(&resolved.top_level_item["sessionId"])
            .unwrap_or_else(|| "all".to_owned()),
        stats_key: citation.stats_key.clone(),
        value: resolved
            .value
            .as_number()
            .cloned()
            .map_or_else(|| citation.value.clone(), Statistic::Number),
        subject: subject.filter(|subject| *subject != resolved.value).and_then(to_display_text),
    }
}
