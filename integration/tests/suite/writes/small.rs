//! A few small tables in three spaces, for what the shop's tables lack.

use fedjoin::{Config, Driver, Routing, Rule, SpaceConfig};
use fedjoin_integration::Postgres;
use futures::TryStreamExt;

use crate::common::{connect, failure};

/// `home` is writable, `away` has `u` with the ids 1 and 2, and `split` has two writable shards.
pub struct Small {
    pub driver: Driver,
    shards: Vec<String>,
}

impl Small {
    /// `keys` are the routed tables of `split`, with their key columns. Its table `log` is scattered.
    pub async fn new(home: &str, split: &str, rule: Rule, keys: &[(&str, &str)]) -> Small {
        let database = async |sql: &str| {
            let server = Postgres::shared();
            let name = server.create_database("small").await;
            server.connect(&name).await.batch_execute(sql).await.expect(sql);
            server.url(&name)
        };
        let away = "CREATE TABLE u AS SELECT generate_series(1, 2) AS id;
            CREATE FUNCTION next(integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT $1 + 1'";
        let routing = keys.iter().fold(Routing::new(rule), |routing, (table, key)| routing.table(*table, *key));
        let (mut config, mut shards) = (Config::builder(), Vec::new());
        config = config.space_with("away", SpaceConfig::new(database(away).await));
        if !home.is_empty() {
            config = config.space_with("home", SpaceConfig::new(database(home).await).writable(true));
        }
        if !split.is_empty() {
            shards = vec![database(split).await, database(split).await];
            config = config
                .space_with("split", SpaceConfig::sharded(&shards).routing(routing).scattered(["log"]).writable(true));
        }
        Small { driver: connect(config).await, shards }
    }

    pub async fn unsharded(home: &str) -> Small {
        Small::new(home, "", Rule::Modulo, &[]).await
    }

    pub async fn on_shard(&self, shard: usize, sql: &str) {
        fedjoin_integration::connect(&self.shards[shard]).await.batch_execute(sql).await.expect(sql);
    }

    /// Asserts a statement's rows: as text, with commas between values and semicolons between rows.
    pub async fn gives(&self, sql: &str, expected: &str) {
        let rows: Vec<_> = self.driver.query_text(sql, &[]).await.expect(sql).try_collect().await.expect(sql);
        let values = rows.iter().map(|row| (0..row.len()).map(|at| row.get(at)).collect::<Vec<&str>>().join(","));
        assert_eq!(values.collect::<Vec<_>>().join(";"), expected, "{sql}");
    }

    pub async fn fails(&self, sql: &str, code: &str, cause: &str) {
        let error = failure(&self.driver, sql, &[]).await;
        assert!(
            error.code().is_some_and(|it| it.code() == code) && error.to_string().contains(cause),
            "{sql}\n{error}"
        );
    }
}
