//! A database that ends with the process.

use parking_lot::Mutex;
use rusqlite::Connection;

use super::sql;
use crate::{Backend, Batch, Range, Result, Row, Space, Write};

pub(crate) struct Memory(Mutex<Connection>);

impl Memory {
    pub(crate) fn new() -> Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        sql::prepare(&connection);
        sql::create(&mut connection)?;
        Ok(Self(Mutex::new(connection)))
    }
}

#[async_trait::async_trait]
impl Backend for Memory {
    async fn get(&self, space: Space, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        let connection = self.0.lock();
        keys.iter().map(|key| sql::get(&connection, space, key)).collect()
    }

    async fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>> {
        sql::scan(&self.0.lock(), space, range, |_| true)
    }

    async fn count(&self, space: Space) -> Result<u64> {
        sql::count(&self.0.lock(), space)
    }

    async fn commit(&self, mut batch: Batch) -> Result<()> {
        let mut connection = self.0.lock();
        batch.check_guards(|space, key| sql::get(&connection, space, key))?;
        batch.sort();
        sql::commit(&mut connection, batch.writes.iter().map(Write::as_change), None)
    }
}
