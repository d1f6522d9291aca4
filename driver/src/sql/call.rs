//! Function calls, their special forms and their windows.

use std::{iter, mem};

use super::ast::{Call, Direction, Expr, NameKind, Op, Window};
use super::expr::{Level, syntax};
use super::lexer::Kind;
use super::reader::Reader;
use super::{syntax_error, unreadable};
use crate::SqlState;
use crate::error::{Error, Result};

/// Calls with a grammar of their own that is not read.
#[rustfmt::skip]
const UNREAD: &[&str] = &[
    "json_array", "json_arrayagg", "json_exists", "json_object", "json_objectagg", "json_query", "json_serialize",
    "json_table", "json_value", "treat", "xmlelement", "xmlexists", "xmlforest", "xmlparse", "xmlpi", "xmlroot",
    "xmlserialize", "xmltable",
];

fn windowing(message: impl Into<String>) -> Error {
    Error::query(SqlState::WINDOWING_ERROR, message)
}

/// `opening`, then the operands with commas between them, then a closing parenthesis.
fn listed(name: &'static str, opening: &str, operands: Vec<Expr>) -> Expr {
    let commas = iter::repeat_n(", ", operands.len() - 1);
    syntax(name, iter::once(opening).chain(commas).chain([")"]), operands)
}

impl<'a> Reader<'a> {
    pub fn at_call(&self) -> bool {
        self.token().is_word() && self.token_at(self.name_end()).text() == "("
            || (self.peek(0), self.peek(1)) == ("collation", "for")
    }

    pub fn function(&mut self) -> Result<Expr> {
        let (start, word) = (self.at, self.peek(0));
        if self.eat("cast (") {
            let operand = self.expr()?;
            self.expect("as")?;
            let target = self.type_name()?;
            self.expect(")")?;
            return Ok(self.cast(operand, target));
        }
        if self.eat("collation for") {
            let operand = self.parenthesised(Self::expr)?;
            return Ok(self.labelled("pg_collation_for", listed("collation", "COLLATION FOR (", vec![operand])));
        }
        if self.peek(1) == "(" {
            self.at += 2;
            if let Some((label, expr)) = self.special_form(word)? {
                self.expect(")")?;
                return Ok(self.labelled(label, expr));
            }
            self.at = start;
        }
        let unread = UNREAD.contains(&word);
        let refusal = || unreadable(&word.to_uppercase()).at(self.tokens[start].position);
        let refusal = unread.then(refusal);
        match (self.call(), refusal) {
            (Err(error), Some(refusal)) if error.code() == Some(&SqlState::SYNTAX_ERROR) => Err(refusal),
            (Ok(call), Some(refusal)) if word != "json_object" => {
                self.refuse(refusal);
                Ok(call)
            }
            (result, _) => result,
        }
    }

    /// What stands in the parentheses after `word`, if it has a grammar of its own, and its column name.
    fn special_form(&mut self, word: &'a str) -> Result<Option<(&'a str, Expr)>> {
        let expr = match word {
            "coalesce" => Expr::Op(Op::Coalesce, self.exprs()?),
            "grouping" => Expr::Op(Op::Grouping, self.exprs()?),
            "greatest" => listed("greatest", "GREATEST(", self.exprs()?),
            "least" => listed("least", "LEAST(", self.exprs()?),
            "xmlconcat" => listed("xmlconcat", "XMLCONCAT(", self.exprs()?),
            "nullif" => self.worded("nullif", Level::Lowest, &[&[","]])?,
            "position" => self.worded("position", Level::Like, &[&["in"]])?,
            "substring" => {
                let forms: &[&[&str]] = &[
                    &["from", "for"],
                    &["for", "from"],
                    &["from"],
                    &["for"],
                    &["similar", "escape"],
                    &[","],
                    &[",", ","],
                ];
                self.worded("substring", Level::Lowest, forms)?
            }
            "overlay" => {
                let forms: &[&[&str]] = &[&["placing", "from"], &["placing", "from", "for"], &[","; 2], &[","; 3]];
                self.worded("overlay", Level::Lowest, forms)?
            }
            "extract" => {
                if self.token().kind != Kind::String && !self.at_identifier() {
                    return Err(self.unexpected());
                }
                let opening = format!("EXTRACT({} FROM ", self.spelt(self.at));
                self.at += 1;
                self.expect("from")?;
                listed("extract", &opening, vec![self.expr()?])
            }
            "normalize" => {
                let operand = self.expr()?;
                let form = self.eat_any(&[", nfc", ", nfd", ", nfkc", ", nfkd"]).unwrap_or("");
                syntax("normalize", ["NORMALIZE(".into(), format!("{form})")], vec![operand])
            }
            "trim" => return self.trim().map(Some),
            _ => return Ok(None),
        };
        Ok(Some((word, expr)))
    }

    /// Operands with the words of one of `forms` between them.
    fn worded(&mut self, name: &'static str, floor: Level, forms: &[&[&'static str]]) -> Result<Expr> {
        let (mut operands, mut words) = (vec![self.expr_above(floor)?], Vec::new());
        while self.peek(0) != ")" || !forms.contains(&&words[..]) {
            words.push(self.peek(0));
            if !forms.iter().any(|form| form.starts_with(&words)) {
                return Err(self.unexpected());
            }
            self.at += 1;
            operands.push(self.expr_above(floor)?);
        }
        let between = words.iter().map(|&word| if word == "," { ", ".into() } else { format!(" {word} ") });
        let text = iter::once(format!("{name}(")).chain(between).chain([")".into()]);
        Ok(syntax(name, text.map(|piece| piece.to_uppercase()), operands))
    }

    fn trim(&mut self) -> Result<(&'static str, Expr)> {
        let (label, opening) = match self.eat_any(&["both", "leading", "trailing"]) {
            Some("leading") => ("ltrim", "TRIM(LEADING "),
            Some("trailing") => ("rtrim", "TRIM(TRAILING "),
            _ => ("btrim", "TRIM(BOTH "),
        };
        let bare = self.eat("from");
        let mut operands = self.exprs()?;
        if !bare && operands.len() == 1 && self.eat("from") {
            // The characters to trim are the last argument.
            operands.splice(..0, self.exprs()?);
        }
        Ok((label, listed("trim", opening, operands)))
    }

    fn call(&mut self) -> Result<Expr> {
        let name = self.name(NameKind::Function)?;
        self.expect("(")?;
        let (mut args, mut operands, mut keys) = (Vec::new(), Vec::new(), Vec::new());
        let (star, mut distinct) = (self.eat("*"), false);
        if !star && self.peek(0) != ")" {
            distinct = self.eat_any(&["distinct", "all"]) == Some("distinct");
            (args, operands) = self.list(Self::argument)?.into_iter().unzip();
            if self.eat("order by") {
                keys = self.sort_keys()?;
            }
        }
        self.expect(")")?;
        let within_group = self.eat("within group");
        if within_group {
            if distinct || !keys.is_empty() {
                return Err(syntax_error("cannot use DISTINCT or ORDER BY with WITHIN GROUP").at(name.position));
            }
            keys = self.parenthesised(|reader| reader.expect("order by").and_then(|()| reader.sort_keys()))?;
        }
        let order = split_keys(keys, &mut operands);
        let filter = self.eat("filter");
        if filter {
            operands.push(self.parenthesised(|reader| reader.expect("where").and_then(|()| reader.expr()))?);
        }
        let over = match self.eat("over") {
            true if self.peek(0) == "(" => Some(self.window(&mut operands)?),
            true => Some(self.named_window(&mut operands)?),
            false => None,
        };
        let label = name.last.clone();
        let now = matches!(&*label, "now" | "transaction_timestamp" | "statement_timestamp")
            && (name.qualifier.is_empty() || name.qualifier == ["pg_catalog"])
            && (operands.is_empty() && !star && over.is_none());
        let call = Call { name, args, star, distinct, order, within_group, filter, over };
        Ok(self.labelled(&label, Expr::Op(if now { Op::Now } else { Op::Call(Box::new(call)) }, operands)))
    }

    fn argument(&mut self) -> Result<(String, Expr)> {
        let mut before = String::from(if self.eat("variadic") { "VARIADIC " } else { "" });
        if self.token().is_word() && matches!(self.peek(1), "=>" | ":=") {
            before = before + &self.spelt(self.at) + " => ";
            self.at += 2;
        }
        Ok((before, self.expr()?))
    }

    /// Reads a window's name, then its definition once more.
    fn named_window(&mut self, operands: &mut Vec<Expr>) -> Result<Window> {
        let name = self.identifier()?;
        let Some(index) = self.windows.iter().position(|(defined, _)| *defined == name) else {
            self.refuse(Error::query(SqlState::UNDEFINED_OBJECT, format!("window \"{name}\" does not exist")));
            return Ok(Window::default());
        };
        let open = self.windows[index].1;
        self.copy(self.token_at(open).partner.map_or(0, |close| close - open))?;
        let resume = mem::replace(&mut self.at, open);
        let window = self.window_definition(index, operands)?;
        self.at = resume;
        Ok(window)
    }

    /// A definition sees only those before it.
    fn window_definition(&mut self, index: usize, operands: &mut Vec<Expr>) -> Result<Window> {
        let later = self.windows.split_off(index.min(self.windows.len()));
        let window = self.nested(|reader| reader.window(operands));
        self.windows.extend(later);
        window
    }

    /// Finds the WINDOW clause of the SELECT being read, since uses come before it.
    pub fn find_windows(&mut self) -> Result<()> {
        self.windows.clear();
        let skip = |at: usize| self.token_at(at).partner.map_or(at, |close| close.max(at)) + 1;
        let (mut at, mut windows) = (self.at, Vec::new());
        while at < self.tokens.len() {
            let labelled = matches!(self.tokens[at - 1].text(), "." | "as");
            let defines = self.token_at(at + 2).text() == "as" && self.token_at(at + 3).text() == "(";
            match self.tokens[at].text() {
                ")" | "union" | "intersect" | "except" | "select" if !labelled => break,
                word @ ("window" | ",") if !labelled && defines && (word == "window") == windows.is_empty() => {
                    windows.push((self.tokens[at + 1].value.as_str(), at + 3));
                }
                _ => {}
            }
            at = skip(at);
        }
        self.windows = windows;
        super::within(self.windows.len(), super::MAX_WINDOWS, "named windows")
    }

    /// Checks the definitions after WINDOW, used or not.
    pub fn window_clause(&mut self) -> Result<()> {
        let mut seen = Vec::new();
        self.list(|reader| {
            let name = reader.identifier()?;
            if seen.contains(&name) {
                reader.refuse(windowing(format!("window \"{name}\" is already defined")));
            }
            reader.expect("as")?;
            reader.window_definition(seen.len(), &mut Vec::new())?;
            seen.push(name);
            super::within(seen.len(), super::MAX_WINDOWS, "named windows")
        })?;
        Ok(())
    }

    fn window(&mut self, operands: &mut Vec<Expr>) -> Result<Window> {
        self.expect("(")?;
        let copies = self.at_identifier() && !matches!(self.peek(0), "partition" | "rows" | "range" | "groups");
        let base = &self.token().value;
        let mut window = if copies { self.named_window(operands)? } else { Window::default() };
        if self.eat("partition by") {
            if copies {
                self.refuse(windowing(format!("cannot override PARTITION BY clause of window \"{base}\"")));
            }
            let keys = self.exprs()?;
            window.partition = keys.len();
            operands.extend(keys);
        }
        if self.eat("order by") {
            if !window.order.is_empty() {
                self.refuse(windowing(format!("cannot override ORDER BY clause of window \"{base}\"")));
            }
            window.order = split_keys(self.sort_keys()?, operands);
        }
        if !window.frame.is_empty() {
            self.refuse(windowing(format!("cannot copy window \"{base}\" because it has a frame clause")));
        }
        if let Some(unit) = self.eat_any(&["rows", "range", "groups"]) {
            window.frame = self.frame(unit, operands)?;
        }
        self.expect(")")?;
        Ok(window)
    }

    fn frame(&mut self, unit: &str, operands: &mut Vec<Expr>) -> Result<Vec<String>> {
        let (mut pieces, mut piece) = (Vec::new(), unit.to_owned());
        let joints: &[&str] = if self.peek(0) == "between" { &["between", "and"] } else { &[""] };
        for joint in joints {
            if !joint.is_empty() {
                self.expect(joint)?;
                piece = piece + " " + joint;
            }
            piece.push(' ');
            if let Some(bound) = self.eat_any(&["unbounded preceding", "unbounded following", "current row"]) {
                piece.push_str(bound);
                continue;
            }
            operands.push(self.expr()?);
            let side = self.eat_any(&["preceding", "following"]).ok_or_else(|| self.unexpected())?;
            pieces.push(mem::replace(&mut piece, format!(" {side}")));
        }
        if let Some(rows) = self.eat_any(&["exclude current row", "exclude group", "exclude ties", "exclude no others"])
        {
            piece = piece + " " + rows;
        }
        Ok(pieces.iter().chain([&piece]).map(|piece| piece.to_uppercase()).collect())
    }
}

fn split_keys(keys: Vec<(Expr, Direction)>, operands: &mut Vec<Expr>) -> Vec<Direction> {
    let (exprs, directions): (Vec<_>, _) = keys.into_iter().unzip();
    operands.extend(exprs);
    directions
}
