//! ORDER BY, LIMIT and pages.

use super::offer::Offer;
use super::{Compiler, among};
use crate::error::{Error, Result};
use crate::plan::site::site;
use crate::plan::{Operator, Order, Page, Work};
use crate::tree::{self, ColId, Expr, Node, Rel, direction_sql};

impl Compiler {
    pub(super) fn order(
        &mut self,
        order: &tree::Order,
        input: Rel,
        columns: &[ColId],
        offers: Vec<Offer>,
    ) -> Result<Operator> {
        let read = among(&input.columns(), &[columns, &Node::Order(order.clone()).reads()].concat());
        let sortable = |hosts| {
            order.keys.iter().all(|(id, _)| !(self.tree.spaces.ordering(&self.tree[*id].ty) & hosts).is_empty())
        };
        let cut = !order.partitioned && (order.limit.is_some() || order.distinct > 0);
        let input = match site(&input, &self.tree).filter(|site| cut && site.spread.is_some() && sortable(site.hosts)) {
            // Each shard sends only its own first rows.
            Some(site) => {
                let each = tree::Order { keys: order.keys.clone(), distinct: order.distinct, ..tree::Order::default() };
                self.read(input.under(Node::Order(each)), site, &read, Vec::new(), Some(order.ties))?
            }
            None => self.rel(input, &read, offers)?,
        };
        Ok(Operator::new(Work::Order(self.sorting(order)?), vec![input], columns, self.show_order(order)))
    }

    fn sorting(&mut self, order: &tree::Order) -> Result<Order> {
        let keys = order.keys.iter().map(|(id, direction)| Ok((self.sort_key(&self.tree.column(*id))?, *direction)));
        let keys = keys.collect::<Result<_>>()?;
        let mut count = |count: &Option<Expr>| count.as_ref().map(|count| self.eval(count)).transpose();
        let (limit, offset) = (count(&order.limit)?, count(&order.offset)?);
        Ok(Order { keys, distinct: order.distinct, limit, offset, ties: order.ties, partitioned: order.partitioned })
    }

    fn show_order(&self, order: &tree::Order) -> String {
        let keys: Vec<String> =
            order.keys.iter().map(|(id, direction)| direction_sql(&self.tree[*id].label, *direction)).collect();
        let counts = [("OFFSET", &order.offset), ("LIMIT", &order.limit)];
        let counts =
            counts.iter().filter_map(|(word, count)| Some(format!(" {word} {}", self.tree.show(count.as_ref()?))));
        (keys.join(", ") + &counts.collect::<String>()).trim_start().to_owned()
    }

    pub(super) fn page(&mut self, rel: Rel, columns: &[ColId]) -> Result<Operator> {
        let malformed = || Error::internal("a page has no sorted driver");
        let (Node::Page { slot, wanted, ties }, Ok([driver, rest, unpaged])) =
            (rel.node, <[Rel; 3]>::try_from(rel.inputs))
        else {
            return Err(malformed());
        };
        let (Node::Order(order), Some(site)) = (driver.node.clone(), site(&driver.inputs[0], &self.tree)) else {
            return Err(malformed());
        };
        let mut held = Node::Order(order.clone()).reads();
        rest.walk(&mut |rel| {
            if matches!(rel.node, Node::Slot { slot: own, .. } if own == slot) {
                held.extend(rel.columns());
            }
        });
        let merge = site.spread.is_some().then(|| self.sorting(&tree::Order { ties, ..order })).transpose()?;
        let held = among(&driver.columns(), &held);
        let inputs = vec![
            self.read(driver, site, &held, Vec::new(), Some(ties))?,
            self.rel(rest, columns, Vec::new())?,
            self.rel(unpaged, columns, Vec::new())?,
        ];
        let label = format!("until there are {} rows", self.show(&wanted, " + "));
        let wanted = wanted.iter().map(|count| self.eval(count)).collect::<Result<_>>()?;
        let (seen, misses) = Default::default();
        Ok(Operator::new(Work::Page(Page { slot, wanted, merge, seen, misses }), inputs, columns, label))
    }
}
