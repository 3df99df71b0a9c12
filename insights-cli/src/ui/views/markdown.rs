//! Renders a finding set as Markdown. Text from models and transcripts is escaped.

use insights_app::display::messages;
use insights_core::base::text::{collapse_whitespace, escape_line, pluralize};
use insights_core::model::finding::FindingSet;

pub fn render_markdown_finding_set(set: &FindingSet) -> String {
    let mut blocks = vec![format!(
        "# {}",
        escape_markdown(&(messages::format_title(&set.verdict) + &messages::format_subtitle(set)))
    )];
    if let Some(summary) = &set.scan {
        blocks.push(escape_markdown(&format!(
            "{}. {}",
            messages::format_headline(set, summary),
            messages::format_price_note(&summary.spend.price_date)
        )));
        let rows = summary.breakdown.iter().map(|share| {
            format!(
                "\n| {} | {} |",
                share.kind.title(),
                escape_markdown(&messages::format_amount(share.amount))
            )
        });
        blocks.push(format!("| Waste kind | Amount |\n|---|---|{}", rows.collect::<String>()));
    }
    for (number, finding) in (1..).zip(&set.verdict.findings) {
        blocks.push(format!("## {number}. {}", escape_markdown(&finding.action.lead)));
        blocks.push(format!("*{}*", messages::format_tags(finding)));
        blocks.extend(
            finding
                .scan_metrics
                .as_ref()
                .map(|metrics| escape_markdown(&messages::format_impact(metrics))),
        );
        blocks.extend(
            Some(escape_markdown(&finding.action.detail)).filter(|detail| !detail.is_empty()),
        );
        blocks.push(format!("**Cause:** {}", escape_markdown(&finding.cause)));
        let rows = finding.evidence.iter().map(|row| {
            let cells = [
                &row.label,
                &messages::format_evidence_value(row),
                row.subject.as_deref().unwrap_or_default(),
                &row.session_id,
            ];
            format!("\n| {} |", cells.map(escape_markdown).join(" | "))
        });
        blocks.push(format!(
            "| Statistic | Value | Subject | Session |\n|---|---|---|---|{}",
            rows.collect::<String>()
        ));
    }
    if let Some(refusal) = &set.verdict.refusal {
        blocks.push(format!("**{}:** {}", refusal.step.name(), escape_markdown(&refusal.reason)));
        blocks.push(escape_markdown(&refusal.hint));
    }
    if set.verdict.rejected > 0 {
        blocks.push(format!("## {} dropped", pluralize(set.verdict.rejected, "finding")));
        let items = set.verdict.dropped.iter().map(|dropped| {
            format!("- finding {}: {}", dropped.position, escape_markdown(&dropped.reason))
        });
        blocks.push(items.collect::<Vec<_>>().join("\n"));
    }
    let notes = set.scan.as_ref().map_or_else(
        || messages::format_footer(set),
        |summary| messages::format_notes(set, summary),
    );
    blocks.extend(notes.iter().map(|line| escape_markdown(line)));
    blocks.join("\n\n") + "\n"
}

/// Collapses `text` to one line and escapes all Markdown syntax except balanced inline code spans.
pub fn escape_markdown(text: &str) -> String {
    let line = collapse_whitespace(text);
    let line = escape_line(&line);
    let preserve_code_spans =
        line.matches('`').count().is_multiple_of(2) && !line.contains("``") && !line.contains('|');
    let (mut escaped, mut in_code) = (String::new(), false);
    for (offset, c) in line.char_indices() {
        let is_list_marker = matches!(c, '-' | '+' | '=') && offset == 0
            || matches!(c, '.' | ')')
                && line[..offset].parse::<u64>().is_ok()
                && line[offset + 1..].starts_with(' ');
        if c == '`' && preserve_code_spans {
            in_code = !in_code;
        } else if !in_code && (is_list_marker || "\\`*_[]<>|#&~$".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escape_markdown;

    #[test]
    fn escapes_markdown_syntax_outside_code_spans() {
        assert_eq!(
            escape_markdown("- ![x](http://a) <img>\n# a|b"),
            r"\- !\[x\](http://a) \<img\> \# a\|b"
        );
        assert_eq!(escape_markdown("1. `a_b` 2.5 *x*"), r"1\. `a_b` 2.5 \*x\*");
        assert_eq!(escape_markdown("`a` `<b>"), r"\`a\` \`\<b\>");
    }
}
