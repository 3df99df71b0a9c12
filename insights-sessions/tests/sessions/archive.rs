//! Property test: an indexed request counts until it is purged, with the values of its latest
//! snapshot.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use insights_sessions::{Loader, Root, TranscriptSet};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::proptest_config::create_config;

/// The first two transcripts are Claude Code's, and the others are Codex's and Gemini CLI's.
const TRANSCRIPT_COUNT: usize = 4;
const CODEX: usize = 2;
const GEMINI: usize = 3;

#[derive(Clone, Debug)]
enum FileOperation {
    /// Creates the file if it does not exist.
    Append {
        request_count: usize,
    },
    /// Appends a line that makes the file large enough for a checkpoint.
    AppendPadding,
    AppendMalformedLine,
    TruncateEnd {
        retained_percent: usize,
    },
    TruncateStart {
        lost_percent: usize,
    },
    /// Changes the output tokens of one request.
    Edit {
        index: prop::sample::Index,
    },
    Delete,
    /// Replaces the file with one that has only new lines.
    Recreate {
        has_header: bool,
    },
    Move,
    Compress,
}

#[derive(Clone, Debug)]
enum Operation {
    File(usize, FileOperation),
    /// Renames the directory that holds every root, as a change of `CLAUDE_CONFIG_DIR` does.
    MoveRoots,
    Load {
        non_blocking: bool,
    },
    Rebuild,
    Purge,
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    use FileOperation::*;
    let file_operation = prop_oneof![
        8 => (1..5_usize).prop_map(|request_count| Append { request_count }),
        1 => Just(AppendPadding),
        1 => Just(AppendMalformedLine),
        2 => (0..100_usize).prop_map(|retained_percent| TruncateEnd { retained_percent }),
        2 => (1..100_usize).prop_map(|lost_percent| TruncateStart { lost_percent }),
        2 => any::<prop::sample::Index>().prop_map(|index| Edit { index }),
        2 => Just(Delete),
        2 => any::<bool>().prop_map(|has_header| Recreate { has_header }),
        2 => Just(Move),
        1 => Just(Compress),
    ];
    prop_oneof![
        24 => (0..TRANSCRIPT_COUNT, file_operation).prop_map(|(index, op)| Operation::File(index, op)),
        1 => Just(Operation::MoveRoots),
        10 => prop::bool::weighted(0.3).prop_map(|non_blocking| Operation::Load { non_blocking }),
        1 => Just(Operation::Rebuild),
        1 => Just(Operation::Purge),
    ]
}

#[derive(Clone, Copy)]
enum Line {
    Header,
    /// `number` is unique, and determines the request's id, time and prompt tokens.
    Request {
        number: u64,
        output: u64,
    },
    Padding,
    Malformed,
}

#[derive(Default)]
struct Transcript {
    lines: Vec<Line>,
    /// `None` while the file does not exist.
    path: Option<PathBuf>,
    directory_generation: u32,
    is_compressed: bool,
}

struct Model {
    home: tempfile::TempDir,
    roots_generation: u32,
    transcripts: [Transcript; TRANSCRIPT_COUNT],
    request_count: u64,
    /// The output tokens of each request that must count, by its number.
    expected: BTreeMap<u64, u64>,
}

fn format_line(transcript_index: usize, line: Line) -> String {
    let format_time =
        |second: u64| format!("2027-01-04T10:{:02}:{:02}.000Z", second / 60, second % 60);
    let session = format!("session-{transcript_index}");
    let json: Value = match (line, transcript_index) {
        (Line::Malformed, _) => return format!("{{\"a\":{}\n", "[".repeat(300)),
        (Line::Padding, _) => return format!("{{\"padding\":\"{}\"}}\n", "x".repeat(1 << 20)),
        (Line::Header, CODEX) => {
            json!({"timestamp": format_time(0), "type": "session_meta", "payload": {"id": session}})
        }
        (Line::Header, GEMINI) => json!({"sessionId": session, "projectHash": "p"}),
        (Line::Header, _) => json!({"type": "mode", "sessionId": session}),
        (Line::Request { number, output }, CODEX) => {
            let last_usage = json!({"input_tokens": number, "output_tokens": output});
            let info = json!({"last_token_usage": last_usage, "total_token_usage": {"input_tokens": number * 1000}});
            json!({"timestamp": format_time(number), "type": "event_msg", "payload": {"type": "token_count", "info": info}})
        }
        (Line::Request { number, output }, GEMINI) => json!({
            "type": "gemini", "id": format!("message-{number}"), "timestamp": format_time(number),
            "tokens": {"input": number, "output": output},
        }),
        (Line::Request { number, output }, _) => json!({
            "type": "assistant", "sessionId": session, "timestamp": format_time(number),
            "message": {
                "id": format!("message-{number}"), "stop_reason": "end_turn",
                "usage": {"input_tokens": number, "output_tokens": output},
            },
        }),
    };
    format!("{json}\n")
}

impl Model {
    fn get_roots_directory(&self) -> PathBuf {
        self.home.path().join(format!("roots-{}", self.roots_generation))
    }

    fn discover_transcripts(&self, non_blocking: bool) -> TranscriptSet<'static> {
        let directory = self.get_roots_directory();
        let roots = Root::list_defaults(self.home.path(), &|name| match name {
            "CLAUDE_CONFIG_DIR" => Some(directory.join(".claude").into()),
            "CODEX_HOME" => Some(directory.join(".codex").into()),
            "GEMINI_CLI_HOME" => Some(directory.clone().into()),
            _ => None,
        });
        let index_path = Some(self.home.path().join("events.db"));
        Loader { index_path, non_blocking, ..Loader::default() }.discover_roots(&roots)
    }

    fn create_request(&mut self) -> Line {
        self.request_count += 1;
        Line::Request { number: self.request_count, output: 50 }
    }

    fn apply_to_file(&mut self, index: usize, operation: FileOperation) {
        let mut transcript = std::mem::take(&mut self.transcripts[index]);
        let mut exists = transcript.path.is_some();
        let (lines, count_lines) =
            (&mut transcript.lines, |lines: &[Line], percent| lines.len() * percent / 100);
        match operation {
            FileOperation::Append { request_count } => {
                lines.extend(lines.is_empty().then_some(Line::Header));
                lines.extend((0..request_count).map(|_| self.create_request()));
                exists = true;
            }
            FileOperation::Recreate { has_header } => {
                *lines = has_header.then_some(Line::Header).into_iter().collect();
                lines.push(self.create_request());
                exists = true;
            }
            _ if !exists => {}
            FileOperation::AppendPadding => lines.push(Line::Padding),
            FileOperation::AppendMalformedLine => lines.push(Line::Malformed),
            FileOperation::TruncateEnd { retained_percent } => {
                lines.truncate(count_lines(lines, retained_percent))
            }
            FileOperation::TruncateStart { lost_percent } => {
                lines.drain(..count_lines(lines, lost_percent));
            }
            // Without its header, a transcript cannot change the values of an earlier snapshot.
            FileOperation::Edit { index: line_index }
                if matches!(lines[..], [Line::Header, ..]) =>
            {
                if let Line::Request { output, .. } = line_index.get_mut(lines) {
                    *output = (*output * 7 + 3) % 90 + 10;
                }
                // Index the edit before another operation can truncate the header.
                self.write_file(index, &mut transcript, true);
                self.transcripts[index] = transcript;
                return self.load_and_verify(false);
            }
            FileOperation::Edit { .. } => {}
            FileOperation::Delete => (*lines, exists) = (Vec::new(), false),
            FileOperation::Move => transcript.directory_generation += 1,
            FileOperation::Compress => transcript.is_compressed ^= true,
        }
        self.write_file(index, &mut transcript, exists);
        self.transcripts[index] = transcript;
    }

    /// Rewrites the file in place, so that an append keeps its inode.
    fn write_file(&self, index: usize, transcript: &mut Transcript, exists: bool) {
        let root =
            [".claude/projects", ".claude/projects", ".codex/sessions", ".gemini/tmp"][index];
        let suffix = if transcript.is_compressed { ".zst" } else { "" };
        let relative_path =
            format!("{root}/{}/file-{index}.jsonl{suffix}", transcript.directory_generation);
        let (directory, new_path) =
            (self.get_roots_directory(), exists.then(|| PathBuf::from(relative_path)));
        if let Some(old_path) = transcript.path.take().filter(|old| Some(old) != new_path.as_ref())
        {
            fs::remove_file(directory.join(old_path)).unwrap();
        }
        transcript.path = new_path;
        let Some(path) = transcript.path.as_ref().map(|path| directory.join(path)) else { return };
        let text: String = transcript.lines.iter().map(|&line| format_line(index, line)).collect();
        let bytes = match transcript.is_compressed {
            true => zstd::encode_all(text.as_bytes(), 1).unwrap(),
            false => text.into_bytes(),
        };
        fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn list_requests_on_disk(&self) -> BTreeMap<u64, u64> {
        let lines = self.transcripts.iter().flat_map(|transcript| &transcript.lines);
        let to_pair = |line: &Line| match *line {
            Line::Request { number, output } => Some((number, output)),
            _ => None,
        };
        lines.filter_map(to_pair).collect()
    }

    /// Loads every session, and asserts that exactly the expected requests count, once each.
    fn load_and_verify(&mut self, non_blocking: bool) {
        self.expected.extend(self.list_requests_on_disk());
        let sessions = self.discover_transcripts(non_blocking).load(0).sessions;
        let list_agents = || sessions.iter().flat_map(|s| &s.agents).map(|agent| &agent.events);
        let mut actual: Vec<_> = (list_agents().flat_map(|agent| agent.own_requests()))
            .map(|request| (request.usage.prompt_tokens(), request.usage.output))
            .collect();
        actual.sort();
        assert_eq!(actual, Vec::from_iter(self.expected.clone()));
        assert!(
            list_agents().all(|agent| agent.requests.is_sorted_by_key(|request| request.timestamp))
        );
        assert!(sessions.len() <= TRANSCRIPT_COUNT);
    }

    fn apply(&mut self, operation: Operation) {
        match operation {
            Operation::File(index, operation) => self.apply_to_file(index, operation),
            Operation::MoveRoots => {
                let old_directory = self.get_roots_directory();
                self.roots_generation += 1;
                fs::rename(old_directory, self.get_roots_directory()).unwrap();
            }
            Operation::Load { non_blocking } => self.load_and_verify(non_blocking),
            Operation::Rebuild => {
                let mut transcript_set = self.discover_transcripts(false);
                transcript_set.invalidate_index();
                transcript_set.update_index();
                self.load_and_verify(false);
            }
            Operation::Purge => {
                let deleted = self.discover_transcripts(false).select_deleted(None).unwrap();
                self.discover_transcripts(false).purge_events(&deleted).unwrap();
                self.expected.clear();
                self.load_and_verify(false);
            }
        }
    }
}

proptest! {
    #![proptest_config(create_config(ProptestConfig::default().cases))]

    #[test]
    fn an_indexed_request_counts_until_it_is_purged(
        operations in prop::collection::vec(generate_operation(), 1..50),
    ) {
        let mut model = Model {
            home: tempfile::tempdir().unwrap(),
            roots_generation: 0,
            transcripts: Default::default(),
            request_count: 0,
            expected: BTreeMap::new(),
        };
        fs::create_dir(model.get_roots_directory()).unwrap();
        operations.into_iter().for_each(|operation| model.apply(operation));
        model.load_and_verify(false);
    }
}
