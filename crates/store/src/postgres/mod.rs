//! The PostgreSQL backend, which several processes can share.
//!
//! Every operation is one statement. A process that stalls therefore never holds a lock, and nothing costs more than
//! one round trip.

mod connect;
mod gets;
mod parameters;
mod passfile;
mod pool;
mod pooler;
mod receipts;
mod schema;
mod signals;
mod standby;
mod tls;

use std::{error::Error as _, sync::Arc};

use stepwell_query::Str;
use tokio::{sync::broadcast, task::JoinSet};
use tokio_postgres::{
    error::SqlState,
    types::{FromSql, ToSql},
};

use self::{connect::Connector, gets::Gets, pool::Pool, standby::StandbyCheck};
use crate::{Backend, Batch, Error, Guard, Range, Result, Row, Sharing, Space, Write, batch::Change};

/// Setting up has a name of its own, so that a node which is upgrading the store does not take this one to be at work.
const SET_UP: &str = "stepwell set-up";

/// Applies a batch, and leaves its [receipt](receipts).
const COMMIT: &str = "
    WITH receipt AS (
        INSERT INTO stepwell.receipts AS earlier VALUES ($8, $9, $10, now())
        ON CONFLICT (process, slot)
            DO UPDATE SET serial = greatest(earlier.serial, excluded.serial), written = excluded.written
    )
    SELECT stepwell.commit_batch($1, $2, $3, $4, $5, $6, $7)";

/// A store in PostgreSQL. Any number of processes can share it.
pub struct Postgres {
    pool: Pool,
    gets: Gets,
    standby: StandbyCheck,
    signals: broadcast::Sender<Str>,
    /// Ended when the store is dropped.
    _services: JoinSet<()>,
}

impl Postgres {
    /// Opens the store at a `postgres://` URL, or creates it, and adds those of `spaces` that it lacks.
    ///
    /// What the URL leaves out comes from libpq's environment variables and files.
    pub async fn open(url: &str, spaces: &[Space]) -> Result<Self> {
        let connector = Arc::new(Connector::new(url)?);
        pooler::check_sessions_are_kept(&connector, SET_UP).await?;
        let mut session = pool::open_session(&connector, Some(SET_UP)).await?;
        schema::prepare(&mut session, spaces).await?;

        let pool = Pool::new(Arc::clone(&connector))?;
        let mut services = JoinSet::new();
        let gets = Gets::new(pool.clone(), &mut services);
        let signals = broadcast::Sender::new(1024);
        services.spawn(signals::listen(connector, signals.clone()));
        Ok(Self { pool, gets, standby: StandbyCheck::default(), signals, _services: services })
    }

    /// Runs a statement that gives one value.
    async fn query_value<T: for<'a> FromSql<'a>>(&self, sql: &str, parameters: &[&(dyn ToSql + Sync)]) -> Result<T> {
        let rows = self.pool.query(sql, parameters).await?;
        let row = rows.first().ok_or_else(|| Error::Unavailable("the database gave no row".to_owned()))?;
        Ok(row.try_get(0)?)
    }
}

#[async_trait::async_trait]
impl Backend for Postgres {
    async fn get(&self, space: Space, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        match keys {
            [] => Ok(Vec::new()),
            [key] => Ok(vec![self.gets.one(space, key.clone()).await?]),
            _ => gets::many(&self.pool, space, keys).await,
        }
    }

    async fn scan(&self, space: Space, range: &Range) -> Result<Vec<Row>> {
        let table = space.name();
        let order = if range.reversed { "DESC" } else { "ASC" };
        let sql = format!(
            "SELECT key, data FROM stepwell.{table} WHERE key >= $1 AND key < $2 ORDER BY key {order} LIMIT $3"
        );
        let limit = i64::try_from(range.limit).unwrap_or(i64::MAX);
        let rows = self.pool.query(&sql, &[&range.start, &range.end(), &limit]).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    async fn count(&self, space: Space) -> Result<u64> {
        let count: i64 = self.query_value(&format!("SELECT count(*) FROM stepwell.{}", space.name()), &[]).await?;
        Ok(count.unsigned_abs())
    }

    async fn commit(&self, batch: Batch) -> Result<()> {
        self.standby.before_commit(&self.pool).await?;
        let guards = Columns::of_guards(&batch.guards);
        let writes = Columns::of_writes(&batch.writes);
        let signals: Vec<_> = batch.signals.iter().map(Str::as_str).collect();
        let receipt = self.pool.receipts().next();
        let parameters: [&(dyn ToSql + Sync); _] = [
            &guards.spaces,
            &guards.keys,
            &guards.values,
            &writes.spaces,
            &writes.keys,
            &writes.values,
            &signals,
            &receipt.process,
            &receipt.slot,
            &receipt.serial,
        ];
        let guards_held: bool =
            self.query_value(COMMIT, &parameters).await.inspect_err(|_| self.standby.note_failure())?;
        if !guards_held {
            return Err(Error::Conflict);
        }
        self.pool.receipts().acknowledge(&receipt);
        Ok(())
    }

    fn sharing(&self) -> Option<&dyn Sharing> {
        Some(self)
    }
}

#[async_trait::async_trait]
impl Sharing for Postgres {
    async fn now(&self) -> Result<i64> {
        self.query_value("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint", &[]).await
    }

    fn signals(&self) -> broadcast::Receiver<Str> {
        self.signals.subscribe()
    }

    fn accept_rewind(&self) {
        self.pool.abandon_connections();
        self.pool.receipts().accept_rewind();
    }
}

/// Guards or writes, as the three arrays that the commit function takes.
#[derive(Default)]
struct Columns<'a> {
    spaces: Vec<i16>,
    keys: Vec<&'a [u8]>,
    values: Vec<Option<&'a [u8]>>,
}

/// Rows are in the order of their keys, which is that of the locks, so that commits do not deadlock.
impl<'a> Columns<'a> {
    fn of_guards(guards: &'a [Guard]) -> Self {
        let mut rows: Vec<_> =
            guards.iter().map(|guard| (guard.space, &guard.key[..], guard.value.as_deref())).collect();
        rows.sort_unstable();
        Self::of(rows)
    }

    /// Keeps only the last write to each row, and puts each table's deletions after its other writes.
    fn of_writes(writes: &'a [Write]) -> Self {
        let mut rows: Vec<_> = writes.iter().rev().map(Write::as_change).collect();
        rows.sort_by_key(|(space, key, _)| (*space, *key));
        rows.dedup_by_key(|(space, key, _)| (*space, *key));
        rows.sort_by_key(|(space, _, value)| (*space, value.is_none()));
        Self::of(rows)
    }

    fn of(rows: Vec<Change<'a>>) -> Self {
        let mut columns = Self::default();
        for (space, key, value) in rows {
            columns.spaces.push(space.id().into());
            columns.keys.push(key);
            columns.values.push(value);
        }
        columns
    }
}

/// The driver's own message says only what kind of error it is.
fn describe(error: &tokio_postgres::Error) -> String {
    match error.source() {
        Some(cause) => format!("{error}: {cause}"),
        None => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        match error.code() {
            Some(&SqlState::DISK_FULL) => Self::Full,
            Some(&SqlState::T_R_DEADLOCK_DETECTED) => Self::Conflict,
            _ => Self::Unavailable(describe(&error)),
        }
    }
}
