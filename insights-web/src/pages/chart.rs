//! Charts made of HTML elements, so that their text stays readable at any width.

use askama::Template;
use askama::filters::HtmlSafe;
use insights_core::model::waste_kind::WasteKind;

#[derive(Clone, Copy)]
pub enum Color {
    Violet,
    Amber,
    Blue,
    Rose,
    Teal,
    Olive,
    /// The neutral color of everything that has no category.
    Remainder,
}

impl Color {
    /// Returns the name of the color's variable in the style sheet.
    fn name(self) -> &'static str {
        match self {
            Color::Violet => "violet",
            Color::Amber => "amber",
            Color::Blue => "blue",
            Color::Rose => "rose",
            Color::Teal => "teal",
            Color::Olive => "olive",
            Color::Remainder => "rest",
        }
    }
}

/// A horizontal bar chart of labelled values.
#[derive(Template)]
#[template(path = "bars.html")]
pub struct BarChart {
    rows: Vec<Bar>,
    max_size: f64,
}

pub struct Bar {
    pub label: String,
    pub size: f64,
    pub text: String,

    pub color: Color,
}

impl BarChart {
    pub fn new(rows: impl IntoIterator<Item = Bar>) -> BarChart {
        let rows: Vec<Bar> = rows.into_iter().collect();
        BarChart {
            max_size: rows.iter().map(|row| row.size).fold(f64::MIN_POSITIVE, f64::max),
            rows,
        }
    }
}

/// A stacked column chart of values over time.
#[derive(Template)]
#[template(path = "columns.html")]
pub struct ColumnChart {
    pub description: &'static str,
    pub columns: Vec<Column>,
    /// The value at the top of the axis.
    pub axis_max: f64,
    /// The axis labels, from top to bottom.
    pub ticks: [String; 3],
}

pub struct Column {
    pub label: String,
    pub text: String,
    /// The color and value of each segment, from bottom to top.
    pub segments: Vec<(Color, f64)>,
}

impl ColumnChart {
    pub fn new(
        description: &'static str,
        columns: Vec<Column>,
        format_tick: fn(f64) -> String,
    ) -> ColumnChart {
        let max_total = columns
            .iter()
            .map(|column| column.segments.iter().map(|segment| segment.1).sum())
            .fold(0.02, f64::max);
        let magnitude = 10_f64.powf(max_total.log10().floor());
        let candidates = [1.0, 2.0, 4.0, 6.0, 8.0].map(|step| step * magnitude);
        let axis_max = candidates
            .into_iter()
            .find(|&axis_max| axis_max >= max_total)
            .unwrap_or(10.0 * magnitude);
        ColumnChart {
            description,
            columns,
            axis_max,
            ticks: [axis_max, axis_max / 2.0, 0.0].map(format_tick),
        }
    }
}

impl HtmlSafe for BarChart {}
impl HtmlSafe for ColumnChart {}

/// Returns the color of `kind`, which is the same in every chart. Rare kinds share one.
pub fn select_color(kind: WasteKind) -> Color {
    match kind {
        WasteKind::DeepContext => Color::Violet,
        WasteKind::CacheMiss => Color::Amber,
        WasteKind::StartupOverhead => Color::Blue,
        WasteKind::ContextChurn => Color::Rose,
        WasteKind::Polling => Color::Teal,
        WasteKind::Other => Color::Remainder,
        _ => Color::Olive,
    }
}
