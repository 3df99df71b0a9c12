//! Generates the report's sections, and validates them against their input data.

use std::collections::BTreeSet;

use insights_core::base::hash::Hash64;
use insights_core::base::text::project_name;
use insights_core::base::time::HOUR;
use insights_core::model::session::Session;
use insights_core::protocol::response::build_json_prompt;
use insights_spawn::{Frontend, JobError, ModelClient, ModelRequest};
use insights_validate::{SourceData, check_quotes, is_verbatim_quote};
use serde_json::{Value, json};

use super::facets::{Facet, FacetCounts};
use super::section_prompts::{
    MAX_EXAMPLES, OVERVIEW_PROMPT, Overview, SECTION_PROMPTS, SectionPrompt, SectionResponse,
    plan_overview_stage,
};
use super::{Item, ItemKind, ReportStatistics, Section};
use crate::request::{build_labeled_request, resolve_label};

/// The maximum number of entries from each list of a facet in a section's prompt.
const MAX_ENTRIES: usize = 5;
const MAX_ITEMS: usize = 12;

/// The statistics and facets from which the sections are generated.
pub(super) struct SectionInput<'a> {
    statistics: Value,
    examples: &'a [(&'a Session, Facet)],
    query_hash: Hash64,
}

impl<'a> SectionInput<'a> {
    pub fn new(
        totals: &ReportStatistics,
        counts: &FacetCounts,
        facets: &'a [(&'a Session, Facet)],
        query_hash: Hash64,
    ) -> SectionInput<'a> {
        let statistics = json!({
            "sessions": totals.sessions, "userMessages": totals.user_messages, "activeHours": totals.active_ms / HOUR,
            "commits": totals.git_commits, "pushes": totals.git_pushes, "interruptions": totals.interruptions,
            "toolCalls": totals.tools.most_common(8), "toolErrors": totals.tool_errors, "languages": totals.languages.most_common(8),
            "sessionsByAgent": totals.engines, "sessionsUsing": totals.features, "parallelWork": totals.parallel,
            "amongSessionsRead": counts,
        });
        SectionInput { statistics, examples: &facets[..facets.len().min(MAX_EXAMPLES)], query_hash }
    }

    pub fn example_count(&self) -> usize {
        self.examples.len()
    }

    pub async fn generate_sections(
        &self,
        client: &mut ModelClient<'_, impl Frontend>,
    ) -> Result<Vec<Section>, JobError> {
        if self.examples.is_empty() {
            return Ok(SECTION_PROMPTS
                .iter()
                .map(|section_prompt| {
                    Section::from_error(
                        section_prompt.name,
                        section_prompt.title,
                        "no session has been analysed",
                    )
                })
                .collect());
        }
        let data: Vec<Value> = SECTION_PROMPTS
            .iter()
            .map(|section_prompt| self.build_prompt_data(section_prompt))
            .collect();
        let requests: Vec<_> = SECTION_PROMPTS
            .iter()
            .zip(&data)
            .map(|(section_prompt, data)| {
                self.build_request(section_prompt.name, section_prompt.render(data), client.model())
            })
            .collect();
        client.options.content_description =
            "statistics, with summaries and quotations of conversation text".to_owned();
        let validate = |index: usize, response| {
            self.validate_section(
                &SECTION_PROMPTS[index],
                response,
                &SourceData::from_json(&data[index]),
            )
        };
        let results = client
            .send_batch("Writing sections", &requests, &[plan_overview_stage()], validate)
            .await?;
        Ok(SECTION_PROMPTS
            .iter()
            .zip(results)
            .map(|(section_prompt, result)| {
                Section::from_result(result, section_prompt.name, section_prompt.title)
            })
            .collect())
    }

    pub async fn generate_overview(
        &self,
        sections: &[Section],
        client: &mut ModelClient<'_, impl Frontend>,
    ) -> Result<Section, JobError> {
        let (name, title) = ("at_a_glance", "At a glance");
        let format_items = |section: &Section| {
            section.items.iter().map(|item| format!("{}: {}", item.title, item.text)).collect()
        };
        let generated_sections: serde_json::Map<_, _> = sections
            .iter()
            .filter(|section| section.missing.is_none())
            .map(|section| (section.title.clone(), format_items(section)))
            .collect();
        if generated_sections.is_empty() {
            return Ok(Section::from_error(name, title, "there is no section to summarise"));
        }
        let data = json!({"statistics": self.statistics, "sections": generated_sections});
        let (request, source_data) = (
            self.build_request(
                name,
                build_json_prompt::<Overview>(OVERVIEW_PROMPT, &data),
                client.model(),
            ),
            SourceData::from_json(&data),
        );
        let validate = |_, Overview { working, hindering, quick_wins, ambitious }| {
            let parts = [
                ("What is working", working),
                ("What hinders you", hindering),
                ("Quick wins to try", quick_wins),
                ("Ambitious workflows", ambitious),
            ];
            let items = parts.map(|(title, text)| Item {
                title: title.to_owned(),
                text,
                ..Item::default()
            });
            Section::from_items(
                name,
                title,
                items
                    .into_iter()
                    .map(|item| self.verify_inline_quotes(item.validate(&source_data)?, |_| true)),
            )
        };
        Ok(Section::from_result(
            client.send_batch("Summing up", &[request], &[], validate).await?.remove(0),
            name,
            title,
        ))
    }

    fn build_request(&self, name: &str, prompt: String, model: Option<&str>) -> ModelRequest {
        let session_ids = self.examples.iter().map(|(session, _)| &*session.id);
        build_labeled_request(
            self.query_hash.combine(Hash64::from_bytes(name)),
            prompt,
            session_ids,
            model,
        )
    }

    fn build_prompt_data(&self, section_prompt: &SectionPrompt) -> Value {
        let build_note = |(number, (session, facet)): (usize, &(&Session, Facet))| {
            let project = project_name(&session.project);
            let (mut note, mut facet) =
                (json!({"label": format!("s{number}"), "project": project}), json!(facet));
            for &key in ["goal", "summary", "outcome"].iter().chain(section_prompt.facet_fields) {
                note[key] = facet[key].take();
                note[key]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|entries| entries.truncate(MAX_ENTRIES));
            }
            note
        };
        json!({"statistics": self.statistics, "notes": (1..).zip(self.examples).map(build_note).collect::<Vec<_>>()})
    }

    fn validate_section(
        &self,
        section_prompt: &SectionPrompt,
        response: SectionResponse,
        source_data: &SourceData,
    ) -> Result<Section, String> {
        let items = response.items.into_iter().take(MAX_ITEMS).map(|item| {
            self.verify_item(item.validate(source_data)?, section_prompt.requires_sessions)
        });
        let mut section = Section::from_items(section_prompt.name, section_prompt.title, items)?;
        match source_data
            .check_numbers(&response.intro)
            .and_then(|()| check_quotes(&response.intro, &self.collect_quotes(|_| true)))
        {
            Ok(()) => section.intro = response.intro,
            Err(error) => section.dropped.push(format!("the intro {error}")),
        }
        Ok(section)
    }

    /// Verifies the sessions and quotes that `item` cites, and replaces session labels with IDs.
    fn verify_item(&self, mut item: Item, requires_sessions: bool) -> Result<Item, String> {
        let find_example = |label: &str| {
            resolve_label(self.examples, 's', label).ok_or("names a session that it was not given")
        };
        let (mut cited_ids, mut instruction_session_ids) = (BTreeSet::new(), BTreeSet::new());
        for label in &item.sessions {
            cited_ids.insert(find_example(label)?.0.id.clone());
        }
        for quote in &mut item.quotes {
            let (session, facet) = find_example(&quote.session)?;
            if !facet.quotes().any(|source_quote| is_verbatim_quote(&quote.text, source_quote)) {
                return Err("has a quotation that is not in the session that it names".to_owned());
            }
            instruction_session_ids.extend(
                facet
                    .instructions
                    .iter()
                    .any(|source_quote| is_verbatim_quote(&quote.text, source_quote))
                    .then_some(&session.id),
            );
            quote.session.clone_from(&session.id);
            cited_ids.insert(session.id.clone());
        }
        // The model selects `kind`, so also detect instructions that it labelled as another kind.
        let mentions_instruction_file = ["CLAUDE.md", "AGENTS.md"]
            .iter()
            .any(|file| item.title.contains(file) || item.text.contains(file));
        let is_instruction = item.kind == ItemKind::Instruction
            || !item.paste.is_empty()
                && (mentions_instruction_file || requires_sessions && item.kind == ItemKind::Point);
        if is_instruction && instruction_session_ids.len() < 2 {
            return Err("suggests an instruction that you did not give in two sessions".to_owned());
        }
        if requires_sessions && cited_ids.is_empty() {
            return Err("rests on no session".to_owned());
        }
        let item = self.verify_inline_quotes(item, |session| cited_ids.contains(&session.id))?;
        Ok(Item { sessions: cited_ids.into_iter().collect(), ..item })
    }

    /// Verifies the quotes in the title and text of `item` against the sessions that match
    /// `is_source`.
    fn verify_inline_quotes(
        &self,
        item: Item,
        is_source: impl Fn(&Session) -> bool,
    ) -> Result<Item, String> {
        check_quotes(&format!("{}\n{}", item.title, item.text), &self.collect_quotes(is_source))
            .map(|()| item)
    }

    /// Returns the verified quotes of the sessions that match `is_source`.
    fn collect_quotes(&self, is_source: impl Fn(&Session) -> bool) -> Vec<&'a str> {
        self.examples
            .iter()
            .filter(|(session, _)| is_source(session))
            .flat_map(|(_, facet)| facet.quotes())
            .collect()
    }
}
