//! The driver in a service: secured and pooled connections, tenants, load, faults and migrations.

mod bouncer;
mod cancellation;
mod connections;
mod faults;
mod limits;
mod load;
pub mod migrations;
mod monitoring;
mod passwords;
pub mod proxy;
pub mod service;
mod snapshots;
mod soak;
mod tenants;
mod tls;

use std::process::Command;

use fedjoin::{Config, Driver, Error, SpaceConfig};
use fedjoin_integration::eventually;

use crate::common::{PATIENCE, connect};

/// A driver with one space, `main`.
async fn driver_of(space: SpaceConfig) -> Driver {
    connect(Config::builder().space_with("main", space)).await
}

/// The one value that a statement returns.
async fn text(driver: &Driver, sql: &str) -> Result<String, Error> {
    promptly(driver.query_one(sql, &[])).await?.try_get(0)
}

fn code(error: &Error) -> &str {
    error.code().map_or("none", |code| code.code())
}

/// Turns a hang into a failure.
pub async fn promptly<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("the work ends")
}

/// Whether the test `name` has a process to itself, with these variables set. If not, this runs it in one.
fn is_alone(name: &str, variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("FEDJOIN_ALONE").is_some() {
        return true;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", &format!("production::{name}")]);
    let output = command.env("FEDJOIN_ALONE", "1").envs(variables.iter().copied()).output().unwrap();
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{report}");
    assert!(output.status.success() && report.contains(" 1 passed"), "{}", output.status);
    false
}
