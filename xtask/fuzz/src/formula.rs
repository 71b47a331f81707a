//! Any text as a formula: parsed, learned from a small table, and fitted by each kind of estimator.

#![no_main]

use std::sync::LazyLock;

use regress_stats::prelude::*;

static DATA: LazyLock<Table> = LazyLock::new(|| {
    let text = "y,x,z,g,b,d\n1,2,0,a,true,2024-01-01\n2,3.5,1,b,false,2024-02-01\n4,,2,a,true,2024-03-05\n3,7,0,c,false,2025-01-01\n";
    Table::read(&Csv::from_reader("data", text.as_bytes()).unwrap()).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let errors = [
        Ols::new().fit(text, &*DATA).err(),
        Nls::new().fit(text, &*DATA).err(),
        Segmented::new().fit(text, &*DATA).err(),
        TwoStage::new().fit(text, &*DATA).and_then(|fit| fit.predict(&*DATA)).err(),
        Robust::m(Psi::Huber).fit(text, &*DATA).err(),
        Robust::mm().fit(text, &*DATA).err(),
        TheilSen::new().fit(text, &*DATA).err(),
        Quantile::median().fit(text, &*DATA).err(),
        Penalized::lasso().penalty(0.1).fit(text, &*DATA).err(),
    ];
    assert!(errors.iter().flatten().all(|error| !error.to_string().is_empty()));
});
