//! Arithmetic on US dollar amounts.

/// Rounds `usd` to eight decimal places, which removes floating-point summation error.
pub fn round_usd(usd: f64) -> f64 {
    (usd * 1e8).round() / 1e8 + 0.0
}
