//! The multivariate analysis of variance.

use regress_linalg::symmetric;
use regress_linalg::vector::sum_of_products;

use crate::report::{ResultTable, Style};
use crate::{Distribution, Test};

/// The four tests that a term has no effect on any of several responses. Each is a function of the
/// eigenvalues of E⁻¹H, and comes with its usual approximation by F.
#[derive(Clone, Debug, PartialEq)]
pub struct Manova {
    /// The term.
    pub term: String,
    /// Its degrees of freedom for one response.
    pub df: usize,
    /// Pillai's trace, Σ λ/(1 + λ).
    pub pillai: (f64, Test),
    /// Wilks's lambda, Π 1/(1 + λ), with Rao's F.
    pub wilks: (f64, Test),
    /// The Hotelling–Lawley trace, Σ λ.
    pub hotelling_lawley: (f64, Test),
    /// Roy's greatest root. Its F is an upper bound, so its p-value is a lower one.
    pub roy: (f64, Test),
}

impl Manova {
    /// From a root of H, with a row for each response and a column for each degree of freedom, and
    /// the residual sums of products E. Everything is NaN if E is singular.
    pub fn new(
        term: String,
        hypothesis_root: &[Vec<f64>],
        residual: &[Vec<f64>],
        residual_df: f64,
    ) -> Self {
        let df = hypothesis_root.first().map_or(0, Vec::len);
        let columns: Vec<Vec<f64>> = (0..df)
            .map(|k| hypothesis_root.iter().filter_map(|row| row.get(k).copied()).collect())
            .collect();
        let (p, q) = (residual.len() as f64, df as f64);
        let roots = symmetric::inverse(residual).filter(|_| residual_df >= p && df > 0).map_or(
            vec![f64::NAN],
            |inverse| {
                let row = |a: &Vec<f64>| {
                    let solved: Vec<f64> =
                        inverse.iter().map(|row| sum_of_products(row, a)).collect();
                    columns.iter().map(|b| sum_of_products(&solved, b)).collect()
                };
                symmetric::eigenvalues(&columns.iter().map(row).collect::<Vec<_>>())
            },
        );
        let sum = |of: fn(f64) -> f64| {
            roots.iter().rev().take(residual.len()).map(|&root| of(root)).sum::<f64>()
        };
        let test = |ratio: f64, df1: f64, df2: f64| Test {
            statistic: ratio * df2 / df1,
            distribution: Distribution::F { df1, df2 },
        };

        let (least, most, spare) = (p.min(q), p.max(q), residual_df - p);
        let (pillai, log_wilks, trace, roy) = (
            sum(|root| root / (1.0 + root)),
            -sum(f64::ln_1p),
            sum(|root| root),
            roots[roots.len() - 1],
        );
        let power = if p * p + q * q > 5.0 {
            ((p * p * q * q - 4.0) / (p * p + q * q - 5.0)).sqrt()
        } else {
            1.0
        };
        let wilks_df = (residual_df - (p - q + 1.0) / 2.0) * power - (p * q - 2.0) / 2.0;
        Self {
            term,
            df,
            pillai: (
                pillai,
                test(pillai / sum(|root| (1.0 + root).recip()), p * q, least * (spare + least)),
            ),
            wilks: (log_wilks.exp(), test((-log_wilks / power).exp_m1(), p * q, wilks_df)),
            hotelling_lawley: (trace, test(trace / least, p * q, least * (spare - 1.0) + 2.0)),
            roy: (roy, test(roy, most, residual_df - most + q)),
        }
    }

    /// Some terms' tests as a table of results, with a row for each test.
    pub fn table(title: &str, terms: &[Self]) -> ResultTable {
        let rows = terms.iter().flat_map(|term| {
            [
                ("Pillai", term.pillai),
                ("Wilks", term.wilks),
                ("Hotelling-Lawley", term.hotelling_lawley),
                ("Roy", term.roy),
            ]
            .map(|(name, result)| (term, name, result))
        });
        let tests = || rows.clone().map(|(.., (_, test))| test);
        ResultTable::new("manova", title)
            .text("source", "Source", rows.clone().map(|(term, ..)| term.term.clone()))
            .numbers("df", "df", Style::Count, rows.clone().map(|(term, ..)| term.df as f64))
            .text("test", "Test", rows.clone().map(|(_, name, _)| name))
            .numbers("value", "Value", Style::Estimate, rows.clone().map(|(.., (value, _))| value))
            .numbers("df1", "df1", Style::Count, tests().map(|test| test.df()[0]))
            .numbers("df2", "df2", Style::Statistic, tests().map(|test| test.df()[1]))
            .tests("F", tests().map(Some))
    }
}
