//! Renders the installed agent CLIs as a table.

use insights_app::AgentStatus;
use insights_spawn::cli::discovery::no_cli_error;

use crate::ui::output::Column::{Left, Path};
use crate::ui::output::{BOLD, DIM, ERROR, SUCCESS, StyledText, TerminalOutput, styled};

pub fn render_agents(output: &mut TerminalOutput, indent: usize, agents: &[AgentStatus]) {
    if agents.is_empty() {
        return output.push_paragraph(
            indent,
            [format!("No agent CLI is on PATH. {}", no_cli_error().hint).into()],
        );
    }
    let build_row = |status: &AgentStatus| -> Vec<StyledText> {
        let name =
            status.to_agent_cli().map(|agent| format!("{} {}", agent.title(), agent.version));
        let state = match (&name, status.probe_passed) {
            (None, _) => styled(ERROR, "failed to start"),
            (_, true) => styled(SUCCESS, "probe passed"),
            (_, false) => styled(DIM, "not probed yet"),
        };
        let selected_marker = styled(BOLD, if status.chosen { "selected" } else { "" });
        vec![
            name.unwrap_or_default().into(),
            state,
            selected_marker,
            status.path.display().to_string().into(),
        ]
    };
    output.push_table(indent, &[Left, Left, Left, Path], agents.iter().map(build_row));
    agents
        .iter()
        .filter_map(|status| status.error.as_ref())
        .for_each(|error| output.push_paragraph(indent, [styled(DIM, error)]));
}
