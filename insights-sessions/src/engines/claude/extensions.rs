//! Parses the skills and MCP servers that Claude Code lists in its prompt.

use insights_core::model::event::{AgentEvents, ExtensionKind, LoadedExtension, Role};

use super::format::Attachment;
use crate::io::json::JsonStr;
use crate::parse::event_builder::saturate_u32;

/// Records the skills or MCP servers in `attachment`, if it precedes the main agent's first
/// request.
pub(super) fn record_extensions(thread: &mut AgentEvents, attachment: &Attachment) {
    if thread.role != Role::Main || !thread.requests.is_empty() {
        return;
    }
    let mut add = |kind, name: &str, bytes: usize| {
        let name = thread.interner.intern(name);
        match thread
            .loaded_extensions
            .iter_mut()
            .find(|existing| (existing.kind, existing.name) == (kind, name))
        {
            Some(existing) => existing.bytes = existing.bytes.saturating_add(saturate_u32(bytes)),
            None => thread.loaded_extensions.push(LoadedExtension {
                kind,
                name,
                bytes: saturate_u32(bytes),
            }),
        }
    };
    let names: Vec<JsonStr> = attachment.added_names.parse_or_default();
    match attachment.r#type.0 {
        b"skill_listing" => {
            let mut skill = None;
            for line in attachment.content.lines() {
                let entry = line.0.strip_prefix(b"- ").map(split_name_and_description);
                // A description can span several lines and contain its own list.
                let entry = entry
                    .filter(|(name, _)| (1..=100).contains(&name.len()) && !name.contains(&b' '));
                skill = entry.map(|(name, _)| JsonStr(name).decode()).or(skill);
                if let Some(name) = &skill {
                    add(
                        ExtensionKind::Skill,
                        name,
                        entry.map_or(line, |(_, description)| JsonStr(description)).size(),
                    );
                }
            }
        }
        b"deferred_tools_delta" => {
            for tool in names.iter().map(|name| name.decode()) {
                if let Some((server, _)) =
                    tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"))
                {
                    add(ExtensionKind::Mcp, server, tool.len());
                }
            }
        }
        _ => {
            for (server, instructions) in
                names.iter().zip(attachment.added_blocks.parse_or_default::<Vec<JsonStr>>())
            {
                // Normalize the server name to the form that its tool names use.
                let server =
                    server.decode().replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                add(ExtensionKind::Mcp, &server, instructions.size());
            }
        }
    }
}

fn split_name_and_description(entry: &[u8]) -> (&[u8], &[u8]) {
    let colon = entry.windows(2).position(|pair| pair == b": ");
    colon.map_or((entry, b""), |colon| (&entry[..colon], &entry[colon + 2..]))
}
