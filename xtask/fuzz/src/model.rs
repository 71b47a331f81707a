//! Any text as a saved model: loaded, and also loaded as if its checksum were right, and then used.

#![no_main]

use std::sync::LazyLock;

use regress_stats::prelude::*;

static DATA: LazyLock<Table> = LazyLock::new(|| {
    let text = include_bytes!("../../../crates/regress-stats/tests/reference/mixed.csv");
    Table::read(&Csv::from_reader("data", &text[..]).unwrap()).unwrap().take(&[0, 1, 2])
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = AnyFit::from_json(text);
    let Ok(mut envelope) = serde_json::from_str::<serde_json::Value>(text) else { return };
    let Some(Ok(fit)) =
        envelope.get_mut("model").map(|model| serde_json::from_value::<AnyFit>(model.take()))
    else {
        return;
    };
    Format::Text.render(&fit.report(Level::default()));
    if let Ok(predictions) = fit.predict_interval(&*DATA, IntervalKind::Prediction, 0.9) {
        Format::Csv.render(&predictions.report());
    }
});
