//! Measures the precision and recall of correction detection on labelled public transcripts.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use insights_coach::flywheel::CorrectionReport;
use insights_core::base::hash::Hash64;
use insights_core::base::text::{escape_line, truncate};
use insights_core::model::transcript_text::TranscriptTextKind;
use insights_sessions::{Loader, read_texts};

/// One line per user message that follows another message: its hash, its split (`tuning` or
/// `held-out`), and its label (1 for a correction).
const LABELS: &str = include_str!("../corrections.tsv");

#[derive(clap::Args)]
pub struct Options {
    /// The directory of the transcripts that `docs/coaching.md` lists
    transcripts: PathBuf,
    /// Print each unlabelled message, together with the preceding message
    #[arg(long)]
    unlabelled: bool,
}

pub fn measure_detection(Options { transcripts, unlabelled }: Options) -> Result<()> {
    let sessions = Loader::default().discover_paths(&[transcripts], None).load(0).sessions;
    let corrections = CorrectionReport::from_sessions(&sessions, Vec::new()).corrections;
    let detected: HashSet<_> =
        corrections.iter().map(|correction| (&correction.session_id, correction.at)).collect();
    let labels: HashMap<_, _> = LABELS.lines().filter_map(|line| line.split_once('\t')).collect();
    let mut counts = HashMap::<(&str, bool), u32>::new();
    for (session, main) in
        sessions.iter().filter_map(|session| Some((session, session.main_agent()?)))
    {
        let get_byte_limit = |kind| {
            if matches!(
                kind,
                TranscriptTextKind::Prompt
                    | TranscriptTextKind::Reply
                    | TranscriptTextKind::Interrupted
            ) {
                2000
            } else {
                0
            }
        };
        for [previous, prompt] in read_texts(&main.events, None, &get_byte_limit)?
            .array_windows()
            .filter(|[_, next]| next.kind == TranscriptTextKind::Prompt)
        {
            let hash = format!(
                "{:016x}",
                Hash64::from_bytes(&session.id).combine(Hash64(prompt.timestamp as u64)).0
            );
            match labels.get(&*hash) {
                Some(label) => {
                    *counts
                        .entry((label, detected.contains(&(&session.id, prompt.timestamp))))
                        .or_default() += 1
                }
                None if unlabelled => {
                    let [previous_text, prompt_text] =
                        [(previous, 100), (prompt, 260)].map(|(entry, max_chars)| {
                            escape_line(&truncate(&entry.text, max_chars)).into_owned()
                        });
                    println!(
                        "{hash}\t{}\t{:?} {previous_text}\t{prompt_text}",
                        session.id, previous.kind
                    );
                }
                None => {}
            }
        }
    }
    ensure!(unlabelled || !counts.is_empty(), "no message in the transcript directory has a label");
    for split in ["tuning", "held-out"] {
        let get_count = |label: u8, is_detected| {
            counts.get(&(&*format!("{split}\t{label}"), is_detected)).copied().unwrap_or(0)
        };
        let (true_positives, false_positives, false_negatives) =
            (get_count(1, true), get_count(0, true), get_count(1, false));
        let message_count =
            true_positives + false_positives + false_negatives + get_count(0, false);
        println!(
            "{split}: {message_count} messages; precision {true_positives}/{}, recall {true_positives}/{}",
            true_positives + false_positives,
            true_positives + false_negatives
        );
    }
    Ok(())
}
