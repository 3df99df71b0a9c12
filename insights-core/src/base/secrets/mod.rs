//! Masks (redacts) the secrets in text before it is stored, sent or displayed.
//!
//! A secret is detected by its structure, not by its vendor: it is a literal that is assigned to a
//! label or occurs near one, it is in a syntactic position that contains a credential, or it is
//! random. Every prompt and every stored finding passes through [`to_masked_json`].

mod assignment;
mod file_names;
mod labels;
mod nearby;
mod random;
mod syntax;
mod tables;
mod words;

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The replacement text for a secret.
pub const MASK: &str = "[masked]";

/// JSON keys whose values are ids or instruction files, which a response must repeat exactly.
const VERBATIM_KEYS: [&str; 4] = ["sessionId", "agentId", "path", "newFiles"];
/// At most this many secrets of one document are also searched for where they have no label.
const MAX_REPEATED_SECRETS: usize = 64;

/// Returns `text` with each password, key and token replaced by [`MASK`].
pub fn mask(text: &str) -> String {
    let mut masked = text.to_owned();
    mask_all(vec![&mut masked]);
    masked
}

/// Returns `data` as JSON, with the secrets in every string masked.
pub fn to_masked_json(data: &impl Serialize) -> Value {
    let mut json = serde_json::to_value(data).expect("all map keys are strings");
    let mut strings = Vec::new();
    collect_strings(&mut json, &mut strings);
    mask_all(strings);
    json
}

/// Returns `value` with the secrets in every string field masked.
pub fn mask_fields<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_value(to_masked_json(value)).expect("no enum variant name is masked")
}

fn collect_strings<'a>(json: &'a mut Value, strings: &mut Vec<&'a mut String>) {
    match json {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| collect_strings(item, strings)),
        Value::Object(members) => (members.iter_mut())
            .filter(|(key, _)| !VERBATIM_KEYS.contains(&key.as_str()))
            .for_each(|(_, member)| collect_strings(member, strings)),
        _ => {}
    }
}

/// Masks `texts` as one document. A secret that has a label in one, such as a command, is masked
/// in the others too, such as the error that repeats it.
fn mask_all(texts: Vec<&mut String>) {
    let ranges_by_text: Vec<_> = texts.iter().map(|text| find_secrets(text)).collect();
    // A plain word is masked in the other texts only if it is certainly a secret here: directly
    // after `=`.
    let secrets = texts.iter().zip(&ranges_by_text).flat_map(|(text, ranges)| {
        let is_repeatable = |range: &&Range<usize>| {
            words::is_password_like(&text[(*range).clone()])
                || range.len() >= 6
                    && text[..range.start].trim_end_matches(['"', '\'']).ends_with('=')
        };
        ranges.iter().filter(is_repeatable).map(|range| &text[range.clone()])
    });
    let repeatable: BTreeSet<&str> = secrets.collect();
    let repeatable: Vec<String> =
        repeatable.into_iter().take(MAX_REPEATED_SECRETS).map(str::to_owned).collect();
    for (text, mut ranges) in texts.into_iter().zip(ranges_by_text) {
        for secret in &repeatable {
            ranges.extend(text.match_indices(secret).map(|(start, _)| start..start + secret.len()));
        }
        if !ranges.is_empty() {
            *text = replace_ranges(text, ranges);
        }
    }
}

fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    random::find_random_tokens(text, &mut ranges);
    words::find_password_shapes(text, &mut ranges);
    random::find_grouped_codes(text, &mut ranges);
    syntax::find_credentials(text, &mut ranges);
    let labels = labels::find_labels(text);
    let mut assigned_range = 0..0;
    for label in &labels {
        // Skip a label that is inside a value that is already masked.
        if assigned_range.contains(&label.range.start) {
            continue;
        }
        match assignment::find_assigned_value(text, label) {
            Some(value) => assigned_range = ranges.push_mut(value).clone(),
            None => nearby::find_nearby_values(text, label, &mut ranges),
        }
    }
    tables::find_columns(text, &labels, &mut ranges);
    ranges.retain(|range| !range.is_empty() && !MASK.contains(&text[range.clone()]));
    ranges
}

/// Replaces each of `ranges`, which may overlap, by one [`MASK`].
fn replace_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut masked, mut copied_end) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        if range.start > copied_end || masked.is_empty() {
            masked.extend([&text[copied_end..range.start], MASK]);
        }
        copied_end = copied_end.max(range.end);
    }
    masked + &text[copied_end..]
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::mask;

    #[test]
    fn secrets_in_shell_commands_are_masked() {
        for command in [
            "DB_PASSWORD='hunter2 x' make",
            "deploy --api-key hunter2 --force",
            "deploy --token=hunter2",
            "curl -H 'Authorization: Basic hunter2' x",
            "curl -u me:hunter2 x",
            r#"curl -d '{"client_secret": "hunter2"}' x"#,
            "curl 'https://x/?a=1&access_token=hunter2&b=2'",
            "psql postgres://me:hunter2@db/app",
            "mysql -u root -phunter2 app",
            "aws configure set aws_secret_access_key hunter2",
            "echo ghp_hunter2hunter2hunter2",
            "echo 9f8e7d6chunter2b5a49382716f5e4d3c",
            "echo '-----BEGIN RSA PRIVATE KEY-----\nhunter2",
        ] {
            assert!(!mask(command).contains("hunter2"), "{}", mask(command));
        }
    }

    #[test]
    fn secrets_in_code_and_prose_are_masked() {
        for text in [
            "'password' => 'hunter2'",
            "password := \"hunter2\"",
            "const apiKey: string = \"hunter2\"",
            "**Password:** hunter2",
            "password: a&hunter2 and DB_PASSWORD=a;hunter2",
            "api_key: hunter",
            "AWS secret abc/hunter2/XYZ",
            "https://hooks.slack.com/services/T0/B0/hunter2",
            "api key:\n  12-hunter2",
            "CREATE USER a WITH PASSWORD 'hunter'",
            "<password>hunter</password>",
            "- name: DB_PASSWORD\n  value: hunter",
            "postgres://app:p/hunter2@db",
            "my password for staging is hunter2!x",
            "?max_tokens=5&api_key=hunter&author=me&token=hunter",
            "passed: token=hunter",
            r#"{"a":"http://h:80/","b":"postgres://me:hunter@db","tokenSecret":"hunter"}"#,
            "sessionSecret=hunter API_TOKENS=hunter VERCEL_BYPASS=hunter",
            "curl --cookie sid=hunter; bw list --session hunter",
            "shop_prod_api_9f8e7d6hunter4a39281706f5",
            "pwd=b;secret='hunter two'",
            "password: hunter = x",
        ] {
            assert!(!mask(text).contains("hunter"), "{}", mask(text));
        }
        for text in [
            "Package manager key: use pnpm. Design: small modules. Author: Jane. 12 passed: all",
            "See migrations/20240115_add_user_preferences_table.sql, or the key in utf8_table.rs",
            "With max_tokens=500 the token limit is 100,000 at http://localhost:8080/@scope",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn a_literal_near_a_label_is_masked_in_any_syntax() {
        for text in [
            r#"curl -d "{\"password\": \"swordfish\"}""#,
            "password: |\n  swordfish\nport: 1",
            r#"os.environ["DB_PASSWORD"] = "swordfish""#,
            r#"{"name": "DB_PASSWORD", "value": "swordfish"}"#,
            "| user | password |\n|---|---|\n| admin | swordfish |",
            "| DB_PASSWORD | swordfish |",
            "gh secret set DEPLOY --body swordfish",
            "sqlcmd -U sa -P swordfish",
            "CREATE USER a IDENTIFIED BY 'swordfish'",
            "app:swordfish@tcp(db:3306)/shop",
            "https://swordfish0123456789@github.com/a/b",
            "password: correct horse swordfish staple",
            "the password for the database is swordfish",
            "bash: swordfish7: command not found",
            "PGPASSWORD=swordfish psql\nlogin failed for swordfish",
        ] {
            assert!(!mask(text).contains("swordfish"), "{}", mask(text));
        }
    }

    #[test]
    fn random_tokens_are_masked_in_any_alphabet() {
        let mut rng = fastrand::Rng::with_seed(13);
        let letters = "abcdefghijklmnopqrstuvwxyz";
        let base62 = format!("{letters}{}0123456789", letters.to_uppercase());
        let alphabets = ["/+", "-_", "~.-_"].map(|symbols| base62.clone() + symbols);
        for alphabet in alphabets.iter().map(|a| &**a).chain(["0123456789abcdef", letters]) {
            let leak_count = (0..500).filter(|_| {
                let token: String = (0..40)
                    .flat_map(|_| rng.choice(alphabet.as_bytes()).map(|&b| char::from(b)))
                    .collect();
                let masked = mask(&format!("try {token} please"));
                (0..30).any(|start| masked.contains(&token[start..start + 10]))
            });
            assert!(leak_count.count() <= 5, "{alphabet}");
        }
    }

    const FRAGMENTS: &[&str] = &[
        "password", "token", " ", "\n", "=", ":", "|", "\"", "'", "\\", "é", "密码", "is", "<",
        ">", "(", ",", "x7Kq9", "/", ".", "value", "--", "\t", "“", "<<", "\r\n", "**", "key", "@",
        "://",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(13),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn masking_twice_neither_panics_nor_empties_text(fragments in vec(select(FRAGMENTS), 0..30)) {
            let text = fragments.concat();
            prop_assert_eq!(mask(&mask(&text)).is_empty(), text.is_empty());
        }
    }

    #[test]
    fn commands_without_secrets_are_unchanged() {
        for command in [
            "cargo test -p insights-core a_rather_long_name_of_a_test_function",
            "mkdir -p a/b && git push -u origin main",
            "env -u GITHUB_TOKEN git push",
            "cd /Users/dev/shop-phase-20 && mkdir -p k8s-manifests && jest --passWithNoTests 2>&1",
            "curl -w '%{http_code}' localhost; sh: 1: aarch64-linux-gnu-gcc: not found",
            "password validation requires uppercase letters",
            "password authentication failed for user \"postgres\"",
            "error: 1Password: failed to fill whole buffer; commit 0f9bd26, all 1324 tests pass",
            "cat /tmp/agent-501/7e498c84-2e26-4525-b549-6aab056ef7a4/tasks/bq3pbdxo7.output",
            "cat @/tmp/.tmp4rVedc/secret.txt",
            "claude --resume 4b68c5dd-f480-4baf-8424-e6c74b68c5dd",
            "curl -H \"Authorization: Bearer $TOKEN\" https://github.com/a/b/pull/12#discussion_r2",
            "docker run -p 8080:80 -e DB_PASSWORD=$DB_PASSWORD postgres:16",
            "cargo test auth::refresh_token_expires -- --nocapture",
        ] {
            assert_eq!(mask(command), command);
        }
        assert_eq!(mask("psql postgres://me:pw@db/app"), "psql postgres://me:[masked]@db/app");
    }
}
