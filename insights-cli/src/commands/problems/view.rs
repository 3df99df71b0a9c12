//! Renders recorded problems and their findings for the terminal.

use insights_app::display::format;
use insights_core::base::text::{format_integer, pluralize};
use insights_ledger::{
    CategoryTotals, ItemFindings, Pagination, Problem, ProblemDetail, ProblemList, StoredFinding,
};

use crate::ui::output::Column::{Left, Right, Text};
use crate::ui::output::{
    ACCENT, BOLD, DIM, PLAIN, StyledText, TerminalOutput, WARNING, eprint, header_row, styled,
};

const NO_FINDINGS_MESSAGE: &str = "No findings match. Try --since all. `insights problems mine` extracts findings from past sessions, \
    and `insights init` configures your agents to record new ones.";

pub fn render_problem_list(list: &ProblemList) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    if list.problems.is_empty() {
        eprint(NO_FINDINGS_MESSAGE);
        return output;
    }
    let build_row = |problem: &Problem| -> Vec<StyledText> {
        vec![
            styled(ACCENT, &problem.id),
            (&problem.title).into(),
            styled(DIM, problem.category.name()),
            format_integer(problem.reports.into()).into(),
            format_integer(problem.findings.into()).into(),
            styled(WARNING, format::format_minutes(problem.minutes_lost)),
            styled(DIM, problem.last_seen_at.map(format::format_date).unwrap_or_default()),
        ]
    };
    let titles =
        header_row(["ID", "Problem", "Category", "Items", "Findings", "Time lost", "Last seen"]);
    let mut rows: Vec<_> =
        [titles].into_iter().chain(list.problems.iter().map(build_row)).collect();
    // On a narrow terminal, omit the category and the finding count to leave more width for the
    // title.
    for row in rows.iter_mut().filter(|_| output.is_terminal() && output.width() < 100) {
        (row[2], row[4]) = Default::default();
    }
    output.push_table(0, &[Left, Text, Left, Right, Right, Right, Left], rows);
    render_pagination_hint(&mut output, list.pagination);
    output
}

pub fn render_problem_detail(
    ProblemDetail { problem, findings, pagination }: &ProblemDetail,
) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    output.push_hanging_paragraph(
        styled(ACCENT, format!("{} ", problem.id)),
        [styled(BOLD, &problem.title)],
    );
    let counts = [pluralize(problem.reports, "work item"), pluralize(problem.findings, "finding")];
    output.push_paragraph(
        0,
        [
            format!("{} · {} · ", problem.category.name(), counts.join(" · ")).into(),
            format_time_lost(problem.minutes_lost),
        ],
    );
    problem.keys.iter().for_each(|key| output.push_line([styled(DIM, key)]));
    findings.iter().for_each(|stored_finding| render_finding(&mut output, stored_finding));
    render_pagination_hint(&mut output, *pagination);
    output
}

pub fn render_item_findings(
    ItemFindings { item, findings, pagination }: &ItemFindings,
) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    output.push_line([
        styled(BOLD, item),
        format!(" · {}", pluralize(pagination.total, "finding")).into(),
    ]);
    findings.iter().for_each(|stored_finding| render_finding(&mut output, stored_finding));
    render_pagination_hint(&mut output, *pagination);
    output
}

pub fn render_category_summary(summary: &CategoryTotals) -> TerminalOutput {
    let mut output = TerminalOutput::new();
    if summary.findings == 0 {
        eprint(NO_FINDINGS_MESSAGE);
        return output;
    }
    let build_row = |style, name: &str, findings: u32, minutes| {
        [name.to_owned(), format_integer(findings.into()), format::format_minutes(minutes)]
            .map(|text| styled(style, text))
            .to_vec()
    };
    let rows = summary
        .categories
        .iter()
        .map(|total| build_row(PLAIN, total.category.name(), total.findings, total.minutes_lost));
    let total = build_row(BOLD, "Total", summary.findings, summary.minutes_lost);
    output.push_table(
        0,
        &[Left, Right, Right],
        [header_row(["Category", "Findings", "Time lost"])].into_iter().chain(rows).chain([total]),
    );
    output
}

fn format_time_lost(minutes: Option<f64>) -> StyledText {
    minutes.map_or(styled(DIM, "not timed"), |_| {
        styled(WARNING, format::format_minutes(minutes) + " lost")
    })
}

fn render_finding(
    output: &mut TerminalOutput,
    StoredFinding { finding, minutes_lost, problems, .. }: &StoredFinding,
) {
    let description = &finding.description;
    output.push_newline();
    output.push_line([
        styled(
            DIM,
            format!(
                "{} · {} · {} · ",
                format::format_date(finding.recorded_at),
                finding.item,
                finding.id
            ),
        ),
        format_time_lost(*minutes_lost),
    ]);
    output.push_paragraph(2, [styled(BOLD, &description.title)]);
    let file = description
        .line
        .map_or(description.file.clone(), |line| format!("{}:{line}", description.file));
    let rule = description.rule.as_ref().map(|rule| {
        format!(
            "{}, {}{}",
            rule.path,
            rule.failure.name(),
            rule.quote.as_ref().map(|quote| format!(": “{quote}”")).unwrap_or_default()
        )
    });
    let fields = [
        ("File", &Some(file).filter(|file| file != ".")),
        ("Activity", &Some(description.activity.clone())),
        ("Detail", &description.detail),
        ("Cause", &description.cause),
        ("Suggestion", &description.suggestion),
        ("Command", &description.command),
        ("Error", &description.error),
        ("Test", &description.test),
        ("Symbol", &description.symbol),
        ("Rule", &rule),
    ];
    let links = problems
        .iter()
        .map(|link| ("Problem", format!("{}, {}", link.id, link.decision.describe())));
    for (label, text) in
        fields.into_iter().filter_map(|(label, text)| Some((label, text.clone()?))).chain(links)
    {
        output.push_hanging_paragraph(styled(DIM, format!("  {label:<12}")), [text.into()]);
    }
}

fn render_pagination_hint(output: &mut TerminalOutput, pagination: Pagination) {
    if let Some(next_offset) = pagination.next_offset {
        output.push_newline();
        output.push_paragraph(
            0,
            [styled(
                DIM,
                format!("{} more; pass --offset {next_offset}.", pagination.total - next_offset),
            )],
        );
    }
}
