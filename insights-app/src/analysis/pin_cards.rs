//! The pin cards that are displayed when a session starts.
//!
//! They must not delay the session, so they are precomputed and read from a cache.

use std::path::PathBuf;

use insights_core::analysis::breakdown::{Cell, Dimension, SessionAttributes};
use insights_core::base::time::{MINUTE, Millis, parse_timestamp};
use insights_core::engine::Engine;
use insights_core::price::is_same_model;
use insights_store::Pin;
use serde::{Deserialize, Serialize};

use crate::context::git_checkout::GitCheckout;
use crate::context::project_filter::ProjectFilter;
use crate::display::messages;
use crate::{App, Context, Error, FreeContext, PinResult, Query};

const CARD_CACHE_FILE: &str = "cards-v1.json";
const CARD_CACHE_TTL: Millis = 10 * MINUTE;
/// The engine whose `SessionStart` hook displays the cards.
const HOOK_ENGINE: Engine = Engine::ClaudeCode;

/// The hook input for a Claude Code session that is starting.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct SessionStartInput {
    /// The session's working directory.
    pub cwd: PathBuf,
    /// The session's model, if the input specifies it.
    pub model: Option<String>,
}

/// The cards to display when a session starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cards {
    /// The card of each pin that has a cell matching the session.
    pub texts: Vec<String>,
    /// Whether the cache is stale, so that [`Context::refresh_cards`] should run in the background.
    pub are_stale: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct CardCache {
    #[serde(rename = "made_at")]
    created_at: Millis,
    /// When the licence expires. It is cached because reading the key from a keychain can block.
    licensed_until: Option<Millis>,
    #[serde(rename = "decks")]
    pin_cards: Vec<PinCards>,
}

/// One pin's cards.
#[derive(Serialize, Deserialize)]
struct PinCards {
    pin: Pin,
    by: Vec<Dimension>,
    /// Each cell's values and text, in the breakdown's order.
    cards: Vec<(Vec<String>, String)>,
}

impl FreeContext<'_> {
    /// Returns the cached cards that match `input`. Opens no transcript, database or keychain.
    pub fn load_cards(&self, input: &SessionStartInput) -> Cards {
        let (pins, now) = (self.app.home.pins().list_current().0, self.now());
        let mut cache: CardCache = self.app.home.read_cache(CARD_CACHE_FILE).unwrap_or_default();
        let is_licensed = self.app.policy.issuer().is_none() || cache.licensed_until > Some(now);
        cache.pin_cards.retain(|pin_cards| is_licensed && pins.contains(&pin_cards.pin));
        let checkout = GitCheckout::from_directory(&input.cwd);
        let attributes = SessionAttributes {
            engine: HOOK_ENGINE,
            model: input.model.as_deref(),
            project: &checkout.repository,
            branch: checkout.branch.as_deref(),
            headless: Some(false),
            started_at: now,
        };
        let is_fresh = (0..CARD_CACHE_TTL).contains(&(now - cache.created_at))
            && cache.pin_cards.len() == pins.len();
        Cards {
            texts: cache
                .pin_cards
                .iter()
                .filter_map(|pin_cards| pin_cards.find_card(&attributes))
                .collect(),
            are_stale: !pins.is_empty() && !is_fresh,
        }
    }
}

impl Context<'_> {
    /// Recomputes every pin's cards from the current sessions, and caches them.
    pub fn refresh_cards(&self) -> Result<(), Error> {
        let licensed_until =
            self.license.as_ref().and_then(|license| parse_timestamp(license.expires_at()));
        let build_pin_cards = |(pin, breakdown): PinResult| {
            let Ok(breakdown) = breakdown else {
                return PinCards { pin, by: Vec::new(), cards: Vec::new() };
            };
            let build_card = |cell: &Cell| {
                (
                    cell.dims.values().cloned().collect(),
                    messages::format_card(&pin.name, &breakdown, cell),
                )
            };
            let cards = breakdown
                .cells
                .iter()
                .filter(|cell| cell.value.is_some())
                .map(build_card)
                .collect();
            PinCards { pin, by: breakdown.by, cards }
        };
        let pin_cards = self.evaluate_pins()?.into_iter().map(build_pin_cards).collect();
        self.app.home.write_cache(
            CARD_CACHE_FILE,
            &CardCache { created_at: self.app.now(), licensed_until, pin_cards },
        );
        Ok(())
    }
}

impl App {
    /// Empties the cache, so that the hook stops displaying cards when the licence key is removed.
    pub(crate) fn clear_cards(&self) {
        self.home.write_cache(CARD_CACHE_FILE, &CardCache::default());
    }
}

impl PinCards {
    fn find_card(&self, attributes: &SessionAttributes) -> Option<String> {
        let query = Query::from_filters(&self.pin.filters).ok()?;
        let is_filtered_out = query.engine.is_some_and(|engine| engine != attributes.engine)
            || query.project.as_deref().is_some_and(|project| {
                !ProjectFilter::new(project).matches(Some(attributes.project), "")
            });
        // An unspecified model must not match the cell of sessions that recorded no model.
        if is_filtered_out || self.by.contains(&Dimension::Model) && attributes.model.is_none() {
            return None;
        }
        let session_values: Vec<_> = self
            .by
            .iter()
            .map(|&dimension| (dimension, attributes.value(dimension, query.zone())))
            .collect();
        let matches = |values: &[String]| {
            session_values.iter().zip(values).all(|(&(dimension, session_value), value)| {
                session_value == value
                    || dimension == Dimension::Model && is_same_model(session_value, value)
            })
        };
        let exact_match = self.cards.iter().find(|(values, _)| {
            session_values.iter().map(|(_, session_value)| session_value).eq(values)
        });
        exact_match
            .or_else(|| self.cards.iter().find(|(values, _)| matches(values)))
            .map(|(_, text)| text.clone())
    }
}
