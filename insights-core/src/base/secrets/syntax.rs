//! Finds unlabeled credentials by their syntactic position.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::Regex;

use super::words::{is_reference, is_strong_password};
use crate::base::text::get_range;

/// A regex for a syntactic position that contains a credential.
struct CredentialPattern {
    /// `|`-separated literals. `pattern` is compiled and run only if the text contains one of them,
    /// ignoring case.
    triggers: &'static str,
    /// The first group that matches is the secret. `ARG` matches one shell word, and `ARGS` any
    /// number.
    pattern: &'static str,
    /// If `true`, the position can also contain other values, so the group must look like a
    /// password.
    is_ambiguous: bool,
}

const fn certain(triggers: &'static str, pattern: &'static str) -> CredentialPattern {
    CredentialPattern { triggers, pattern, is_ambiguous: false }
}

const fn ambiguous(triggers: &'static str, pattern: &'static str) -> CredentialPattern {
    CredentialPattern { triggers, pattern, is_ambiguous: true }
}

#[rustfmt::skip]
const CREDENTIAL_PATTERNS: &[CredentialPattern] = &[
    certain("PRIVATE KEY", r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z0-9 ]*-----|$))"),
    // The user information of a URL. A port before a path that has an `@` is not a password.
    certain("@", r#"://[^/\s:]*:([0-9]+|[^/\s"]*[^/\s"0-9][^\s"]*)@|://([\w.~%-]{16,})(?::[\w-]*)?@"#),
    // Go's and Oracle's data source names.
    certain("@tcp(|@unix(", r#"\w:([^\s"']+)@(?:tcp|unix)\("#),
    certain("sqlplus |expdp |impdp |thin:", r"(?:\b(?:sqlplus|expdp|impdp) ARGS|thin:)\w+/([^\s@]+)"),
    certain("hooks.slack|/webhooks/", r"(?:hooks\.slack\.com/[a-z]+/|discord(?:app)?\.com/api/webhooks/)([\w/-]+)"),
    certain("authorization:|cookie:", r#"(?i)\b(?:authorization|cookie): *(?:bearer |basic |token )?([^"'\n]+)"#),
    certain("identified ", r#"(?i)\bidentified (?:with \w+ )?by +(?:password +)?('[^'\n]+'|"[^"\n]+"|\w+)"#),
    // Programs whose short option or positional argument is a password.
    certain(" -p", r"\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|sshpass|login|7z[ar]?|rar|unrar|az|oc|cqlsh|influx|security) ARGS-p ?(ARG)"),
    certain(" -P", r"\b(?:sqlcmd|bcp|osql|isql|tsql|zip|unzip|ipmitool|mosquitto_\w+|security) ARGS-P ?(ARG)"),
    certain("redis-|valkey-", r"\b(?:redis|valkey)-(?:cli|benchmark) ARGS(?:-a|AUTH|auth) +(ARG)"),
    certain(" -w ", r"\b(?:ldap\w+|security add-\w+-password) ARGS-w +(ARG)"),
    certain("ssh-keygen|openssl|snmp", r"\b(?:ssh-keygen ARGS-[NP]|openssl ARGS-k|snmp\w+ ARGS-[cAX]) +(ARG)"),
    certain("htpasswd|rabbitmqctl|net user|wpa_passphrase", r"\b(?:htpasswd ARGS-\w*b\w* +\S+ +\S+|rabbitmqctl (?:add_user|change_password) +\S+|net user +\S+|wpa_passphrase +\S+) +(ARG)"),
    certain(" -b |--body|--value", r"\b(?:secret|secrets|env) (?:set|put|create|add) ARGS(?:-b|--body|--value) +(ARG)"),
    certain(" -u| -a |-user|--auth", r#"\s(?:-[uUa]|--user|--auth|--proxy-user)[ =]*["']?[\w.@\\-]*[:%]([^\s"']+)"#),
    // A password that is piped to a prompt.
    certain("echo |printf ", r"\b(?:echo|printf) +(?:-\w+ +|'%s' +)?(ARG) *\| *(?:ARGS)(?:-S\b|chpasswd|cryptsetup|passwd|kinit|--(?:password|passphrase|with-token)[\w-]*|secret\b)"),
    certain("<<<", r"(?:-S|chpasswd|--password-stdin) ARGS<<< *(ARG)"),
    // A user name and a password as arguments, or in one assignment.
    certain(r#"", "|', '|","|','"#, r#"(?i)(?:auth\w*|login|credentials?|connect\w*|bind\w*|userpassword|create_?\w*user|sign_?in\w*)[ :=]*[(\[](?:[^()\n]*, *)?["'][^"'\n]*["'], *["']([^"'\n]+)["']"#),
    certain(r#"", "|', '"#, r#"(?i), *\w*(?:password|passwd|pwd|secret|token) *:?= *\(?["'][^"'\n]*["'], *["']([^"'\n]+)["']"#),
    certain("creds|credentials|login is|login:", r"(?i)\b(?:creds|credentials|login)(?: are| is|:) +[\w.@-]+(?: / |:)([^/\s]\S*)"),
    certain("toCharArray", r#""([^"\n]+)"\.toCharArray\(\)"#),
    // The key of a signature or cipher, as the second or first argument.
    certain("jwt.|createHmac|createCipher|crypt(|hashpw|checkpw", r#"(?i)(?:jwt\.\w+|createHmac|createCipheriv|encrypt|decrypt|hashpw|checkpw)\([^\n]+?, *b?["']([^"'\n]{6,})["']"#),
    certain("hmac.new|hashpw|hashSync|bcrypt.|password_hash|SecretKeySpec|Fernet", r#"(?i)\b(?:hmac\.new|hashpw|hashSync|bcrypt\.\w+|password_hash|SecretKeySpec|Fernet)\(b?["']([^"'\n]+)["']"#),
    certain("snmp-server|community ", r"\b(?:snmp-server |r[ow])community +(\S+)"),
    certain("PDO(|mysqli", r#"(?:PDO|mysqli\w*)\((?:[^,\n]+, *){2}["']([^"'\n]+)["']"#),
    certain("user ", r"\bconnect to \S+ user \S+ using +(ARG)|\buser:? \S+, pass:? +([^\s,}]+)"),
    certain("assword", r#"\bexpect [^\n]*assword[^\n]*\s+send +(?:-- )?"([^"\\\n]+)"#),
    // A line of `.pgpass`.
    certain(":543|:643|:*:", r#"[\w.*-]:(?:[56]43[0-9]|\*):[\w*-]+:[\w.@*-]+:([^\s"']+)"#),
    // Cisco's configuration, and the commands of FTP, POP3 and Redis.
    certain("secret 0|secret 5|secret 8|secret 9|password 0|password 7", r"\b(?:secret|password) [05789] +(\S+)"),
    certain("PASS |AUTH ", r#"\b(?:PASS|AUTH) ([^\s/.]+)(?:$|[\r\n])"#),
    // A password hash in the format of `crypt`.
    certain("$1$|$5$|$6$|$7$|$y$|$2a$|$2b$|$2y$|$apr1|$argon2|$scrypt|$pbkdf2", r"(\$[0-9a-z-]+\$[\w$./+=,]{16,})"),
    // Tokens with a vendor's prefix, which need not be random throughout.
    certain(":AA", r"([0-9]{8,10}:AA[\w-]{30,})"),
    certain("sk-|k_live_|k_test_|ghp_|gho_|ghu_|ghs_|ghr_|_pat_|glpat-|xox|AKIA|ASIA|AIza|eyJ", r"\b((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|AKIA|ASIA|AIza|eyJ)[\w.-]{12,})"),
    certain("pat-|key-|sk-|key_|sk_", r"\b((?:pat|key|sk)(?:-[a-z0-9]{2,4})?[-_][0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"),
    // A password that was typed as a command, in the shell's error message.
    ambiguous("not found", r"(\S+): (?:command )?not found|command not found: (\S+)"),
    // The options that many programs use for a password, and a Wi-Fi QR code.
    ambiguous(" -p| /p| -w | -k | /rp |;P:", r"\s[/-](?:[pPwk]|pw|RP|rp)[ :=]+(ARG)|;P:([^;]+);"),
    ambiguous(" -u |/user:", r"\s-u +\w+,(\S+)|/user:\S+ +(\S+)"),
    // `user:password` as a word of its own, and `user / password` after a word such as `login`.
    ambiguous(":", r#"(?:^|[\s"'])[a-z][\w.@-]*:([^/\s"':]+)(?:$|[\s"'])"#),
    ambiguous(" / ", r"(?i)\b(?:log ?in|account|user|with|as):? +[\w.@-]+ / (\S+)"),
];

fn compile_pattern(pattern: &str) -> Regex {
    let replacements = [
        ("ARGS", r"(?:[^\n|;&]*? )??"),
        ("ARG", r#"'[^'\n]*'|"[^"\n]*"|[^\s"'-][^\s"']*"#),
        // ASCII classes keep the automata small.
        (r"\b", r"(?-u:\b)"),
        (r"\w", "[0-9A-Za-z_]"),
        (r"\s", r"[ \t\r\n]"),
        (r"\S", r"[^ \t\r\n]"),
    ];
    let expanded =
        replacements.iter().fold(pattern.to_owned(), |text, (old, new)| text.replace(old, new));
    Regex::new(&expanded).expect("the pattern is valid")
}

/// Adds the range of each credential in `text` to `ranges`.
pub(super) fn find_credentials(text: &str, ranges: &mut Vec<Range<usize>>) {
    /// A searcher for all triggers, and each trigger's index in [`CREDENTIAL_PATTERNS`].
    static TRIGGERS: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
        let (triggers, indexes): (Vec<_>, _) = (CREDENTIAL_PATTERNS.iter().zip(0..))
            .flat_map(|(entry, index)| {
                entry.triggers.split('|').map(move |trigger| (trigger, index))
            })
            .unzip();
        let searcher = AhoCorasick::builder().ascii_case_insensitive(true).build(triggers);
        (searcher.expect("the trigger list is within the automaton's size limit"), indexes)
    });
    static REGEXES: [OnceLock<Regex>; CREDENTIAL_PATTERNS.len()] = [const { OnceLock::new() }; _];
    let mut is_triggered = [false; CREDENTIAL_PATTERNS.len()];
    for matched in TRIGGERS.0.find_overlapping_iter(text) {
        is_triggered[TRIGGERS.1[matched.pattern().as_usize()]] = true;
    }
    for (index, entry) in
        CREDENTIAL_PATTERNS.iter().enumerate().filter(|(index, _)| is_triggered[*index])
    {
        let regex = REGEXES[index].get_or_init(|| compile_pattern(entry.pattern));
        let values =
            regex.captures_iter(text).filter_map(|groups| groups.iter().skip(1).flatten().next());
        let values = values.map(|value| value.as_str().trim_matches(['"', '\'']));
        let is_secret = |value: &&str| match entry.is_ambiguous {
            true => is_strong_password(value),
            false => !is_reference(value),
        };
        ranges.extend(values.filter(is_secret).map(|value| get_range(text, value)));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles_and_has_a_group() {
        for entry in super::CREDENTIAL_PATTERNS {
            assert!(super::compile_pattern(entry.pattern).captures_len() > 1);
        }
    }
}
