//! Operands: names, constants, subqueries, rows, arrays and CASE.

use std::mem;

use super::ast::{Body, Expr, Literal, NameKind, Op, Sublink, TypeName};
use super::expr::{literal, syntax};
use super::keywords::{CLOCKS, SESSION_VALUES};
use super::lexer::Kind;
use super::reader::{Label, Reader};
use super::{MAX_PARAMS, syntax_error};
use crate::SqlState;
use crate::error::{Error, Result};

fn first_column(body: &Body) -> Label {
    match body {
        Body::Select(select) => {
            select.items.first().and_then(|item| item.name.clone()).map_or(Label::Star, Label::Strong)
        }
        Body::Values(_) => Label::Strong("column1".into()),
        Body::Write(_) => Label::None,
        Body::Query(query) => first_column(&query.body),
        Body::Set { arms, .. } => arms.first().map_or(Label::None, first_column),
    }
}

impl Reader<'_> {
    pub fn primary(&mut self) -> Result<Expr> {
        if self.peek(0) == "(" && !self.at_subquery() {
            let mut fields = self.parenthesised(Self::exprs)?;
            if fields.len() == 1 {
                return self.indirection(fields.remove(0));
            }
            self.deepen(1)?;
            return self.row(fields);
        }
        self.label = Label::None;
        let expr = self.operand()?;
        self.deepen(1)?;
        Ok(expr)
    }

    pub fn labelled(&mut self, label: &str, expr: Expr) -> Expr {
        self.label = Label::Strong(label.into());
        expr
    }

    fn label_weakly(&mut self, label: &str) {
        if matches!(self.label, Label::None | Label::Weak(_)) {
            self.label = Label::Weak(label.into());
        }
    }

    /// `operand` must be the expression read last.
    pub fn cast(&mut self, operand: Expr, target: TypeName) -> Expr {
        self.label_weakly(&target.name.last);
        Expr::Op(Op::Cast(target), vec![operand])
    }

    pub fn operand(&mut self) -> Result<Expr> {
        let (token, word, call) = (self.token(), self.peek(0), self.peek(1) == "(");
        let constant = match (token.kind, word) {
            (Kind::Number, _) => literal(Literal::Number(token.value.clone())),
            (Kind::String, _) => literal(Literal::String(token.value.clone())),
            (Kind::Bits, _) => syntax("bits", [&token.value], Vec::new()),
            (Kind::Param, _) => return self.param(),
            (_, "null") => literal(Literal::Null),
            (_, "true" | "false") => literal(Literal::Bool(word == "true")),
            (_, "default") if self.writes => syntax("default", ["DEFAULT"], Vec::new()),
            (_, "(") => {
                let query = self.subquery()?;
                self.label = first_column(&query.body);
                return self.indirection(Expr::Subquery(Sublink::Scalar, Vec::new(), query));
            }
            (_, "case") => return self.case(),
            (_, "array") if !call => {
                self.at += 1;
                return self.array();
            }
            (_, "array" | "exists") if call => {
                self.at += 1;
                let link = if word == "array" { Sublink::Array } else { Sublink::Exists };
                let query = self.subquery()?;
                return Ok(self.labelled(word, Expr::Subquery(link, Vec::new(), query)));
            }
            (_, "row") if call => {
                let fields = self.row_fields()?;
                return self.row(fields);
            }
            _ if CLOCKS.contains(&word) => return self.clock(),
            _ if SESSION_VALUES.contains(&word) && !call => {
                self.labelled(word, syntax("session", [word.to_uppercase()], Vec::new()))
            }
            _ => return self.named(),
        };
        self.at += 1;
        Ok(constant)
    }

    fn param(&mut self) -> Result<Expr> {
        let token = self.next();
        let Some(number) = token.value[1..].parse().ok().filter(|number| (1..=MAX_PARAMS).contains(number)) else {
            let message = format!("there is no parameter {}", token.value);
            return Err(Error::query(SqlState::UNDEFINED_PARAMETER, message).at(token.position));
        };
        self.params = self.params.max(number);
        self.indirection(Expr::Op(Op::Param(number - 1), Vec::new()))
    }

    /// A typed constant, call, column or star.
    fn named(&mut self) -> Result<Expr> {
        if let Some(constant) = self.typed_constant()? {
            return Ok(constant);
        }
        if self.at_call() {
            return self.function();
        }
        if !self.at_identifier() {
            return Err(self.unexpected());
        }
        let first = self.at;
        self.at = self.name_end();
        let star = self.eat(". *");
        let last = self.at - 1;
        if last - first >= 4 {
            self.record(NameKind::ColumnTable, first, last - 2);
        }
        let name = self.name_between(first, last);
        if star {
            self.label = Label::Strong(self.tokens[last - 2].value.clone());
            return Ok(Expr::Star(name));
        }
        self.label = Label::Strong(name.last.clone());
        self.indirection(Expr::Name(name))
    }

    /// Subscripts and fields after a value.
    fn indirection(&mut self, mut value: Expr) -> Result<Expr> {
        loop {
            value = if self.eat(". *") {
                self.deepen(1)?;
                return Ok(Expr::Fields(Box::new(value)));
            } else if self.eat(".") {
                let field = self.any_word()?;
                self.labelled(&field.clone(), Expr::Op(Op::Field(field), vec![value]))
            } else if self.peek(0) == "[" {
                self.subscripts(value)?
            } else {
                return Ok(value);
            };
            self.deepen(1)?;
        }
    }

    fn subscripts(&mut self, value: Expr) -> Result<Expr> {
        let label = mem::take(&mut self.label);
        let (mut operands, mut text, mut piece) = (vec![value], vec![String::new()], String::new());
        while self.eat("[") {
            piece.push('[');
            if self.peek(0) != ":" {
                text.push(mem::take(&mut piece));
                operands.push(self.expr()?);
            }
            if self.eat(":") {
                piece.push(':');
                if self.peek(0) != "]" {
                    text.push(mem::take(&mut piece));
                    operands.push(self.expr()?);
                }
            }
            self.expect("]")?;
            piece.push(']');
        }
        text.push(piece);
        self.label = label;
        Ok(syntax("subscript", text, operands))
    }

    fn row_fields(&mut self) -> Result<Vec<Expr>> {
        if self.eat("row") && self.eat("( )") { Ok(Vec::new()) } else { self.parenthesised(Self::exprs) }
    }

    fn row(&mut self, mut fields: Vec<Expr>) -> Result<Expr> {
        let position = self.token().position;
        if !self.eat("overlaps") {
            return Ok(self.labelled("row", Expr::Op(Op::Row, fields)));
        }
        let right = self.row_fields()?;
        if fields.len() != 2 || right.len() != 2 {
            return Err(syntax_error("wrong number of parameters on a side of OVERLAPS expression").at(position));
        }
        fields.extend(right);
        self.deepen(1)?;
        Ok(self.labelled("overlaps", syntax("overlaps", ["(", ", ", ") OVERLAPS (", ", ", ")"], fields)))
    }

    fn array(&mut self) -> Result<Expr> {
        self.expect("[")?;
        let elements = match self.peek(0) {
            "]" => Vec::new(),
            "[" => {
                let rows = self.list(|reader| reader.nested(Self::array))?;
                self.deepen(1)?;
                rows
            }
            _ => self.exprs()?,
        };
        self.expect("]")?;
        Ok(self.labelled("array", Expr::Op(Op::Array, elements)))
    }

    fn case(&mut self) -> Result<Expr> {
        self.at += 1;
        let simple = self.peek(0) != "when";
        let mut operands = if simple { vec![self.expr()?] } else { Vec::new() };
        while operands.len() < 2 || self.peek(0) == "when" {
            for word in ["when", "then"] {
                self.expect(word)?;
                operands.push(self.expr()?);
            }
        }
        self.label = Label::None;
        operands.push(if self.eat("else") { self.expr()? } else { literal(Literal::Null) });
        self.expect("end")?;
        self.label_weakly("case");
        Ok(Expr::Op(Op::Case { simple }, operands))
    }

    /// CURRENT_TIMESTAMP and its kin.
    fn clock(&mut self) -> Result<Expr> {
        let token = self.next();
        let name = match token.text() {
            "current_date" => "date",
            "current_time" => "timetz",
            "localtime" => "time",
            "localtimestamp" => "timestamp",
            _ => "timestamptz",
        };
        let precision = if name == "date" { String::new() } else { self.modifiers()? };
        let mut expr = Expr::Op(Op::Now, Vec::new());
        if name != "timestamptz" || !precision.is_empty() {
            expr = Expr::Op(Op::Cast(super::types::builtin(name, &precision, token.position)), vec![expr]);
        }
        Ok(self.labelled(token.text(), expr))
    }
}
