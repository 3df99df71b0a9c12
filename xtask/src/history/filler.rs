//! Generates filler text that parses like source code in JSON strings: short lines, quotes,
//! backslashes and some non-ASCII characters.

use fastrand::Rng;

const BYTES_PER_TOKEN: u64 = 4;
const CORPUS_LINES: usize = 40_000;

pub struct Filler {
    /// The JSON-escaped text.
    corpus: String,
    line_starts: Vec<usize>,
}

impl Filler {
    /// Returns an empty filler, which keeps histories small.
    pub fn empty() -> Filler {
        Filler { corpus: String::new(), line_starts: Vec::new() }
    }

    pub fn from_seed(seed: u64) -> Filler {
        let mut rng = Rng::with_seed(seed);
        let words = [
            "total", "cart", "items", "price", "user", "result", "config", "index", "value",
            "handler", "état",
        ];
        let mut filler = Filler::empty();
        for number in 0..CORPUS_LINES {
            let [a, b, c] = [0; 3].map(|_| words[rng.usize(..words.len())]);
            let code = match rng.u32(..10) {
                0 => format!(r#"log.info("{a} of {b}: {{}}\n", {c});"#),
                1 => format!(r#"{{"{a}": "{b}", "{c}": [1, 2]}},"#),
                2 => "}".to_owned(),
                3 => format!("// The {a} is kept with the {b} → so that the {c} can find it."),
                4 | 5 => format!("if {a}.{b}() > {c}[{}] {{", rng.u32(..99)),
                _ => format!("let {a}_{b} = self.{c}.get(&{a}).map({b}::from)?;"),
            };
            let line =
                format!("{:>6}\t{}{code}\n", number % 900 + 1, "    ".repeat(rng.usize(..4)));
            filler.line_starts.push(filler.corpus.len());
            let escaped = serde_json::Value::from(line).to_string();
            filler.corpus.push_str(&escaped[1..escaped.len() - 1]);
        }
        filler
    }

    pub fn is_empty(&self) -> bool {
        self.corpus.is_empty()
    }

    /// Returns about `tokens` tokens of JSON-escaped lines from a random offset, or `…` if the
    /// filler is empty.
    pub fn sample_text(&self, rng: &mut Rng, tokens: u64) -> &str {
        if self.is_empty() {
            return "…";
        }
        let start = self.line_starts[rng.usize(..CORPUS_LINES / 2)];
        let end = self
            .line_starts
            .partition_point(|&offset| offset < start + (tokens * BYTES_PER_TOKEN) as usize);
        &self.corpus[start..self.line_starts[end.min(CORPUS_LINES - 1)]]
    }
}
