//! Computes the cost of requests at API list prices.

mod model_id;
mod request_cost;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};

pub(crate) use self::model_id::parse_claude_version;
use self::model_id::{ModelId, Region};
pub use self::request_cost::PricedRequest;
use crate::base::time::Millis;
use crate::model::event::{AgentEvents, Purpose, ReportedCost, Request, Speed, Symbol, Usage};

const WEB_SEARCH_USD: f64 = 0.01;
/// Kiro's price for a credit that exceeds a plan's allowance.
const CREDIT_USD: f64 = 0.04;
const GOVERNMENT_MULTIPLIER: f64 = 1.2;

/// One model's prices in US dollars per million tokens. In an override, an omitted key keeps its
/// built-in value, except that a cache price keeps its ratio to `input`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Price {
    /// The first day on which the price applies, in UTC.
    from: Option<StartDate>,
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    cache_write_1h: Option<f64>,
    fast: Option<f64>,
    ultrafast: Option<f64>,
    regional: Option<f64>,
    long: Option<LongContext>,
}

/// A date, as a string or a TOML date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a date like 2027-01-04")]
enum StartDate {
    Text(String),
    Toml(toml::value::Datetime),
}

impl StartDate {
    fn parse(&self) -> chrono::ParseResult<NaiveDate> {
        match self {
            StartDate::Text(text) => text.parse(),
            StartDate::Toml(date) => date.to_string().parse(),
        }
    }
}

/// Multipliers for a whole request whose prompt has more than `above` tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct LongContext {
    above: u64,
    prompt: f64,
    output: f64,
    #[serde(default)]
    cloud_only: bool,
}

impl Price {
    /// Returns `self` with its omitted keys taken from `base`. Omitted cache prices are scaled with
    /// `input`.
    fn merge_over(&self, base: &Price) -> Price {
        let ratio =
            self.input.zip(base.input).map_or(1.0, |(input, base_price)| input / base_price);
        let scale = |base_price: Option<f64>| {
            base_price.filter(|_| ratio.is_finite()).map(|usd| usd * ratio)
        };
        Price {
            from: None,
            input: self.input.or(base.input),
            output: self.output.or(base.output),
            cache_read: self.cache_read.or(scale(base.cache_read)),
            cache_write: self.cache_write.or(scale(base.cache_write)),
            cache_write_1h: self.cache_write_1h.or(scale(base.cache_write_1h)),
            fast: self.fast.or(base.fast),
            ultrafast: self.ultrafast.or(base.ultrafast),
            regional: self.regional.or(base.regional),
            long: self.long.or(base.long),
        }
    }

    fn validate(&self) -> Result<(), &'static str> {
        if self.input.is_none() || self.output.is_none() {
            return Err("needs `input` and `output`, because the model has no built-in price");
        }
        let amounts =
            [self.input, self.output, self.cache_read, self.cache_write, self.cache_write_1h];
        let multipliers = [self.fast, self.ultrafast, self.regional];
        let long = self.long.into_iter().flat_map(|long| [long.prompt, long.output]);
        let mut numbers = amounts.into_iter().chain(multipliers).flatten().chain(long);
        if numbers.all(|number| (0.0..1e6).contains(&number)) {
            Ok(())
        } else {
            Err("has a price or multiplier that is not at least 0 and less than 1,000,000")
        }
    }
}

/// The built-in price table, with the user's overrides and aliases.
#[derive(Clone, Debug, PartialEq)]
pub struct Prices {
    date: &'static str,
    /// Each model's prices, each with the timestamp from which it applies, oldest first.
    models: BTreeMap<String, Vec<(Millis, Price)>>,
    aliases: BTreeMap<String, String>,
}

/// An invalid price override or alias.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{model}` {reason}")]
pub struct PriceError {
    /// The model id, as written in the settings.
    pub model: String,
    reason: &'static str,
}

impl Default for Prices {
    fn default() -> Prices {
        #[derive(Deserialize)]
        struct Table {
            date: String,
            prices: BTreeMap<String, Price>,
        }
        static TABLE: LazyLock<Table> = LazyLock::new(|| {
            toml::from_str(include_str!("prices.toml")).expect("the built-in price table is valid")
        });
        let models = TABLE
            .prices
            .iter()
            .map(|(model, price)| (model.clone(), vec![(Millis::MIN, price.clone())]));
        Prices { date: &TABLE.date, models: models.collect(), aliases: BTreeMap::new() }
    }
}

impl Prices {
    /// Applies `overrides` to the built-in table. `aliases` maps a model id to the model whose
    /// price it uses.
    pub fn new(
        overrides: &BTreeMap<String, Price>,
        aliases: &BTreeMap<String, String>,
    ) -> Result<Prices, PriceError> {
        let mut prices = Prices::default();
        for (model, price_override) in overrides {
            let to_error = |reason| PriceError { model: model.clone(), reason };
            let from = price_override.from.as_ref().map(StartDate::parse).transpose();
            let from =
                from.map_err(|_| to_error("has a `from` that is not a date like \"2027-01-04\""))?;
            let from = from.map_or(Millis::MIN, |day| {
                day.and_time(NaiveTime::MIN).and_utc().timestamp_millis()
            });
            let history = prices.models.entry(ModelId::parse(model).name).or_default();
            let price = history
                .last()
                .map_or(price_override.clone(), |(_, base)| price_override.merge_over(base));
            price.validate().map_err(to_error)?;
            history.push((from, price));
        }
        for (alias, model) in aliases {
            if !prices.models.contains_key(&ModelId::parse(model).name) {
                return Err(PriceError {
                    model: model.clone(),
                    reason: "has no price, so an alias cannot use it",
                });
            }
            prices.aliases.insert(ModelId::parse(alias).name, model.clone());
        }
        Ok(prices)
    }

    /// Returns the date on which the built-in table was compiled.
    pub fn date(&self) -> &'static str {
        self.date
    }

    /// Returns the pricing of the model `id`. Normalized ids match exactly, never by prefix.
    pub fn find_pricing(&self, id: &str) -> Option<ModelPricing<'_>> {
        let model_id = ModelId::parse(id);
        let model_id =
            self.aliases.get(&model_id.name).map_or(model_id, |model| ModelId::parse(model));
        Some(ModelPricing { history: self.models.get(&model_id.name)?, model_id })
    }

    /// Returns the newest model in the table whose Claude Code family name is `family`, such as
    /// `haiku`.
    pub fn find_newest_model(&self, family: &str) -> Option<&str> {
        let is_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        let prefix = format!("claude-{family}-");
        self.models
            .keys()
            .map(String::as_str)
            .rfind(|name| name.strip_prefix(&prefix).is_some_and(is_version))
    }

    /// Returns a function that looks up the rates of a request in `events`, and caches each model's
    /// pricing.
    pub fn rate_lookup<'a>(
        &'a self,
        events: &'a AgentEvents,
    ) -> impl FnMut(&Request) -> Option<Rates> + 'a {
        let mut cache: Vec<(Symbol, Option<ModelPricing>)> = Vec::new();
        move |request| {
            let model = request.model?;
            let index = cache.iter().position(|(name, _)| *name == model).unwrap_or_else(|| {
                cache.push((model, self.find_pricing(&events.interner[model])));
                cache.len() - 1
            });
            cache[index].1.as_ref()?.compute_rates(request)
        }
    }
}

/// One model's price history, with the parsed id that determines its speed and region multipliers.
#[derive(Clone, Debug)]
pub struct ModelPricing<'a> {
    history: &'a [(Millis, Price)],
    model_id: ModelId,
}

impl ModelPricing<'_> {
    /// Returns the rates of `request`, which depend on its timestamp, prompt size, speed and
    /// region.
    pub fn compute_rates(&self, request: &Request) -> Option<Rates> {
        let (_, price) = self.history.iter().rfind(|(from, _)| *from <= request.timestamp)?;
        let speed_multiplier = match request.speed {
            Speed::Ultrafast => price.ultrafast.or(price.fast),
            Speed::Standard if !self.model_id.is_fast => None,
            _ => price.fast,
        };
        let region_multiplier = match self.model_id.region {
            Region::Government => Some(GOVERNMENT_MULTIPLIER),
            Region::Global if !request.regional => None,
            _ => price.regional,
        };
        let long = price.long.filter(|long| {
            request.purpose != Purpose::Aggregate
                && request.usage.prompt_tokens() > long.above
                && (self.model_id.is_cloud || !long.cloud_only)
        });
        let scale = speed_multiplier.unwrap_or(1.0) * region_multiplier.unwrap_or(1.0) / 1e6;
        let prompt_scale = scale * long.map_or(1.0, |long| long.prompt);
        let input = price.input?;
        let cache_write = price.cache_write.unwrap_or(input);
        Some(Rates {
            input: input * prompt_scale,
            cache_read: price.cache_read.unwrap_or(input) * prompt_scale,
            cache_write: cache_write * prompt_scale,
            cache_write_1h: price.cache_write_1h.unwrap_or(cache_write) * prompt_scale,
            output: price.output? * scale * long.map_or(1.0, |long| long.output),
        })
    }
}

impl ReportedCost {
    /// Converts the cost to US dollars.
    pub fn to_usd(self) -> f64 {
        match self {
            ReportedCost::Usd(usd) => usd,
            ReportedCost::Credits(credits) => credits * CREDIT_USD,
        }
    }
}

/// US dollars per token for each bucket of [`Usage`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are those of `Usage`")]
pub struct Rates {
    pub input: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub cache_write_1h: f64,
    pub output: f64,
}

impl Rates {
    /// Returns the cost of `usage` in US dollars.
    pub fn compute_token_cost(&self, usage: Usage) -> f64 {
        usage.input as f64 * self.input
            + usage.cache_read as f64 * self.cache_read
            + usage.cache_write as f64 * self.cache_write
            + usage.cache_write_1h as f64 * self.cache_write_1h
            + usage.output as f64 * self.output
    }

    /// Returns the cost of `request` in US dollars, including its web searches.
    pub fn request(&self, request: &Request) -> f64 {
        self.compute_token_cost(request.usage) + f64::from(request.web_searches) * WEB_SEARCH_USD
    }
}

/// Returns `true` if the ids `a` and `b` normalize to the same model name.
pub fn is_same_model(a: &str, b: &str) -> bool {
    ModelId::parse(a).name == ModelId::parse(b).name
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::money::round_usd;

    fn compute_cost(prices: &Prices, model: &str, request: Request) -> Option<f64> {
        Some(round_usd(prices.find_pricing(model)?.compute_rates(&request)?.request(&request)))
    }

    fn build_request(input_tokens: u64) -> Request {
        Request { usage: Usage { input: input_tokens, ..Usage::default() }, ..Request::default() }
    }

    #[test]
    fn normalized_model_ids_match_exactly() {
        for (model, expected) in [
            ("claude-haiku-4-5-20251001", Some(0.1)),
            ("anthropic/claude-sonnet-4.6[1m]", Some(0.3)),
            ("claude-opus-5-5@default", Some(0.4)),
            ("global.anthropic.claude-opus-4-6-v1", Some(0.5)),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(0.33)),
            ("openai/gpt-5.4-mini-2026-03-17", Some(0.075)),
            ("gpt-5.6-sol-fast", Some(1.0)),
            ("gpt-5.3-codex-spark", None),
            ("claude-opus-5-7", None),
            ("sonnet", None),
        ] {
            assert_eq!(
                compute_cost(&Prices::default(), model, build_request(100_000)),
                expected,
                "{model}"
            );
        }
    }

    #[test]
    fn each_bucket_tier_and_speed_has_its_own_price() {
        let prices = Prices::default();
        let usage = Usage {
            input: 1,
            cache_read: 10,
            cache_write: 100,
            cache_write_1h: 1000,
            output: 10_000,
        };
        let request = Request { usage, web_searches: 1, ..Request::default() };
        assert_eq!(compute_cost(&prices, "claude-opus-5-6", request), Some(0.218506));
        assert_eq!(compute_cost(&prices, "gpt-5.5", build_request(272_000)), Some(1.36));
        assert_eq!(
            compute_cost(
                &prices,
                "gpt-5.5",
                Request { speed: Speed::Fast, ..build_request(300_000) }
            ),
            Some(7.5)
        );
        assert_eq!(compute_cost(&prices, "claude-sonnet-4-5", build_request(300_000)), Some(0.9));
        assert_eq!(
            compute_cost(&prices, "claude-sonnet-4-5@20250929", build_request(300_000)),
            Some(1.8)
        );
    }

    #[test]
    fn overrides_apply_from_start_date_and_aliases_use_target_price() {
        let overrides = toml::from_str("gpt-5 = { input = 9, from = '1970-01-02' }").unwrap();
        let prices = Prices::new(&overrides, &[("review".into(), "gpt-5".into())].into()).unwrap();
        assert_eq!(compute_cost(&prices, "review", build_request(100_000)), Some(0.125));
        assert_eq!(
            compute_cost(
                &prices,
                "gpt-5",
                Request { timestamp: crate::base::time::DAY, ..build_request(100_000) }
            ),
            Some(0.9)
        );
        for invalid in ["mine = { input = 1 }", "gpt-5 = { input = -1 }", "gpt-5 = { input = nan }"]
        {
            assert!(
                Prices::new(&toml::from_str(invalid).unwrap(), &BTreeMap::new()).is_err(),
                "{invalid}"
            );
        }
    }
}
