//! The analysis of variance.

use std::ops::Add;

use crate::report::{ResultTable, Style};
use crate::{Distribution, Test};

/// A sum of squares with its degrees of freedom.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Variation {
    /// The sum of squares.
    pub squares: f64,
    /// The degrees of freedom.
    pub df: f64,
}

impl Variation {
    /// The sum of squares for each degree of freedom: NaN if there are none.
    pub fn mean_square(self) -> f64 {
        if self.df > 0.0 { self.squares / self.df } else { f64::NAN }
    }

    /// The F test of this variation against the residual variation.
    pub fn test(self, residual: Self) -> Test {
        Test::of_ratio(
            self.mean_square(),
            residual.mean_square(),
            Distribution::F { df1: self.df, df2: residual.df },
        )
    }
}

impl Add for Variation {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { squares: self.squares + other.squares, df: self.df + other.df }
    }
}

/// The response's variation, divided among the terms of a model and its residuals.
#[derive(Clone, Debug, PartialEq)]
pub struct Anova {
    /// What each term explains beyond the terms before it (type I).
    pub terms: Vec<(String, Variation)>,
    /// What no term explains.
    pub residual: Variation,
}

impl Anova {
    /// What the terms explain together.
    pub fn regression(&self) -> Variation {
        self.terms.iter().fold(Variation::default(), |sum, (_, term)| sum + *term)
    }

    /// The regression's and the residual variation together.
    pub fn total(&self) -> Variation {
        self.regression() + self.residual
    }

    /// The test that no term explains anything.
    pub fn f_test(&self) -> Test {
        self.regression().test(self.residual)
    }

    /// The share of the total that the terms explain: NaN if there is nothing to explain.
    pub fn r_squared(&self) -> f64 {
        self.regression().squares / self.total().squares
    }

    /// One minus the ratio of the residual to the total mean square.
    pub fn adjusted_r_squared(&self) -> f64 {
        1.0 - self.residual.mean_square() / self.total().mean_square()
    }

    /// The terms, and then the regression, the residual and the total.
    pub fn table(&self) -> ResultTable {
        let terms = self.terms.iter().map(|(name, variation)| ("term", name.as_str(), *variation));
        let whole = [
            ("regression", "Regression", self.regression()),
            ("residual", "Residual", self.residual),
            ("total", "Total", self.total()),
        ];
        let rows = terms.chain(whole);
        let tests = rows.clone().map(|(kind, _, variation)| {
            matches!(kind, "term" | "regression").then(|| variation.test(self.residual))
        });
        let mean_squares =
            rows.clone().map(
                |(kind, _, variation)| {
                    if kind == "total" { f64::NAN } else { variation.mean_square() }
                },
            );
        ResultTable::new("anova", "Analysis of variance, each term after those above it")
            .text("source", "Source", rows.clone().map(|(_, name, _)| name.to_owned()))
            .text("kind", "", rows.clone().map(|(kind, ..)| kind))
            .numbers("df", "df", Style::Count, rows.clone().map(|(.., variation)| variation.df))
            .numbers(
                "sum_of_squares",
                "Sum of squares",
                Style::Estimate,
                rows.map(|(.., variation)| variation.squares),
            )
            .numbers("mean_square", "Mean square", Style::Estimate, mean_squares)
            .tests("F", tests)
            .with_totals(whole.len())
    }
}
