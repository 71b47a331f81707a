//! The algebra of terms: from `a * (b + c) - 1` to a list of products of variables.
//!
//! The rules are those of Wilkinson and Rogers (1973), as Chambers and Hastie (1992) state them.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::MOST_COLUMNS;
use crate::Error;
use crate::error::invalid;
use crate::syntax::{Expr, Form, Operator, quoted};

/// Enough to cross every pair of a hundred columns a hundred times over.
const MOST_STEPS: usize = 2_000_000;

/// A product of variables, by their numbers, ascending.
pub(super) type Product = Vec<usize>;

/// A name or a call, which the algebra does not look into.
pub(super) struct Atom<'a> {
    pub(super) label: Cow<'a, str>,
    pub(super) source: Source<'a>,
    /// Where it is first mentioned.
    pub(super) span: Range<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Column(&'a str),
    Call(&'a Expr),
}

/// A right-hand side, multiplied out.
pub(super) struct Expansion<'a> {
    pub(super) intercept: bool,
    /// The variables, in the order of their first mention.
    pub(super) atoms: Vec<Atom<'a>>,
    /// The terms of each part: main effects first, then pairs, and so on.
    pub(super) parts: Vec<Vec<Product>>,
    /// Variables that were crossed with themselves, and where. That is harmless only for a factor.
    pub(super) self_crossed: Vec<(usize, Range<usize>)>,
    pub(super) used_dot: bool,
}

/// Expands the parts of a right-hand side. `others` lists the columns that `.` stands for, and
/// `spelling` gives the one name that all the spellings of a column share.
pub(super) fn expand<'a>(
    text: &'a str,
    parts: &[&'a Expr],
    others: &dyn Fn() -> Vec<&'a str>,
    spelling: &dyn Fn(&'a str) -> &'a str,
) -> Result<Expansion<'a>, Error> {
    let expansion = Expansion {
        intercept: true,
        atoms: Vec::new(),
        parts: Vec::new(),
        self_crossed: Vec::new(),
        used_dot: false,
    };
    let mut algebra =
        Algebra { text, others, spelling, expansion, numbers: HashMap::default(), steps: 0 };
    for (place, part) in parts.iter().enumerate() {
        let intercept = std::mem::replace(&mut algebra.expansion.intercept, true);
        let mut terms = algebra.terms(part, false)?;
        if place > 0 && algebra.expansion.intercept != intercept {
            let problem = "some parts of the formula have an intercept and others do not";
            return Err(invalid(
                text,
                &part.span,
                problem,
                "remove it from all of them, or from none",
            ));
        }
        terms.sort_by_key(Vec::len);
        algebra.expansion.parts.push(terms);
    }
    Ok(algebra.expansion)
}

struct Algebra<'a, 'b> {
    text: &'a str,
    others: &'b dyn Fn() -> Vec<&'a str>,
    spelling: &'b dyn Fn(&'a str) -> &'a str,
    expansion: Expansion<'a>,
    numbers: HashMap<Cow<'a, str>, usize>,
    steps: usize,
}

/// Distinct terms, in the order in which they came.
#[derive(Default)]
struct TermSet {
    terms: Vec<Product>,
    seen: HashSet<Product>,
}

impl<'a> Algebra<'a, '_> {
    /// The terms of an expression. `removing` is whether it follows a minus sign.
    fn terms(&mut self, expr: &'a Expr, removing: bool) -> Result<Vec<Product>, Error> {
        let span = &expr.span;
        match &expr.form {
            Form::Name(name) => Ok(vec![self.column(name, (self.spelling)(name), span)]),
            Form::Call(..) => {
                let label = Cow::from(expr.to_string());
                Ok(vec![self.atom(
                    label.clone(),
                    Atom { label, source: Source::Call(expr), span: span.clone() },
                )])
            }
            Form::Group(inner) | Form::Unary(Operator::Plus, inner) => self.terms(inner, removing),
            Form::Dot => {
                self.expansion.used_dot = true;
                let others = (self.others)();
                self.spend(others.len(), span)?;
                Ok(others.into_iter().map(|name| self.column(name, name, span)).collect())
            }
            Form::Number(_) | Form::Unary(Operator::Minus, _) => match expr.literal() {
                Some(value) if value == 0.0 || value.abs() == 1.0 => {
                    // 1 and −0 ask for an intercept; 0 and −1 refuse it.
                    self.expansion.intercept = (value != 0.0) ^ value.is_sign_negative() ^ removing;
                    Ok(Vec::new())
                }
                Some(value) if value.is_sign_positive() => {
                    let help = format!(
                        "write `{value}` in backticks for a column of that name, or do arithmetic inside I()"
                    );
                    Err(invalid(
                        self.text,
                        span,
                        "the only numbers that are terms are 0 and 1",
                        help,
                    ))
                }
                _ => Err(self.arithmetic(expr)),
            },
            Form::Chain(first, rest) => match rest[0].0 {
                Operator::Plus | Operator::Minus => self.sum(expr, first, rest, removing),
                Operator::Power => self.power(expr, first, &rest[0].1),
                _ => self.product(expr, first, rest),
            },
            Form::Text(text) => Err(invalid(
                self.text,
                span,
                "a string is not a term",
                format!("for the column, write {}", quoted(text)),
            )),
            Form::Boolean(_) | Form::Unary(..) => Err(self.arithmetic(expr)),
        }
    }

    fn column(&mut self, name: &'a str, spelling: &'a str, span: &Range<usize>) -> Product {
        let atom = Atom { label: quoted(name), source: Source::Column(name), span: span.clone() };
        self.atom(quoted(spelling), atom)
    }

    /// The product of one variable, which is new if its key is.
    fn atom(&mut self, key: Cow<'a, str>, atom: Atom<'a>) -> Product {
        let atoms = &mut self.expansion.atoms;
        vec![*self.numbers.entry(key).or_insert_with(|| {
            atoms.push(atom);
            atoms.len() - 1
        })]
    }

    fn sum(
        &mut self,
        whole: &Expr,
        first: &'a Expr,
        rest: &'a [(Operator, Expr)],
        removing: bool,
    ) -> Result<Vec<Product>, Error> {
        let mut set = TermSet::default();
        let signed = rest.iter().map(|(operator, operand)| (*operator == Operator::Minus, operand));
        for (subtracted, operand) in [(false, first)].into_iter().chain(signed) {
            let terms = self.terms(operand, removing ^ subtracted)?;
            if !subtracted {
                self.extend(&mut set, terms, &whole.span)?;
            } else if !terms.is_empty() {
                self.spend(set.terms.len(), &whole.span)?;
                if terms.iter().filter(|&term| set.seen.remove(term)).count() == 0 {
                    let problem = format!(
                        "`{operand}` is not among the terms before it, so `-` removes nothing"
                    );
                    return Err(invalid(
                        self.text,
                        &operand.span,
                        problem,
                        "for a difference, write I(a - b)",
                    ));
                }
                set.terms.retain(|term| set.seen.contains(term));
            }
        }
        Ok(set.terms)
    }

    fn product(
        &mut self,
        whole: &Expr,
        first: &'a Expr,
        rest: &'a [(Operator, Expr)],
    ) -> Result<Vec<Product>, Error> {
        let mut left = self.operand(whole, first)?;
        for (operator, operand) in rest {
            let right = self.operand(whole, operand)?;
            if let ([left], [right]) = (&left[..], &right[..]) {
                let repeated = right.iter().filter(|variable| left.contains(variable));
                self.expansion
                    .self_crossed
                    .extend(repeated.map(|&variable| (variable, whole.span.clone())));
            }
            let merged = |terms: &[Product]| {
                [terms.iter().fold(Product::new(), |all, term| union(&all, term))]
            };
            let (kept, crossed) = match operator {
                Operator::Colon => (Vec::new(), (&left[..], &right[..])),
                Operator::Times => ([&left[..], &right].concat(), (&left[..], &right[..])),
                Operator::Over => (left.clone(), (&merged(&left)[..], &right[..])),
                Operator::In => (Vec::new(), (&left[..], &merged(&right)[..])),
                _ => return Err(self.arithmetic(whole)),
            };
            let mut set = TermSet::default();
            self.extend(
                &mut set,
                kept.into_iter().chain(cross(crossed.0, crossed.1)),
                &whole.span,
            )?;
            left = set.terms;
        }
        Ok(left)
    }

    fn power(
        &mut self,
        whole: &Expr,
        base: &'a Expr,
        exponent: &Expr,
    ) -> Result<Vec<Product>, Error> {
        let order = exponent.literal().filter(|order| *order >= 1.0 && order.fract() == 0.0);
        let order = order.ok_or_else(|| self.arithmetic(whole))? as usize;
        let factors = self.operand(whole, base)?;
        if let ([only], 2.., false) = (&factors[..], order, base.bare().form == Form::Dot) {
            self.expansion
                .self_crossed
                .extend(only.iter().map(|&variable| (variable, whole.span.clone())));
        }
        let mut terms = factors.clone();
        for _ in 1..order.min(factors.len()) {
            let mut set = TermSet::default();
            self.extend(&mut set, cross(&factors, &terms), &whole.span)?;
            terms = set.terms;
        }
        Ok(terms)
    }

    /// An operand of a product, which cannot be a number.
    fn operand(&mut self, whole: &Expr, operand: &'a Expr) -> Result<Vec<Product>, Error> {
        if operand.literal().is_some() {
            Err(self.arithmetic(whole))
        } else {
            self.terms(operand, false)
        }
    }

    fn extend(
        &mut self,
        set: &mut TermSet,
        terms: impl IntoIterator<Item = Product>,
        span: &Range<usize>,
    ) -> Result<(), Error> {
        for term in terms {
            self.spend(term.len(), span)?;
            if set.seen.insert(term.clone()) {
                set.terms.push(term);
            }
            if set.terms.len() > MOST_COLUMNS {
                return Err(self.too_large(span));
            }
        }
        Ok(())
    }

    fn spend(&mut self, steps: usize, span: &Range<usize>) -> Result<(), Error> {
        self.steps += steps;
        if self.steps > MOST_STEPS { Err(self.too_large(span)) } else { Ok(()) }
    }

    fn too_large(&self, span: &Range<usize>) -> Error {
        let help = format!("a model can have {MOST_COLUMNS} coefficients; use fewer interactions");
        invalid(self.text, span, "this expands to too many terms", help)
    }

    fn arithmetic(&self, expr: &Expr) -> Error {
        let problem =
            "outside I(), operators combine terms, and this is not a combination of terms";
        invalid(self.text, &expr.span, problem, format!("for arithmetic, write I({expr})"))
    }
}

fn cross<'a>(left: &'a [Product], right: &'a [Product]) -> impl Iterator<Item = Product> + 'a {
    left.iter().flat_map(move |left| right.iter().map(move |right| union(left, right)))
}

fn union(left: &[usize], right: &[usize]) -> Product {
    let mut variables = [left, right].concat();
    variables.sort_unstable();
    variables.dedup();
    variables
}
