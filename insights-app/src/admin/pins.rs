//! Saves and removes pins.

use insights_core::analysis::breakdown::{Definition, parse_pin_name};
use insights_store::Pin;

use crate::{Context, Error, NewPin, Query};

impl Context<'_> {
    /// Saves a pin over the sessions of `query`, as the next version with its name.
    pub fn add_pin(&self, new_pin: NewPin, query: &Query) -> Result<Pin, Error> {
        let (definition, filters) = (
            Definition::parse(&new_pin.metric, &new_pin.by)?,
            self.build_filters(&query.or_all_time())?,
        );
        // Reject a source that cannot be read again, such as stdin.
        Query::from_filters(&filters)?;
        let pin = self.app.home.pins().add(Pin {
            name: parse_pin_name(&new_pin.name)?.to_owned(),
            created_at: self.app.now(),
            by: definition.dimension_names(),
            metric: definition.metric.name,
            filters,
            question: new_pin.question,
            ..Pin::default()
        })?;
        self.refresh_cards()?;
        Ok(pin)
    }

    /// Removes the pin `name` from the current pins. Its saved versions are retained.
    pub fn remove_pin(&self, name: &str) -> Result<Pin, Error> {
        Ok(self.app.home.pins().remove(self.find_pin(name, None)?)?)
    }
}
