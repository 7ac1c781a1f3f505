//! Copies a Delta table's current rows to Parquet. delta_kernel reads the log, and refuses a feature that it cannot honour.

mod within_table;

use std::fs::File;
use std::sync::Arc;

use delta_kernel::engine::arrow_conversion::TryIntoArrow;
use delta_kernel::engine::arrow_data::EngineDataArrowExt;
use delta_kernel::schema::DataType;
use delta_kernel::{Engine, KernelError, Snapshot, SnapshotRef};
use delta_kernel_default_engine::DefaultEngine;
use object_store::ObjectStore;
use sha2::{Digest, Sha256};
use snowplan_model::protocol::questions::FileVersion;

use self::within_table::{ROOT, WithinTable};
use super::parquet;
use crate::error::Error;
use crate::files::transfers::Transfers;

/// Says what a store's error means, which itself may quote a secret.
pub(crate) type StoreErrors = Box<dyn Fn(&object_store::Error) -> Error + Send + Sync>;

/// One version of a table.
pub(crate) struct DeltaTable {
    path: String,
    engine: Arc<dyn Engine>,
    snapshot: SnapshotRef,
    explain: StoreErrors,
}

impl DeltaTable {
    /// `store` has the table's folder as its root.
    pub(crate) fn open(path: &str, store: Arc<dyn ObjectStore>, explain: StoreErrors) -> Result<Self, Error> {
        let engine: Arc<dyn Engine> = Arc::new(WithinTable(Arc::new(DefaultEngine::builder(store).build())));
        let snapshot = Snapshot::builder_for(ROOT)
            .build(engine.as_ref())
            .map_err(|error| unreadable(path, &explain, error.into()))?;
        if let Some(column) = snapshot.schema().fields().find(|field| has_variant(field.data_type())) {
            return Err(Error::refused(
                format!("{path} has the variant column {}, which snowplan cannot read", column.name()),
                EXPORT,
            ));
        }
        Ok(Self { path: path.into(), engine, snapshot, explain })
    }

    /// A table that is made anew counts its versions from 0 again, so the time of the commit is part of it.
    pub(crate) fn version(&self) -> Result<FileVersion, Error> {
        let millis =
            self.snapshot.get_timestamp(self.engine.as_ref()).map_err(|error| self.unreadable(error.into()))?;
        let sha256 = hex::encode(Sha256::digest(format!("{} {} {millis}", self.path, self.snapshot.version())));
        Ok(FileVersion { sha256, modified_micros: u64::try_from(millis).unwrap_or(0).saturating_mul(1000) })
    }

    pub(crate) fn copy(&self, transfers: &Transfers) -> Result<File, Error> {
        parquet::copy(&self.path, transfers, || {
            let scan =
                Arc::clone(&self.snapshot).scan_builder().build().map_err(|error| self.unreadable(error.into()))?;
            let schema =
                scan.logical_schema().as_ref().try_into_arrow().map_err(|error| self.unreadable(Box::new(error)))?;
            let rows = scan.execute(Arc::clone(&self.engine)).map_err(|error| self.unreadable(error.into()))?;
            Ok((
                Arc::new(schema),
                rows.map(|data| data.try_into_record_batch().map_err(|error| self.unreadable(error.into()))),
            ))
        })
    }

    fn unreadable(&self, error: Box<dyn std::error::Error>) -> Error {
        unreadable(&self.path, &self.explain, error)
    }
}

const EXPORT: &str = "export the table's current rows to Parquet files with its own tools, and load those";

fn unreadable(path: &str, explain: &StoreErrors, error: Box<dyn std::error::Error>) -> Error {
    let mut cause = Some(&*error);
    while let Some(own) = cause {
        match (own.downcast_ref(), own.downcast_ref()) {
            (Some(KernelError::ObjectStore(error)), _) | (_, Some(error)) => return explain(error),
            _ => cause = own.source(),
        }
    }
    // What follows is a backtrace, or a store's own words.
    let text = error.to_string();
    let said = text.lines().next().unwrap_or_default().split("http").next().unwrap_or_default().replace(ROOT, "");
    Error::refused(format!("cannot read the Delta table {path}: {said}"), format!("if it is whole, {EXPORT}"))
}

fn has_variant(data_type: &DataType) -> bool {
    match data_type {
        DataType::Variant(_) => true,
        DataType::Array(array) => has_variant(array.element_type()),
        DataType::Map(map) => has_variant(map.value_type()),
        DataType::Struct(members) => members.fields().any(|field| has_variant(field.data_type())),
        _ => false,
    }
}
