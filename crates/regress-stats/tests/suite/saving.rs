//! Saved models.

use regress_stats::io::Error;
use regress_stats::prelude::*;
use serde_json::Value;

use crate::compare::{close, data, with_ends};

fn fit() -> Fit<Linear> {
    Ols::new()
        .weights("w")
        .fit("log(y) ~ poly(x, 2) + scale(z) + c + I(2 * x) + flag", &data("mixed"))
        .unwrap()
}

/// Between them, these have every part that a saved model can have.
fn each_kind() -> [AnyFit; 15] {
    let mixed = data("mixed");
    let counts =
        Glm::negative_binomial().fit("I(code * (c != 'f')) ~ x + I(2 * x) + c", &mixed).unwrap();
    [
        fit().into(),
        counts.into(),
        MaximumLikelihood::normal().fit("y ~ x + b", &mixed).unwrap().into(),
        Multinomial::new()
            .baseline("2")
            .fit("I((code * (c != 'f')) %% 3) ~ x + I(2 * x) + I(c == 'f')", &mixed)
            .unwrap()
            .into(),
        Ordered::probit().fit("code ~ x + b + offset(z / 9)", &mixed).unwrap().into(),
        MultivariateProbit::new()
            .fit("cbind(flag, code > 2) ~ x | z + I(2 * z)", &mixed)
            .unwrap()
            .into(),
        Polychoric::new().fit("code ~ x + flag + I(2 * x)", &mixed).unwrap().into(),
        MultivariateOls::new()
            .fit("cbind(y, z) ~ x + b", &mixed)
            .and_then(|fit| fit.with_covariance(Covariance::clustered(["c"]), &mixed))
            .unwrap()
            .into(),
        Nls::new()
            .fix("c0", 0.5)
            .bounds("k", -9.0, 9.0)
            .fit("y ~ c0 + a1 * exp(k * scale(x)) + d1 * flag", &mixed)
            .unwrap()
            .into(),
        Segmented::new()
            .breaks_up_to(2)
            .fit("I(y + 9 * abs(z)) ~ z + I(2 * z) + b", &mixed)
            .unwrap()
            .into(),
        Robust::mm().fit("y ~ x + I(2 * x) + b", &mixed).unwrap().into(),
        TheilSen::new().fit("y ~ x", &mixed).unwrap().into(),
        Quantile::new([0.3, 0.6]).fit("y ~ x + I(2 * x) + z", &mixed).unwrap().into(),
        Penalized::lasso()
            .penalty(0.01)
            .family(Family::Binomial)
            .fit("flag ~ x + c", &mixed)
            .unwrap()
            .into(),
        TwoStage::new()
            .fit("y ~ x + b | b + sign(x - mean(x)) + c", &mixed)
            .and_then(|fit| fit.with_covariance(Covariance::Hc1, &mixed))
            .unwrap()
            .into(),
    ]
}

#[test]
fn a_model_survives_reformatting() {
    let text = fit().to_json().unwrap();
    let pretty =
        serde_json::to_string_pretty(&serde_json::from_str::<Value>(&text).unwrap()).unwrap();
    let edited = format!("\u{feff}{}", pretty.replace(".0,\n", ",\n").replace('\n', "\r\n"));
    assert_eq!(AnyFit::from_json(&edited).unwrap().to_json().unwrap(), text);
}

#[test]
fn damage_anywhere_is_detected() {
    let text = fit().to_json().unwrap();
    for cut in (0..text.len() - 1).step_by(37) {
        assert!(
            matches!(AnyFit::from_json(&text[..cut]), Err(Error::Damaged { .. })),
            "cut at {cut}"
        );
    }
    for (place, _) in text.match_indices('7').step_by(5) {
        // A change in a seventeenth digit may leave the number as it was.
        if let Ok(loaded) = AnyFit::from_json(&format!("{}3{}", &text[..place], &text[place + 1..]))
        {
            assert_eq!(loaded.to_json().unwrap(), text);
        }
    }
}

#[test]
fn other_files_and_newer_models_are_told_apart() {
    for text in ["x,y\n1,2\n", "name,y\n", "{\"model\": \"linear\"}", "[1]"] {
        assert!(matches!(AnyFit::from_json(text), Err(Error::NotAModel { .. })), "{text}");
    }
    let newer = fit().to_json().unwrap().replace("\"version\":1", "\"version\":2");
    assert!(matches!(AnyFit::from_json(&newer), Err(Error::Newer { version: 2, .. })));
    assert!(matches!(AnyFit::load("no/such/model.json"), Err(Error::Read { .. })));
}

/// Every value that results from shortening one array or zeroing one number.
fn mutations(value: &Value) -> Vec<Value> {
    let replaced = |key: &dyn Fn(&mut Value) -> &mut Value, inner: &Value| {
        let replace = |mutation| {
            let mut copy = value.clone();
            *key(&mut copy) = mutation;
            copy
        };
        mutations(inner).into_iter().map(replace).collect::<Vec<_>>()
    };
    match value {
        Value::Array(items) if !items.is_empty() => [
            vec![items[1..].into(), Value::Array(Vec::new())],
            replaced(&|copy| &mut copy[0], &items[0]),
        ]
        .concat(),
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, member)| replaced(&|copy| &mut copy[key], member))
            .collect(),
        Value::Number(_) => vec![0.into(), 1_000_000.into()],
        _ => Vec::new(),
    }
}

#[test]
fn inconsistent_models_that_bypass_the_checksum_never_panic() {
    let (mixed, mut refused) = (data("mixed"), 0);
    for mutation in
        each_kind().iter().flat_map(|fit| mutations(&serde_json::to_value(fit).unwrap()))
    {
        match serde_json::from_value::<AnyFit>(mutation) {
            Ok(loaded) => drop((
                loaded.to_string(),
                loaded.predict(&mixed).map(|rows| rows.to_string()),
                loaded.residuals(&mixed),
            )),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 20);
}

#[test]
fn saving_replaces_a_file_whole_and_leaves_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    std::fs::write(&path, "older").unwrap();
    fit().save(&path).unwrap();
    assert_eq!(Fit::<Linear>::load(&path).unwrap().to_string(), fit().to_string());
    assert!(matches!(fit().save(folder.path()), Err(Error::Write { .. })));
    assert!(matches!(
        fit().save(folder.path().join("absent/model.json")),
        Err(Error::Write { .. })
    ));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

/// Models that a release saved. They must open in every later one, so never regenerate them.
#[test]
fn models_of_each_format_version_still_open() {
    let mixed = data("mixed");
    for (text, fresh) in [
        include_str!("../saved/linear-1.json"),
        include_str!("../saved/glm-1.json"),
        include_str!("../saved/custom-1.json"),
        include_str!("../saved/multinomial-1.json"),
        include_str!("../saved/ordered-1.json"),
        include_str!("../saved/multivariate-probit-1.json"),
        include_str!("../saved/polychoric-1.json"),
        include_str!("../saved/multivariate-linear-clustered-1.json"),
        include_str!("../saved/nonlinear-1.json"),
        include_str!("../saved/segmented-1.json"),
        include_str!("../saved/robust-1.json"),
        include_str!("../saved/theil-sen-1.json"),
        include_str!("../saved/quantile-1.json"),
        include_str!("../saved/penalized-1.json"),
        include_str!("../saved/instrumental-1.json"),
    ]
    .into_iter()
    .zip(each_kind())
    {
        let loaded = AnyFit::from_json(text).unwrap();
        let ends = |fit: &AnyFit| fit.predict(&mixed).map_or(Vec::new(), |rows| with_ends(&rows));
        close("intervals", &ends(&loaded), &ends(&fresh), 1e-10);
        assert_eq!(loaded.to_string(), fresh.to_string());
        assert!(!matches!(
            loaded.residuals(&mixed),
            Err(regress_stats::models::Error::DifferentRows)
        ));
    }
}
