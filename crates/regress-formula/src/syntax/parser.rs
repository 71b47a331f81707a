//! A precedence-climbing parser.

use std::ops::Range;

use super::token::{self, BACKTICK_HELP, Token};
use super::{Argument, Expr, Form, Formula, Operator};
use crate::Error;
use crate::error::invalid;

/// Room for the most columns that a design may have, each with a long name.
const MOST_BYTES: usize = 1 << 20;

/// Every later stage recurses over the tree, on threads with small stacks.
const MOST_DEPTH: usize = 64;

/// Parses a list such as `a = b = 0, c`, into the sides of each item.
pub(crate) fn parse_equalities(text: &str, names: &[String]) -> Result<Vec<Vec<Expr>>, Error> {
    let (mut parser, mut items) = (Parser::new(text, names)?, vec![Vec::new()]);
    loop {
        let side = parser.expression(Operator::Plus.precedence())?;
        items.last_mut().into_iter().for_each(|sides| sides.push(side.clone()));
        match parser.advance()? {
            (Token::End, _) => return Ok(items),
            (Token::Mark(','), _) => items.push(Vec::new()),
            (Token::Mark('=') | Token::Operator(Operator::Equal), _) => {}
            (_, span) => {
                return Err(invalid(
                    text,
                    &span,
                    "expected `=`, a comma or an operator here",
                    "write a = 2 * b, c = 0",
                ));
            }
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Formula, Error> {
    let mut parser = Parser::new(text, &[])?;
    let response =
        if parser.token == Token::Mark('~') { None } else { Some(parser.expression(0)?) };
    parser.expect(
        &Token::Mark('~'),
        "`~`",
        "a formula reads response ~ predictors, as in y ~ x + z",
    )?;
    let predictors = parser.expression(0)?;
    parser.expect(
        &Token::End,
        "an operator or the end of the formula",
        "join terms with +, and use ~ once",
    )?;
    Ok(Formula { text: text.to_owned(), response, predictors, interpretation: Default::default() })
}

struct Parser<'a> {
    text: &'a str,
    names: &'a [String],
    /// The next token, and where it is.
    token: Token,
    span: Range<usize>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, names: &'a [String]) -> Result<Self, Error> {
        if text.len() > MOST_BYTES {
            let problem = format!("the formula is longer than {MOST_BYTES} bytes");
            return Err(invalid(text, &(0..0), problem, "write . for all the other columns"));
        }
        let (token, span) = token::read(text, 0, names)?;
        Ok(Self { text, names, token, span, depth: 0 })
    }

    fn advance(&mut self) -> Result<(Token, Range<usize>), Error> {
        let (token, span) = token::read(self.text, self.span.end, self.names)?;
        Ok((std::mem::replace(&mut self.token, token), std::mem::replace(&mut self.span, span)))
    }

    /// Takes a token that must come next, and returns where it ends.
    fn expect(&mut self, token: &Token, name: &str, help: &str) -> Result<usize, Error> {
        if self.token == *token {
            return Ok(self.advance()?.1.end);
        }
        // Two words in a row are usually one name with a space in it.
        let help = if matches!(self.token, Token::Atom(_)) { BACKTICK_HELP } else { help };
        Err(invalid(self.text, &self.span, format!("expected {name} here"), help))
    }

    fn infix(&self) -> Option<Operator> {
        match self.token {
            Token::Operator(operator) if operator != Operator::Not => Some(operator),
            _ => None,
        }
    }

    /// Parses operators of at least the given precedence.
    fn expression(&mut self, least: u8) -> Result<Expr, Error> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            let problem = format!("the formula is nested more than {MOST_DEPTH} deep");
            return Err(invalid(
                self.text,
                &self.span,
                problem,
                "compute the inner part as a column of the data",
            ));
        }
        let mut left = self.operand()?;
        while let Some(level) =
            self.infix().map(Operator::precedence).filter(|&level| level >= least)
        {
            let (mut rest, mut span) = (Vec::new(), left.span.clone());
            while let Some(operator) =
                self.infix().filter(|operator| operator.precedence() == level)
            {
                self.advance()?;
                // A power takes everything of its own precedence to the right: a^b^c is a^(b^c).
                let right = self.expression(if operator == Operator::Power {
                    Operator::SIGN
                } else {
                    level + 1
                })?;
                span.end = right.span.end;
                rest.push((operator, right));
            }
            left = Expr { form: Form::Chain(Box::new(left), rest), span };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expr, Error> {
        let (token, mut span) = self.advance()?;
        let form = match token {
            Token::Atom(Form::Name(name)) if self.token == Token::Mark('(') => {
                let arguments = self.arguments()?;
                span.end = self.close()?;
                Form::Call(name, arguments)
            }
            Token::Atom(form) => form,
            Token::Mark('(') => {
                let inner = self.expression(0)?;
                span.end = self.close()?;
                Form::Group(Box::new(inner))
            }
            Token::Operator(operator @ (Operator::Plus | Operator::Minus | Operator::Not)) => {
                let level =
                    if operator == Operator::Not { operator.precedence() } else { Operator::SIGN };
                let inner = self.expression(level)?;
                span.end = inner.span.end;
                Form::Unary(operator, Box::new(inner))
            }
            _ => {
                let help = "each operator needs a term on both sides; y ~ 1 fits only an intercept";
                return Err(invalid(self.text, &span, "expected a term here", help));
            }
        };
        Ok(Expr { form, span })
    }

    fn close(&mut self) -> Result<usize, Error> {
        self.expect(&Token::Mark(')'), "`)`", "each ( needs its )")
    }

    /// Parses from an opening parenthesis up to the closing one.
    fn arguments(&mut self) -> Result<Vec<Argument>, Error> {
        let mut arguments = Vec::new();
        self.advance()?;
        while self.token != Token::Mark(')') {
            let value = self.expression(0)?;
            arguments.push(match value.form {
                Form::Name(name) if self.token == Token::Mark('=') => {
                    self.advance()?;
                    Argument { name: Some(name), value: self.expression(0)? }
                }
                _ => Argument { name: None, value },
            });
            if self.token != Token::Mark(',') {
                break;
            }
            self.advance()?;
        }
        Ok(arguments)
    }
}
