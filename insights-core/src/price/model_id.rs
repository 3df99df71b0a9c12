//! Parses and normalizes model ids.

/// A parsed model id. `name` has no provider prefix, date or version suffix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct ModelId {
    pub name: String,
    /// Whether the id ends in `-fast`.
    pub is_fast: bool,
    /// Whether the id is in the format of Bedrock or Vertex.
    pub is_cloud: bool,
    pub region: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Region {
    Global,
    Regional,
    Government,
}

impl ModelId {
    pub fn parse(id: &str) -> ModelId {
        let id = id.trim().to_lowercase();
        let id = id.rsplit('/').next().unwrap_or(&id);
        let id = id.split('[').next().unwrap_or(id);
        let (id, is_vertex) = id.split_once('@').map_or((id, false), |(id, _)| (id, true));
        let (region, id, is_bedrock) = match id.split_once("anthropic.") {
            Some(("" | "global.", id)) => (Region::Global, id, true),
            Some(("us-gov.", id)) => (Region::Government, id, true),
            Some((_, id)) => (Region::Regional, id, true),
            None => (Region::Global, id, false),
        };
        let id = if is_bedrock {
            strip_suffix_pattern(strip_suffix_pattern(id, ":0"), "-v0")
        } else {
            id
        };
        let (id, is_fast) = id.strip_suffix("-fast").map_or((id, false), |id| (id, true));
        let id = strip_suffix_pattern(strip_suffix_pattern(id, "-00000000"), "-0000-00-00");
        let name = if id.starts_with("claude") { id.replace('.', "-") } else { id.to_owned() };
        ModelId { name, is_fast, is_cloud: is_vertex || is_bedrock, region }
    }
}

/// Removes the suffix of `id` that matches `pattern`, in which `0` matches any digit.
fn strip_suffix_pattern<'a>(id: &'a str, pattern: &str) -> &'a str {
    let is_match = |suffix: &str| {
        suffix.bytes().zip(pattern.bytes()).all(|(a, b)| a == b || b == b'0' && a.is_ascii_digit())
    };
    let parts = id.len().checked_sub(pattern.len()).and_then(|index| id.split_at_checked(index));
    parts.filter(|(_, suffix)| is_match(suffix)).map_or(id, |(stem, _)| stem)
}

/// Returns the major and minor version of a Claude model, such as `(4, 6)` for `claude-opus-4-6`.
pub(crate) fn parse_claude_version(id: &str) -> Option<(u32, u32)> {
    let name = ModelId::parse(id).name;
    let mut numbers = name.strip_prefix("claude-")?.split('-').filter_map(|part| part.parse().ok());
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}
