//! Any text as a saved model: loaded, and also loaded as if its checksum were right, and then used.

#![no_main]

use std::sync::LazyLock;

use regress_stats::prelude::*;
use serde_json::{Value, json};

static DATA: LazyLock<Table> = LazyLock::new(|| {
    let text = include_bytes!("../../../crates/regress-stats/tests/reference/mixed.csv");
    Table::read(&Csv::from_reader("data", &text[..]).unwrap()).unwrap().take(&[0, 1, 2])
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = AnyFit::from_json(text);
    let Ok(mut envelope) = serde_json::from_str::<Value>(text) else { return };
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

// Changing bytes seldom leaves JSON of the right form, so every other change is to its tree.
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], length: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if let Ok(mut tree) = serde_json::from_slice::<Value>(&bytes[..length])
        && random.bool()
    {
        change(&mut tree, &mut random);
        let text = tree.to_string();
        if text.len() <= most {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    libfuzzer_sys::fuzzer_mutate(bytes, length, most)
});

fn change(tree: &mut Value, random: &mut fastrand::Rng) {
    match tree {
        Value::Object(members) if !members.is_empty() => {
            let place = random.usize(..members.len());
            members.values_mut().skip(place).take(1).for_each(|member| change(member, random));
        }
        Value::Array(items) if !items.is_empty() => {
            match (random.usize(..items.len()), random.u8(..4)) {
                (place, 0) => drop(items.remove(place)),
                (place, 1) => items.push(items[place].clone()),
                (place, _) => change(&mut items[place], random),
            }
        }
        Value::Bool(truth) => *truth = !*truth,
        leaf => {
            let values = json!([
                0,
                1,
                2,
                7,
                -1,
                0.5,
                1e308,
                1e-308,
                4_000_000_000_u64,
                u64::MAX,
                null,
                "",
                "NaN",
                [],
                [0]
            ]);
            *leaf = values[random.usize(..15)].clone();
        }
    }
}
