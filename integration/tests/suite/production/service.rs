//! One test's own spaces, `crm` and `sales`, beside a reference that holds both.

use fedjoin::{Config, ConfigBuilder, Driver, Routing, Rule, SpaceConfig};
use fedjoin_integration::Postgres;
use tokio_postgres::Client;

use super::eventually;
use crate::common::{Expected, connect};

const CRM: &str = "
    CREATE TYPE tier AS ENUM ('silver', 'gold');
    CREATE TABLE customers (id int PRIMARY KEY, tenant int, name text, tier tier);
    INSERT INTO customers
        SELECT n, n % 4, 'customer ' || n, (enum_range(NULL::tier))[n % 2 + 1] FROM generate_series(1, 200) n;
    CREATE VIEW stuck_customers AS SELECT * FROM customers WHERE pg_sleep(600) IS NOT NULL;
    ANALYZE customers";

const SALES: &str = "
    CREATE TABLE orders (id bigint PRIMARY KEY, customer int, tenant int, total int, note text);
    INSERT INTO orders SELECT n, n % 200 + 1, n % 3, n % 97, 'note ' || n FROM generate_series(1, 2000) n;
    CREATE INDEX ON orders (customer);
    CREATE VIEW stuck_orders AS SELECT * FROM orders WHERE pg_sleep(600) IS NOT NULL;
    CREATE VIEW endless_orders AS
        SELECT id, (id % 200 + 1)::int AS customer, repeat('x', 100) AS note
        FROM (SELECT generate_series(1, 1000000000000) AS id) ids;
    ANALYZE orders";

/// Reads every server.
pub const JOIN: &str = "SELECT c.name, c.tier, o.id, o.total FROM customers c JOIN orders o ON o.customer = c.id";

pub struct Service<'a> {
    pub server: &'a Postgres,
    pub crm: String,
    /// One database, or one for each shard.
    pub sales: Vec<String>,
    pub reference: Client,
}

impl Service<'_> {
    pub async fn new(shards: usize) -> Service<'static> {
        Service::on(Postgres::shared(), shards).await
    }

    pub async fn on(server: &Postgres, shards: usize) -> Service<'_> {
        let reference = server.connect(&server.create_database("whole").await).await;
        let mut service = Service { server, crm: server.create_database("crm").await, sales: Vec::new(), reference };
        for _ in 0..shards {
            service.sales.push(server.create_database("sales").await);
        }
        service.in_crm(CRM).await;
        service.in_sales(SALES).await;
        service.keep_own_orders().await;
        service
    }

    /// Leaves each shard the orders that belong there.
    pub async fn keep_own_orders(&self) {
        let shards = self.sales.len();
        for (shard, database) in self.sales.iter().enumerate() {
            self.run(database, &format!("DELETE FROM orders WHERE id % {shards} <> {shard}; ANALYZE orders")).await;
        }
    }

    pub async fn run(&self, database: &str, sql: &str) {
        self.server.connect(database).await.batch_execute(sql).await.expect(sql);
    }

    /// Changes `crm` and the reference alike.
    pub async fn in_crm(&self, sql: &str) {
        self.run(&self.crm, sql).await;
        self.reference.batch_execute(sql).await.expect(sql);
    }

    /// Changes each shard of `sales` and the reference alike.
    pub async fn in_sales(&self, sql: &str) {
        for database in &self.sales {
            self.run(database, sql).await;
        }
        self.reference.batch_execute(sql).await.expect(sql);
    }

    pub fn builder(&self) -> ConfigBuilder {
        self.builder_through(self.server.port())
    }

    /// The spaces, as a proxy or pooler on `port` leads to them.
    pub fn builder_through(&self, port: u16) -> ConfigBuilder {
        let url = |database: &String| url(port, database);
        let sales = match &self.sales[..] {
            [only] => SpaceConfig::new(url(only)),
            shards => SpaceConfig::sharded(shards.iter().map(url))
                .routing(Routing::new(Rule::Modulo).table("orders", "id"))
                .scattered(["stuck_orders", "endless_orders"]),
        };
        Config::builder().space("crm", url(&self.crm)).space_with("sales", sales)
    }

    pub async fn driver(&self) -> Driver {
        connect(self.builder()).await
    }

    pub async fn expected(&self, sql: &str) -> Expected {
        Expected::of(&self.reference, sql).await
    }

    /// Asserts that the reference answers, and that the driver answers alike.
    pub async fn check(&self, driver: &Driver, sql: &str) {
        let expected = self.expected(sql).await;
        assert!(expected.outcome.is_ok(), "{sql:.500}\n{:?}", expected.outcome);
        if let Some(difference) = expected.difference(driver, sql).await {
            panic!("{sql:.500}\n{difference}");
        }
    }

    /// How many of the drivers' backends meet a condition on `pg_stat_activity`.
    pub async fn backends(&self, condition: &str) -> usize {
        self.for_backends(condition, "").await
    }

    /// Waits for such backends, and ends them.
    pub async fn kill(&self, condition: &str) {
        eventually(condition, async || self.for_backends(condition, "pg_terminate_backend(pid)").await > 0).await;
    }

    async fn for_backends(&self, condition: &str, action: &str) -> usize {
        let sql = format!(
            "SELECT {action} FROM pg_stat_activity
            WHERE datname = ANY($1) AND application_name <> '' AND backend_type = 'client backend' AND {condition}"
        );
        let databases: Vec<_> = self.sales.iter().chain([&self.crm]).collect();
        self.reference.query(&sql, &[&databases]).await.expect(&sql).len()
    }

    pub async fn until_some(&self, condition: &str) {
        eventually(condition, async || self.backends(condition).await > 0).await;
    }

    pub async fn until_stuck(&self) {
        self.until_some("wait_event = 'PgSleep'").await;
    }

    /// Waits until no server works or holds a transaction, and the driver holds no connection or memory.
    pub async fn until_at_rest(&self, driver: &Driver) {
        eventually("the servers stop", async || self.backends("state <> 'idle'").await == 0).await;
        eventually("the pools are free", async || driver.stats().pools.iter().all(|pool| pool.in_use == 0)).await;
        eventually("the memory is free", async || driver.stats().memory_used == 0).await;
    }
}

pub fn url(port: u16, database: &str) -> String {
    format!("postgres://postgres@127.0.0.1:{port}/{database}?sslmode=disable")
}
