//! The groups of statistics that an engine or a record may lack.

/// A group of statistics. A record's `unavailable` list names the missing ones by Agent Deck's ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// The duration of each tool call.
    ToolDurations,
    /// Token counts.
    Tokens,
    /// Token counts for each request, as opposed to session totals.
    RequestTokens,
    /// Cache read counts.
    CacheReads,
    /// Sudden growth of the context.
    ContextSpikes,
    /// The cost in US dollars.
    Cost,
    /// The used share of the context window.
    ContextFill,
    /// Compactions.
    Compactions,
    /// Stalls of calls that have since completed.
    CompletedStalls,
    /// Wall-clock time and rates.
    Timing,
    /// Subagent results that their parent never received.
    UnreceivedResults,
    /// A subagent's type.
    AgentType,
    /// Skill invocations.
    Skills,
}

impl Fact {
    /// Returns Agent Deck's id, such as `F12`.
    pub fn id(self) -> &'static str {
        match self {
            Fact::ToolDurations => "F2.durations",
            Fact::Tokens => "F5",
            Fact::RequestTokens => "F5.requests",
            Fact::CacheReads => "F6",
            Fact::ContextSpikes => "F7",
            Fact::Cost => "F9",
            Fact::ContextFill => "F10",
            Fact::Compactions => "F12",
            Fact::CompletedStalls => "F13.completed",
            Fact::Timing => "F14",
            Fact::UnreceivedResults => "F15",
            Fact::AgentType => "agentType",
            Fact::Skills => "skills",
        }
    }
}
