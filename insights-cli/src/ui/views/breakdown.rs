//! Renders a breakdown as a table.

use insights_app::display::messages;
use insights_core::analysis::breakdown::{
    Block, Breakdown, Cell, CellStatistic, MIN_SAMPLE_SIZE, Signal, Tone,
};
use insights_core::base::text::{format_integer, pluralize};

use crate::ui::output::Column::{Left, Path, Right};
use crate::ui::output::{
    BOLD, DIM, SUCCESS, StyledText, TerminalOutput, WARNING, header_row, styled,
};

/// The maximum number of cells listed on a terminal.
const MAX_TERMINAL_CELLS: usize = 20;

pub fn render_breakdown(mut output: TerminalOutput, breakdown: &Breakdown) -> TerminalOutput {
    output.push_paragraph(
        0,
        [
            styled(BOLD, &breakdown.metric),
            format!(" · {}", messages::format_baseline(breakdown)).into(),
        ],
    );
    output.push_paragraph(0, [styled(DIM, &breakdown.description)]);
    output.push_newline();
    let visible_cells = if output.is_terminal() {
        &breakdown.cells[..breakdown.cells.len().min(MAX_TERMINAL_CELLS)]
    } else {
        &breakdown.cells
    };
    let mean_title = if breakdown.statistic == CellStatistic::Median { "Mean" } else { "" };
    let has_unknown = visible_cells.iter().any(|cell| cell.unknown > 0);
    let mut titles: Vec<StyledText> =
        breakdown.by.iter().map(|dimension| styled(DIM, dimension.name())).collect();
    titles.extend(header_row([
        "n",
        if has_unknown { "Unknown" } else { "" },
        breakdown.statistic.name(),
        "Confidence interval",
        mean_title,
        "",
    ]));
    let columns = [vec![Path; breakdown.by.len()], vec![Right; 5], vec![Left]].concat();
    output.push_table(
        0,
        &columns,
        [titles].into_iter().chain(visible_cells.iter().map(|cell| build_row(breakdown, cell))),
    );
    if visible_cells.len() < breakdown.cells.len() {
        let remaining = pluralize(breakdown.cells.len() - visible_cells.len(), "more row");
        output.push_paragraph(
            0,
            [styled(DIM, format!("{remaining}; pipe the output or pass --json to list all."))],
        );
    }
    let legend = [
        (
            visible_cells.iter().any(|cell| cell.signal.is_some()),
            "above, below: the confidence interval excludes the value for all sessions".to_owned(),
        ),
        (
            visible_cells.iter().any(|cell| cell.small_sample),
            format!("small sample: fewer than {MIN_SAMPLE_SIZE} values"),
        ),
    ];
    legend
        .into_iter()
        .filter(|(applies, _)| *applies)
        .for_each(|(_, text)| output.push_paragraph(0, [styled(DIM, text)]));
    for cell in visible_cells.iter().filter(|_| !breakdown.outcomes.is_empty()) {
        output.push_newline();
        output.push_paragraph(0, [styled(BOLD, messages::format_cell_label(cell))]);
        let outcomes =
            cell.blocks.iter().skip_while(|block| !matches!(block, Block::Probability { .. }));
        for block in
            outcomes.filter(|block| !matches!(block, Block::Badge { .. } | Block::Note { .. }))
        {
            output.push_paragraph(
                if matches!(block, Block::Probability { .. }) { 2 } else { 4 },
                [block.to_line().into()],
            );
        }
    }
    output
}

fn build_row(breakdown: &Breakdown, cell: &Cell) -> Vec<StyledText> {
    let format_value = |value| breakdown.unit.format_value(value);
    let annotation = cell.blocks.iter().find_map(|block| match block {
        Block::Badge { tone, .. } => Some(styled(
            if *tone == Tone::Positive { SUCCESS } else { WARNING },
            if cell.signal == Some(Signal::Above) { "above" } else { "below" },
        )),
        _ => None,
    });
    let mut row: Vec<StyledText> = cell
        .dims
        .iter()
        .map(|(&dimension, value)| messages::format_dimension_value(dimension, value).into())
        .collect();
    row.extend([
        format_integer(cell.n as u64).into(),
        if cell.unknown > 0 {
            format_integer(cell.unknown as u64).into()
        } else {
            StyledText::default()
        },
        cell.value.map_or("-".into(), |value| styled(BOLD, format_value(value))),
        styled(
            DIM,
            cell.interval.map_or("-".to_owned(), |[low, high]| {
                format!(
                    "{} to {}",
                    format_value(low).trim_end_matches(" tokens"),
                    format_value(high)
                )
            }),
        ),
        cell.mean.map(format_value).unwrap_or_default().into(),
        annotation.unwrap_or(styled(DIM, if cell.small_sample { "small sample" } else { "" })),
    ]);
    row
}
