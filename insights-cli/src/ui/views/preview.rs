//! Renders the preview of a model request: its content, size, cost and destination.

use std::path::PathBuf;

use insights_app::display::format;
use insights_app::{Job, Plan, Preview};
use insights_core::base::text::{format_integer, format_usd, pluralize};
use insights_core::model::finding::WindowSummary;
use insights_core::protocol::investigation::InvestigationMode;
use insights_spawn::cli::discovery::AgentCliKind;

use crate::ui::output::{BOLD, DIM, ERROR, StyledText, TerminalOutput, WARNING, styled};

pub fn render_preview(preview: &Preview) -> TerminalOutput {
    let mut output = TerminalOutput::for_stderr();
    let agent = format!("{} {}", preview.agent.title(), preview.agent.version);
    let (title, mut rows): (_, Vec<(&str, StyledText)>) = match &preview.job {
        Job::Run { window, omitted_row_count } => {
            let omission_note = (*omitted_row_count > 0)
                .then(|| format!("; {} omitted", pluralize(*omitted_row_count, "minor row")));
            let content = "statistics, with file paths and tool names; no conversation text";
            let content = content.to_owned() + &omission_note.unwrap_or_default();
            (
                "Request to",
                vec![
                    ("Sessions", format_session_window(window).into()),
                    ("Content", content.into()),
                ],
            )
        }
        Job::Investigate { mode, workspace, simple_mode_reason } => {
            output.push_paragraph(0, [(&preview.text).into()]);
            output.push_newline();
            let mut rows = vec![("Mode", describe_mode(*mode).into())];
            rows.extend(
                simple_mode_reason.iter().map(|reason| ("Reason", styled(WARNING, reason))),
            );
            rows.push(("Directory", workspace.display().to_string().into()));
            rows.push(("Also sent", "any file that the agent reads in that directory".into()));
            ("Read-only investigation with the prompt above, using", rows)
        }
        Job::Staged(plan) => {
            let stage_note = match plan.later_stages.len() {
                0 => String::new(),
                later_count => {
                    format!(
                        ": {} now, then {later_count} based on the responses",
                        plan.first_stage.len()
                    )
                }
            };
            let mut rows = vec![
                (
                    "Content",
                    styled(
                        WARNING,
                        format!("{}. Keys, tokens and passwords are masked.", plan.content),
                    ),
                ),
                ("Requests", format!("{}{stage_note}", plan.request_count()).into()),
            ];
            let format_read_access = |directory: &PathBuf| {
                styled(
                    WARNING,
                    format!("any file that the agent reads in {}, unmasked", directory.display()),
                )
            };
            rows.extend(
                plan.readable_dir
                    .iter()
                    .map(|directory| ("Also sent", format_read_access(directory))),
            );
            rows.extend(
                plan.budget_usd
                    .map(|usd| ("Budget", format!("at most {}", format_usd(usd)).into())),
            );
            ("Request to", rows)
        }
    };
    output.push_paragraph(0, [styled(BOLD, format!("{title} {agent}"))]);
    let byte_count_text = match &preview.job {
        Job::Staged(plan) if plan.request_count() > 1 => String::new(),
        _ => pluralize(preview.text.len(), "byte") + ", ",
    };
    rows.push((
        "Size",
        format!("{byte_count_text}about {} tokens", format_integer(preview.estimated_tokens))
            .into(),
    ));
    rows.extend(preview.estimate.iter().map(|estimate| {
        let cost = format_usd(estimate.cost_usd.max(0.01));
        (
            "Cost",
            format!("about {cost} at the list price of {}, plus the response", estimate.model)
                .into(),
        )
    }));
    if preview.agent.kind == AgentCliKind::Codex {
        rows.push((
            "Also sent",
            "your global AGENTS.md, if you have one; Codex always adds it".into(),
        ));
    }
    rows.push(("Model", preview.model.as_deref().unwrap_or("the CLI's default").into()));
    let retry_conditions = ["if the response is not JSON", "if the response fails validation"];
    for (condition, note) in retry_conditions.into_iter().zip(&preview.repair_notes) {
        rows.push(("Retry", styled(DIM, format!("{condition}, appending: “{note}”"))));
    }
    rows.push(("Command", styled(DIM, format_command_line(preview))));
    rows.extend(preview.refusal.iter().map(|refusal| ("Refused", styled(ERROR, &refusal.reason))));
    for (label, text) in rows {
        output.push_hanging_paragraph(styled(DIM, format!("  {label:<11}")), [text]);
    }
    output.push_newline();
    output
}

pub fn format_full_request(preview: &Preview) -> String {
    if let Job::Staged(plan) = &preview.job { format_stages(plan) } else { preview.text.clone() }
}

/// Formats the exact text of each first-stage request, followed by the prompts of later stages. A
/// plan with one request has no heading.
pub fn format_stages(plan: &Plan) -> String {
    let first_stage = plan.first_stage.iter().map(|text| ("exact text", text));
    let later_stages = plan.later_stages.iter().map(|stage| ("prompt only", &stage.prompt));
    let format_request =
        |(number, (description, text)): (usize, (_, &String))| match plan.request_count() {
            1 => text.clone(),
            request_count => {
                format!("--- request {number} of {request_count}, {description} ---\n{text}")
            }
        };
    (1..).zip(first_stage.chain(later_stages)).map(format_request).collect()
}

fn describe_mode(mode: InvestigationMode) -> &'static str {
    match mode {
        InvestigationMode::Simple => "simple: non-interactive; the response is stored with the run",
        InvestigationMode::Advanced => {
            "advanced: interactive in this terminal; the prompt is sent as the first message"
        }
        InvestigationMode::Expert => "expert: interactive in this terminal; you paste the prompt",
    }
}

fn format_session_window(window: &WindowSummary) -> String {
    let omitted = [(window.beyond_cap, "older"), (window.excluded, "not fully read")];
    let omitted = omitted.iter().filter(|(count, _)| *count > 0);
    let omitted = omitted
        .map(|(count, reason)| format!("{count} {reason}"))
        .reduce(|a, b| format!("{a} and {b}"));
    let omitted = omitted.map(|list| format!("; omitted: {list}")).unwrap_or_default();
    format!("{}{}{omitted}", window.sessions, format::format_since(window.since_ms))
}

fn format_command_line(preview: &Preview) -> String {
    let quoted = preview
        .arguments
        .iter()
        .map(|argument| format!(" {}", shlex::try_quote(argument).unwrap_or(argument.into())));
    let takes_prompt =
        matches!(preview.job, Job::Investigate { mode: InvestigationMode::Advanced, .. });
    let prompt = if takes_prompt { " -- PROMPT" } else { "" };
    format!("{}{}{prompt}", preview.agent.path.display(), quoted.collect::<String>())
}
