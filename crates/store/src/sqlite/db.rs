//! One connection, and the rule that bounds the write-ahead log: no transaction begins while the log is full.
//!
//! The page cache is small, so a transaction's changes soon spill into the log. Whoever writes much does it in small
//! steps and commits when the log fills, which bounds the log whatever pages the steps happen to touch.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::config::DbConfig;
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Transaction, TransactionBehavior};
use weir_os::{Identity, make_private};

use super::schema::{APPLICATION_ID, Schema};
use crate::folder::{prepare_folder, size_of};

pub(super) const PAGE_BYTES: i64 = 8 << 10;
/// The size at which the log counts as full.
pub(super) const LOG_BYTES: u64 = 2 << 20;
/// How long one operation waits for other connections before it reports [`Fault::Busy`].
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(1);

const SETTINGS: &str = "
    PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 0;
    PRAGMA cache_size = -512;
    PRAGMA secure_delete = FAST;
    PRAGMA temp_store = MEMORY;";

pub(super) type Sql<T = ()> = Result<T, Fault>;

#[derive(Debug)]
pub(crate) enum Fault {
    Busy,
    NewerFormat(u32),
    Foreign,
    Io(io::Error),
    Sqlite(rusqlite::Error),
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) { Self::Busy } else { Self::Sqlite(error) }
    }
}

pub(super) struct Db {
    connection: Connection,
    log: PathBuf,
    format: u32,
    /// Of [`files_of`] its path, when it was opened.
    identities: [Option<Identity>; 3],
}

impl Db {
    pub(super) fn open(path: &Path, schema: &Schema) -> Sql<Self> {
        let creating = make_way(path).map_err(Fault::Io)?;
        let mut db = Self::connect(path, OpenFlags::SQLITE_OPEN_CREATE, schema.format())?;
        drop(creating);
        // SQLite gives the log the permissions of the database.
        make_private(path).map_err(Fault::Io)?;
        patiently(|| db.migrate(schema))?;
        db.identities = files_of(path).map(|file| Identity::of(&file).ok().flatten());
        Ok(db)
    }

    /// For a disk that has no room for the log's index, which is then kept in memory.
    pub(super) fn open_read_only(path: &Path, schema: &Schema) -> Sql<Self> {
        let absolute = std::path::absolute(path).map_err(Fault::Io)?;
        let encoded = percent_encode(absolute.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(format!("file:{encoded}?readonly_shm=1"), flags)?;
        let db = Self { connection, log: log_of(path), format: schema.format(), identities: [None; 3] };
        db.found_format().map(|_| db)
    }

    /// Whether `path` has been deleted, or names another file now.
    pub(super) fn has_left(&self, path: &Path) -> bool {
        Identity::of(path).is_ok_and(|now| now.is_none() || now != self.identities[0])
    }

    /// Closes a database that has left `path`. One that was only moved gets what is still in its log, and the next
    /// file of that name must not.
    pub(super) fn abandon(self, path: &Path) {
        drop(self.checkpoint());
        for (file, own) in files_of(path).into_iter().zip(self.identities).skip(1) {
            if Identity::of(&file).is_ok_and(|now| now == own) {
                drop(fs::remove_file(file));
            }
        }
    }

    pub(super) fn peek_format(path: &Path) -> Sql<u32> {
        let has_log = size_of(&log_of(path)) > 0;
        let db = Self::connect(path, OpenFlags::empty(), 0)?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
        db.value("PRAGMA user_version", [])
    }

    fn connect(path: &Path, flags: OpenFlags, format: u32) -> Sql<Self> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // An absolute path is never taken for a `file:` URI.
        let mut connection = Connection::open_with_flags(std::path::absolute(path).map_err(Fault::Io)?, flags)?;
        // SQLite's own handler backs off to 100 ms, and would starve beside a writer that pauses only briefly.
        connection.busy_handler(Some(|attempts| {
            thread::sleep(POLL);
            attempts < 100
        }))?;
        connection.set_prepared_statement_cache_capacity(32);
        Ok(Self { connection, log: log_of(path), format, identities: [None; 3] })
    }

    fn migrate(&self, schema: &Schema) -> Sql {
        let found = self.read(|| self.found_format())?;
        self.execute_batch(SETTINGS)?;
        if found == self.format {
            return Ok(());
        }
        // A new file has nothing to lose, and its eight syncs would take most of a first start.
        if found == 0 {
            self.execute_batch("PRAGMA synchronous = OFF")?;
        }
        self.execute_batch(&format!("PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL"))?;
        if self.value::<String>("PRAGMA journal_mode = WAL", [])? != "wal" {
            return Err(Fault::Io(io::Error::other("its file system cannot keep a write-ahead log")));
        }
        let transaction = Transaction::new_unchecked(self, TransactionBehavior::Immediate)?;
        // Read again: another process may have got here first.
        for migration in &schema.migrations[self.found_format()? as usize..] {
            self.execute_batch(migration)?;
        }
        self.pragma_update(None, "application_id", APPLICATION_ID)?;
        self.pragma_update(None, "user_version", self.format)?;
        transaction.commit()?;
        Ok(self.execute_batch(SETTINGS)?)
    }

    fn found_format(&self) -> Sql<u32> {
        let found = self.value("PRAGMA user_version", [])?;
        if found > self.format {
            return Err(Fault::NewerFormat(found));
        }
        let is_ours = match found {
            0 => self.value::<i64>("SELECT count(*) FROM sqlite_schema", [])? == 0,
            _ => self.value::<i64>("PRAGMA application_id", [])? == i64::from(APPLICATION_ID),
        };
        if is_ours { Ok(found) } else { Err(Fault::Foreign) }
    }

    /// Runs `work` on one snapshot. Keep it short: the log cannot be emptied meanwhile.
    pub(super) fn read<T>(&self, work: impl FnOnce() -> Sql<T>) -> Sql<T> {
        let _snapshot = self.unchecked_transaction()?;
        work()
    }

    /// Runs `work` in one transaction, which begins with room in the log.
    pub(super) fn write<T>(&self, work: impl FnOnce() -> Sql<T>) -> Sql<T> {
        let transaction = patiently(|| {
            if self.log_bytes() >= LOG_BYTES {
                self.rewind_log()?;
            }
            let transaction = Transaction::new_unchecked(self, TransactionBehavior::Immediate)?;
            // Only with the lock is it certain that no other process fills the log first.
            if self.log_bytes() < LOG_BYTES { Ok(transaction) } else { Err(Fault::Busy) }
        })?;
        // A newer Weir may have migrated the file since it was opened.
        self.found_format()?;
        let outcome = work()?;
        transaction.commit()?;
        Ok(outcome)
    }

    /// Moves the log into the database, and cuts both files to size.
    pub(super) fn empty_log(&self) -> Sql {
        patiently(|| self.checkpoint())
    }

    fn checkpoint(&self) -> Sql {
        if self.value("PRAGMA wal_checkpoint(TRUNCATE)", [])? { Err(Fault::Busy) } else { Ok(()) }
    }

    /// Moves the log into the database, and has it written over from its start, which is cheaper than growing it again.
    /// Its size tells whether it is full, so it is cut to just under that, which SQLite does at the next commit.
    fn rewind_log(&self) -> Sql {
        if self.value("PRAGMA wal_checkpoint(RESTART)", [])? {
            return Err(Fault::Busy);
        }
        self.pragma_update(None, "journal_size_limit", LOG_BYTES as i64 - 1)?;
        Ok(self.pragma_update(None, "application_id", APPLICATION_ID)?)
    }

    /// Commits do not wait for the disk; this does. SQLite keeps no lock on the log that closing it here would drop.
    pub(super) fn sync(&self) -> Sql {
        // Windows syncs only a file that is open for writing.
        fs::File::options().write(true).open(&self.log).and_then(|log| log.sync_data()).map_err(Fault::Io)
    }

    pub(super) fn log_bytes(&self) -> u64 {
        size_of(&self.log)
    }

    /// The size of the database once the log is moved into it.
    pub(super) fn allocated_bytes(&self) -> Sql<i64> {
        Ok(self.value::<i64>("PRAGMA page_count", [])? * PAGE_BYTES)
    }

    pub(super) fn free_bytes(&self) -> Sql<i64> {
        Ok(self.value::<i64>("PRAGMA freelist_count", [])? * PAGE_BYTES)
    }

    /// In a transaction: moves a few pages from the end of the file into free ones.
    pub(super) fn vacuum_step(&self) -> Sql {
        let mut vacuum = self.prepare_cached("PRAGMA incremental_vacuum(32)")?;
        let mut pages = vacuum.raw_query();
        while pages.next()?.is_some() {}
        Ok(())
    }

    pub(super) fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Sql<T> {
        Ok(self.prepare_cached(sql)?.query_row(params, |row| row.get(0))?)
    }

    /// Returns the number of rows changed.
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Sql<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }
}

impl Deref for Db {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

pub(super) fn log_of(path: &Path) -> PathBuf {
    path.with_extension("db-wal")
}

/// The database, its log, and the log's index.
fn files_of(path: &Path) -> [PathBuf; 3] {
    [path.into(), log_of(path), path.with_extension("db-shm")]
}

/// If there is no database, removes what is left of a deleted one, which another process may still be using. Returns
/// a lock to hold until the new one exists.
fn make_way(path: &Path) -> io::Result<Option<fs::File>> {
    let Some(folder) = path.parent() else { return Ok(None) };
    prepare_folder(folder)?;
    if path.try_exists()? {
        return Ok(None);
    }
    let lock = weir_os::lock_folder(folder)?;
    if !path.try_exists()? {
        files_of(path).iter().skip(1).for_each(|left| drop(fs::remove_file(left)));
    }
    Ok(Some(lock))
}

/// Some locks are refused at once, without a call to the busy handler.
fn patiently<T>(mut attempt: impl FnMut() -> Sql<T>) -> Sql<T> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(Fault::Busy) if began.elapsed() < PATIENCE => thread::sleep(POLL),
            outcome => return outcome,
        }
    }
}
