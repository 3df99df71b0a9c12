//! The prompts and response types of the report's sections.

use insights_core::protocol::response::build_json_prompt;
use insights_spawn::Stage;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Item;

const COMMON_PROMPT: &str = include_str!("section_prompts.md");
/// The maximum number of facets in a section's prompt. The newest are used.
pub(super) const MAX_EXAMPLES: usize = 50;

pub(super) struct SectionPrompt {
    pub name: &'static str,
    pub title: &'static str,
    task: &'static str,
    /// The facet fields to include in the prompt, besides the goal, summary and outcome.
    pub facet_fields: &'static [&'static str],
    /// Whether each item must cite at least one session.
    pub requires_sessions: bool,
}

pub(super) const SECTION_PROMPTS: [SectionPrompt; 7] = [
    SectionPrompt {
        name: "project_areas",
        title: "What you work on",
        task: "Group the sessions into four or five areas of work, or fewer if there are not so many.",
        facet_fields: &[],
        requires_sessions: true,
    },
    SectionPrompt {
        name: "interaction_style",
        title: "How you work with your agent",
        task: "Describe how they steer an agent, in two or three items. The intro is their most telling habit.",
        facet_fields: &["requests", "reactions", "instructions"],
        requires_sessions: true,
    },
    SectionPrompt {
        name: "what_works",
        title: "What works",
        task: "Name up to three ways of working that have served them well.",
        facet_fields: &["reactions", "success"],
        requires_sessions: true,
    },
    SectionPrompt {
        name: "friction_analysis",
        title: "Where things go wrong",
        task: "Name up to three kinds of trouble, the most frequent first, each with up to two quotes.",
        facet_fields: &["frictions"],
        requires_sessions: true,
    },
    SectionPrompt {
        name: "suggestions",
        title: "What to try",
        task: "Suggest up to three items of each kind. `instruction`: a line for their instructions file, in \
            `paste`, for something that they had to say in several sessions; quote their instructions from at least two. \
            `feature`: an MCP server, a skill, a hook, headless runs or subagents, with an example in `paste`. \
            `habit`: another way to work, with a prompt in `paste`.",
        facet_fields: &["instructions", "frictions"],
        requires_sessions: true,
    },
    SectionPrompt {
        name: "on_the_horizon",
        title: "On the horizon",
        task: "Name three ambitious ways in which agents could take on more of this work by themselves, \
            each with a prompt to begin with in `paste`.",
        facet_fields: &[],
        requires_sessions: false,
    },
    SectionPrompt {
        name: "fun_ending",
        title: "A moment to remember",
        task: "Give one item: a human, memorable moment, with its quote. No statistic will do.",
        facet_fields: &["moment"],
        requires_sessions: true,
    },
];

pub(super) const OVERVIEW_PROMPT: &str = "Sum up this report on a developer's work with coding agents, addressing them as \"you\". \
Write two or three sentences each on what is working, what hinders them, quick wins to try, and ambitious \
ways of working to grow into. Draw only on the sections below. Do not count or calculate: a part with a \
number or a quotation that is not in the data is thrown away.";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Draft")]
pub(super) struct SectionResponse {
    pub intro: String,
    pub items: Vec<Item>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Glance")]
pub(super) struct Overview {
    pub working: String,
    pub hindering: String,
    pub quick_wins: String,
    pub ambitious: String,
}

/// Returns the section and overview requests that follow facet extraction for `session_count`
/// sessions.
pub(super) fn plan_stages(session_count: usize) -> Vec<Stage> {
    let plan_section_stage = |section_prompt: &SectionPrompt| Stage {
        prompt: section_prompt
            .render(&json!("(statistics, and notes on the sessions that were read)")),
        data_bytes: 1500
            + session_count.min(MAX_EXAMPLES) * 300 * (1 + section_prompt.facet_fields.len()),
    };
    SECTION_PROMPTS.iter().map(plan_section_stage).chain([plan_overview_stage()]).collect()
}

pub(super) fn plan_overview_stage() -> Stage {
    Stage {
        prompt: build_json_prompt::<Overview>(
            OVERVIEW_PROMPT,
            &"(statistics, and the sections above)",
        ),
        data_bytes: 9000,
    }
}

impl SectionPrompt {
    pub fn render(&self, data: &Value) -> String {
        build_json_prompt::<SectionResponse>(
            &format!("{COMMON_PROMPT}\nThis section: {}. {}", self.title, self.task),
            data,
        )
    }
}
