//! Searches for the problems that are similar to a new finding.

use foldhash::HashMap;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::Serialize;

use crate::database::{parse_json_column, query_rows};
use crate::finding::{FindingDescription, ReportedFinding};
use crate::problem::{format_problem_id, load_title};

const STOP_WORDS: &str = "a after all an and are as at be because before but by can cannot could did do does \
    for from had has have if in into is it its no not of on or should so than that the then there this to was \
    were when which while will with without";
const MAX_TERMS: usize = 24;
/// The maximum number of problems fetched per term, newest first. A more common term has little
/// selectivity.
const MAX_HITS: usize = 500;
/// The number of a problem's newest findings that are indexed and returned as samples.
const SAMPLE_COUNT: usize = 3;

/// An existing problem that a new finding may belong to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Candidate {
    /// The problem id.
    pub id: String,
    /// The problem's title.
    pub title: String,
    /// The number of findings linked to it.
    pub findings: u32,
    /// Its newest findings.
    pub samples: Vec<FindingSample>,
}

/// An excerpt of one finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Sample")]
pub struct FindingSample {
    /// The finding's title.
    pub title: String,
    /// The finding's cause.
    pub cause: Option<String>,
}

/// Returns the distinct lowercase search terms in `texts`, without stop words. A term has only
/// letters and digits, so it cannot contain a search operator.
fn extract_terms<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let mut terms = Vec::new();
    for word in texts.into_iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric())) {
        let characters: Vec<char> = word.to_lowercase().chars().collect();
        // Scripts written without spaces are split into character bigrams.
        let window_size =
            if characters.iter().any(|&c| c >= '\u{2e80}') { 2 } else { characters.len().max(2) };
        terms.extend(characters.windows(window_size).map(String::from_iter));
    }
    terms.retain(|term| {
        term.contains(char::is_alphabetic) && !STOP_WORDS.split(' ').any(|word| word == term)
    });
    let mut seen = foldhash::HashSet::default();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}

fn list_searchable_fields(description: &FindingDescription) -> impl Iterator<Item = &String> {
    [&description.title]
        .into_iter()
        .chain([&description.test, &description.symbol, &description.error].into_iter().flatten())
}

fn load_latest_findings(
    database: &Connection,
    problem: i64,
) -> rusqlite::Result<Vec<ReportedFinding>> {
    let sql = "SELECT json FROM findings WHERE id IN
        (SELECT finding FROM decisions WHERE problem = ? ORDER BY finding DESC LIMIT ?) ORDER BY id DESC";
    query_rows(database, sql, (problem, SAMPLE_COUNT as i64), |row| parse_json_column(row, 0))
}

/// Indexes `problem` by its title and by the text of its newest findings.
pub(crate) fn update_search_index(database: &Connection, problem: i64) -> rusqlite::Result<()> {
    let (title, findings) =
        (load_title(database, problem)?, load_latest_findings(database, problem)?);
    let texts = findings.iter().flat_map(|finding| {
        list_searchable_fields(&finding.description).chain(&finding.description.cause)
    });
    let terms = extract_terms([&title].into_iter().chain(texts)).join(" ");
    let mut statement =
        database.prepare_cached("INSERT OR REPLACE INTO words (rowid, terms) VALUES (?, ?)")?;
    statement.execute((problem, terms)).map(drop)
}

/// Returns up to three problems that share two terms with `description`, or its only term. Rare
/// terms have the highest weight.
pub(crate) fn find_similar(
    database: &Connection,
    description: &FindingDescription,
) -> rusqlite::Result<Vec<Candidate>> {
    let search_problems = |terms: &[String]| {
        let quoted_terms: Vec<_> = terms.iter().map(|term| format!("\"{term}\"")).collect();
        let sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?";
        query_rows(database, sql, (quoted_terms.join(" AND "), MAX_HITS as i64), |row| {
            row.get::<_, i64>(0)
        })
    };
    let mut query_terms = extract_terms(list_searchable_fields(description));
    query_terms.truncate(MAX_TERMS);
    let mut scores = HashMap::<i64, (usize, f64)>::default();
    let mut has_common_term = false;
    for term in query_terms.chunks(1) {
        let problems = search_problems(term)?;
        has_common_term |= problems.len() == MAX_HITS;
        let weight = (1.0 + MAX_HITS as f64 / problems.len() as f64).ln();
        for problem in problems {
            let (shared_count, score) = scores.entry(problem).or_default();
            (*shared_count, *score) = (*shared_count + 1, *score + weight);
        }
    }
    // A common term returns only the newest problems, so also search for all the title's terms
    // together to find an older match.
    let title_terms = extract_terms([&description.title]);
    if has_common_term && !title_terms.is_empty() {
        scores.extend(
            search_problems(&title_terms)?
                .into_iter()
                .map(|problem| (problem, (usize::MAX, f64::MAX))),
        );
    }
    let mut similar: Vec<_> = scores
        .into_iter()
        .filter(|(_, (shared_count, _))| *shared_count >= query_terms.len().min(2))
        .collect();
    similar
        .sort_by(|(a, (_, a_score)), (b, (_, b_score))| b_score.total_cmp(a_score).then(b.cmp(a)));
    similar.into_iter().take(3).map(|(problem, _)| load_candidate(database, problem)).collect()
}

fn load_candidate(database: &Connection, problem: i64) -> rusqlite::Result<Candidate> {
    let to_sample = |ReportedFinding { description, .. }| FindingSample {
        title: description.title,
        cause: description.cause,
    };
    Ok(Candidate {
        id: format_problem_id(problem),
        title: load_title(database, problem)?,
        findings: database.query_row(
            "SELECT count(*) FROM figures WHERE problem = ?",
            [problem],
            |row| row.get(0),
        )?,
        samples: load_latest_findings(database, problem)?.into_iter().map(to_sample).collect(),
    })
}
