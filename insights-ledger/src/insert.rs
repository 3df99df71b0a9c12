//! Stores findings, and links each to its problems.

use insights_core::base::secrets::mask;
use insights_core::base::text::to_json_line;
use rusqlite::{Connection, OptionalExtension};

use crate::database::query_rows;
use crate::finding::{ReportedFinding, validate_optional};
use crate::link::{LinkDecision, LinkMethod, LinkRequest};
use crate::match_keys::compute_match_keys;
use crate::problem::{load_title, parse_problem_id, problem_not_found_error};
use crate::query::{self, StoredFinding};
use crate::search::{self, Candidate};
use crate::{Error, Ledger};

/// The outcome of inserting a finding.
#[derive(Clone, Debug, PartialEq)]
pub enum RecordOutcome {
    /// The finding was stored.
    Stored(Box<StoredFinding>),
    /// The finding replaced the one with the same id and item, and inherited its problem links.
    Replaced {
        /// The new finding.
        finding: Box<StoredFinding>,
        /// The finding that it replaced.
        previous: Box<ReportedFinding>,
    },
    /// The finding was not stored, because it may belong to one of these problems.
    Undecided(Vec<Candidate>),
}

impl Ledger {
    /// Stores `finding`, and links it by a match key, else by `link_request`, else to a new problem
    /// if none is similar.
    pub fn insert_finding(
        &mut self,
        finding: ReportedFinding,
        link_request: &LinkRequest,
    ) -> Result<RecordOutcome, Error> {
        let mut outcomes = self.insert_findings([(finding, link_request)])?;
        Ok(outcomes.remove(0))
    }

    /// Like [`Ledger::insert_finding`] for each of `findings`, in order and in one transaction.
    pub fn insert_findings<'a>(
        &mut self,
        findings: impl IntoIterator<Item = (ReportedFinding, &'a LinkRequest)>,
    ) -> Result<Vec<RecordOutcome>, Error> {
        let findings: Vec<_> = findings.into_iter().collect();
        for (_, link_request) in &findings {
            self.validate_link_request(link_request)?;
        }
        self.write(|database| {
            findings
                .iter()
                .map(|(finding, link_request)| link_and_store(database, finding, link_request))
                .collect()
        })
    }

    /// Stores mined `findings`, linked by match keys alone, and returns how many are new. Each is
    /// paired with whether it is recurring. A finding is skipped if its session has already
    /// reported that problem, or if it is not recurring and matches no problem.
    pub fn insert_mined_findings(
        &mut self,
        findings: &[(ReportedFinding, bool)],
    ) -> Result<usize, Error> {
        self.write(|database| {
            let mut added_count = 0;
            for (finding, is_recurring) in findings {
                let key_matches =
                    find_problems_by_key(database, &compute_match_keys(&finding.description))?;
                if let Some(number) = find_finding_number(database, finding)? {
                    if query::select_finding(database, number)?.finding != *finding {
                        replace_finding(database, number, finding)?;
                    }
                } else if *is_recurring && key_matches.is_empty()
                    || !key_matches.is_empty()
                        && !is_reported_by_session(database, key_matches[0].0, finding)?
                {
                    let decisions = if key_matches.is_empty() {
                        vec![create_problem(database, finding, LinkMethod::Mined)?]
                    } else {
                        build_key_decisions(finding, key_matches)
                    };
                    insert_rows(database, finding, decisions)?;
                    added_count += 1;
                }
            }
            Ok(added_count)
        })
    }

    fn validate_link_request(&self, link_request: &LinkRequest) -> Result<(), Error> {
        let LinkRequest::Link { problems, reason } = link_request else { return Ok(()) };
        if problems.is_empty() || validate_optional("linkReason", Some(reason), 2000)?.is_none() {
            return Err(Error::Invalid(
                "a link requires at least one problem id and a reason".to_owned(),
            ));
        }
        for id in problems {
            let title = self.read(|database| {
                load_title(database, parse_problem_id(id).unwrap_or(0)).optional()
            })?;
            title.ok_or_else(|| problem_not_found_error(id))?;
        }
        Ok(())
    }
}

fn link_and_store(
    database: &Connection,
    finding: &ReportedFinding,
    link_request: &LinkRequest,
) -> rusqlite::Result<RecordOutcome> {
    if let Some(number) = find_finding_number(database, finding)? {
        let previous = Box::new(query::select_finding(database, number)?.finding);
        replace_finding(database, number, finding)?;
        return Ok(RecordOutcome::Replaced {
            finding: Box::new(query::select_finding(database, number)?),
            previous,
        });
    }
    let mut decisions = build_key_decisions(
        finding,
        find_problems_by_key(database, &compute_match_keys(&finding.description))?,
    );
    if decisions.is_empty() {
        let candidates = search::find_similar(database, &finding.description)?;
        decisions = match link_request {
            LinkRequest::Undecided if !candidates.is_empty() => {
                return Ok(RecordOutcome::Undecided(candidates));
            }
            LinkRequest::Undecided => {
                vec![create_problem(database, finding, LinkMethod::NoCandidates)?]
            }
            LinkRequest::New => vec![create_problem(database, finding, LinkMethod::New)?],
            LinkRequest::Link { problems, reason } => {
                let link = LinkDecision {
                    reason: Some(mask(reason.trim())),
                    ..LinkDecision::new(LinkMethod::AgentLink, finding)
                };
                problems
                    .iter()
                    .filter_map(|id| Some((parse_problem_id(id)?, link.clone())))
                    .collect()
            }
        };
        for (_, decision) in &mut decisions {
            decision.candidates = candidates.iter().map(|candidate| candidate.id.clone()).collect();
        }
    }
    let number = insert_rows(database, finding, decisions)?;
    Ok(RecordOutcome::Stored(Box::new(query::select_finding(database, number)?)))
}

fn find_finding_number(
    database: &Connection,
    finding: &ReportedFinding,
) -> rusqlite::Result<Option<i64>> {
    let sql = "SELECT findings.id FROM findings JOIN items ON items.id = item WHERE items.name = ? AND findings.name = ?";
    database
        .prepare_cached(sql)?
        .query_row((&finding.item, &finding.id), |row| row.get(0))
        .optional()
}

fn find_problems_by_key(
    database: &Connection,
    keys: &[String],
) -> rusqlite::Result<Vec<(i64, String)>> {
    let mut key_matches = Vec::new();
    for key in keys {
        let sql = "SELECT problem, key FROM strict_keys WHERE key = ?";
        key_matches.extend(query_rows(database, sql, [key], |row| row.try_into())?);
    }
    Ok(key_matches)
}

fn build_key_decisions(
    finding: &ReportedFinding,
    key_matches: Vec<(i64, String)>,
) -> Vec<(i64, LinkDecision)> {
    let build_decision =
        |key| LinkDecision { key: Some(key), ..LinkDecision::new(LinkMethod::Key, finding) };
    key_matches.into_iter().map(|(problem, key)| (problem, build_decision(key))).collect()
}

fn is_reported_by_session(
    database: &Connection,
    problem: i64,
    mined_finding: &ReportedFinding,
) -> rusqlite::Result<bool> {
    let sql = "SELECT 1 FROM decisions WHERE problem = ? AND session = ?";
    database
        .prepare_cached(sql)?
        .exists((problem, mined_finding.session.as_ref().map(|session| &session.id)))
}

fn create_problem(
    database: &Connection,
    finding: &ReportedFinding,
    method: LinkMethod,
) -> rusqlite::Result<(i64, LinkDecision)> {
    let title = &finding.description.title;
    let mut statement =
        database.prepare_cached("INSERT INTO problems (title, lower_title) VALUES (?, ?)")?;
    Ok((statement.insert((title, title.to_lowercase()))?, LinkDecision::new(method, finding)))
}

fn insert_rows(
    database: &Connection,
    finding: &ReportedFinding,
    decisions: Vec<(i64, LinkDecision)>,
) -> rusqlite::Result<i64> {
    database
        .prepare_cached("INSERT OR IGNORE INTO items (name) VALUES (?)")?
        .execute([&finding.item])?;
    let sql = "INSERT INTO findings (item, name, json) SELECT id, ?, ? FROM items WHERE name = ?";
    let number = database.prepare_cached(sql)?.insert((
        &finding.id,
        to_json_line(finding),
        &finding.item,
    ))?;
    for (problem, decision) in decisions {
        let sql =
            "INSERT OR IGNORE INTO decisions (finding, problem, session, json) VALUES (?, ?, ?, ?)";
        database.prepare_cached(sql)?.execute((
            number,
            problem,
            &decision.session,
            to_json_line(&decision),
        ))?;
    }
    // With several problems, it is ambiguous which of them a match key belongs to.
    if let [problem] = update_derived_tables(database, number, finding)?[..] {
        for key in compute_match_keys(&finding.description) {
            database
                .prepare_cached("INSERT OR IGNORE INTO strict_keys VALUES (?, ?)")?
                .execute((key, problem))?;
        }
    }
    Ok(number)
}

/// Replaces the finding with `number`. Adds no match key, since a reused id does not prove that
/// `finding` reports the same problem.
fn replace_finding(
    database: &Connection,
    number: i64,
    finding: &ReportedFinding,
) -> rusqlite::Result<()> {
    database
        .execute("UPDATE findings SET json = ? WHERE id = ?", (to_json_line(finding), number))?;
    update_derived_tables(database, number, finding).map(drop)
}

/// Updates the `figures` rows and search terms of `finding`. Returns the numbers of its problems.
fn update_derived_tables(
    database: &Connection,
    number: i64,
    finding: &ReportedFinding,
) -> rusqlite::Result<Vec<i64>> {
    let sql = "SELECT problem FROM decisions WHERE finding = ? ORDER BY id";
    let (problems, description) =
        (query_rows(database, sql, [number], |row| row.get::<_, i64>(0))?, &finding.description);
    for (index, &problem) in problems.iter().enumerate() {
        let sql = "INSERT OR REPLACE INTO figures SELECT ?, item, id, ?, ?, ?, ?, ?, ?, ? FROM findings WHERE id = ?";
        database.prepare_cached(sql)?.execute((
            problem,
            finding.recorded_at,
            finding.duration_ms(),
            description.category as u8,
            index == 0,
            description.command.as_deref().map(str::to_lowercase),
            &description.file,
            description.rule.as_ref().map(|rule| &rule.path),
            number,
        ))?;
        search::update_search_index(database, problem)?;
    }
    Ok(problems)
}
