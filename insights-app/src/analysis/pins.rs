//! Lists pins, which are saved breakdowns, and evaluates them on the current sessions.

use insights_core::analysis::breakdown::{Breakdown, Definition};
use insights_core::model::record::Record;
use insights_store::{Filters, Pin};
use serde::{Deserialize, Serialize};

use crate::{Context, Error, Query, WithWarnings};

/// The input for creating a pin.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewPin {
    /// The pin's name.
    pub name: String,
    /// A metric's name.
    pub metric: String,
    /// The names of dimensions.
    pub by: Vec<String>,
    /// The question that it answers, if a model proposed it.
    pub question: Option<String>,
}

impl NewPin {
    /// Returns `name`, or if that is empty, a generated name such as `cost-by-model`.
    pub fn name_or_default(&self) -> Result<String, Error> {
        let definition = Definition::parse(&self.metric, &self.by)?;
        let default_name = definition
            .dimension_names()
            .iter()
            .take(2)
            .fold(definition.metric.name.clone(), |name, dimension| {
                format!("{name}-by-{dimension}")
            });
        Ok(if self.name.is_empty() { default_name } else { self.name.clone() })
    }
}

/// A pin, with its breakdown of the current sessions.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PinBreakdown {
    /// The pin.
    pub pin: Pin,
    /// Its breakdown.
    #[serde(flatten)]
    pub breakdown: Breakdown,
}

/// A pin, with its breakdown or the error from computing it.
pub type PinResult = (Pin, Result<Breakdown, Error>);

impl Context<'_> {
    /// Returns the newest version of each pin, and an error for each unreadable line of their
    /// journal.
    pub fn list_pins(&self) -> Result<(Vec<Pin>, Vec<insights_store::Error>), Error> {
        Ok(self.app.home.pins().list_current())
    }

    /// Returns the pin `name` with its breakdown. `version` defaults to the newest.
    pub fn evaluate_pin(
        &self,
        name: &str,
        version: Option<u32>,
    ) -> Result<WithWarnings<PinBreakdown>, Error> {
        let pin = self.find_pin(name, version)?;
        let query = Query::from_filters(&pin.filters)?;
        let result = self.compute_breakdown(&Definition::parse(&pin.metric, &pin.by)?, &query)?;
        Ok(result.map(|breakdown| PinBreakdown { pin, breakdown }))
    }

    /// Computes every pin's breakdown. Consecutive pins with equal filters share the loaded
    /// records.
    pub fn evaluate_pins(&self) -> Result<Vec<PinResult>, Error> {
        let mut cached_records = None::<(Filters, Vec<Record>)>;
        let mut evaluate = |pin: &Pin| {
            let query = Query::from_filters(&pin.filters)?;
            let (_, records) = match &mut cached_records {
                Some(cached) if cached.0 == pin.filters => cached,
                other => other.insert((pin.filters.clone(), self.load_all_records(&query)?.value)),
            };
            Ok(Breakdown::from_records(
                records,
                &Definition::parse(&pin.metric, &pin.by)?,
                query.zone(),
            ))
        };
        Ok(self.list_pins()?.0.into_iter().map(|pin| (pin.clone(), evaluate(&pin))).collect())
    }

    pub(crate) fn find_pin(&self, name: &str, version: Option<u32>) -> Result<Pin, Error> {
        let pins = if version.is_some() {
            self.app.home.pins().list_versions().0
        } else {
            self.list_pins()?.0
        };
        let matching_pin = pins.into_iter().find(|pin| {
            pin.name == name.trim() && version.is_none_or(|version| version == pin.version)
        });
        let version = version.map(|version| format!(" with version {version}")).unwrap_or_default();
        matching_pin.ok_or_else(|| {
            Error::NotFound(format!("there is no pin `{name}`{version}; see `insights pin list`"))
        })
    }
}
