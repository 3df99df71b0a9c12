//! The Pins page: each pin, with a card for each of its cells.

use askama::Template;
use insights_app::display::{format, messages};
use insights_app::{FreeContext, PinResult, defaults};
use insights_core::analysis::breakdown::{Block, CellStatistic, OutcomeShare, Tone, Unit};
use insights_core::base::text::pluralize;

use super::chart::{Bar, BarChart, Color};
use crate::layout::Section;
use crate::response::{HttpResult, respond_with_page};

#[derive(Template)]
#[template(path = "pins.html")]
struct PinsPage {
    pins: Vec<PinResult>,
}

pub fn render_page(context: &FreeContext) -> HttpResult {
    respond_with_page(
        "Pins",
        Section::Pins,
        &PinsPage { pins: context.require_license()?.evaluate_pins()? },
    )
}

fn build_share_chart(shares: &[OutcomeShare]) -> BarChart {
    let build_bar = |share: &OutcomeShare| Bar {
        label: share.value.to_owned(),
        size: share.share,
        text: Unit::Percent.format_value(share.share),
        color: Color::Violet,
    };
    BarChart::new(shares.iter().map(build_bar))
}
