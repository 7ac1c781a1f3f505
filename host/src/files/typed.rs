//! The Parquet copies of Avro files and Delta tables.

use std::fs::File;
use std::sync::Arc;

use snowplan_model::protocol::questions::FileVersion;

#[cfg(feature = "delta")]
use super::copy::delta::DeltaTable;
use super::kept::CopyOf;
use super::temp_sources::TempSources;
use crate::error::Error;

#[derive(Default)]
pub(super) struct TypedSources {
    /// As it was when the load first looked.
    #[cfg(feature = "delta")]
    table: std::sync::Mutex<Option<Arc<DeltaTable>>>,
}

impl TypedSources {
    pub(super) fn clear(&self) {
        #[cfg(feature = "delta")]
        self.table.lock().unwrap_or_else(std::sync::PoisonError::into_inner).take();
    }
}

impl TempSources {
    pub(super) fn avro_copy(&self, path: &str) -> Result<Arc<File>, Error> {
        self.kept.get(path, CopyOf::Rows, || {
            #[cfg(feature = "avro")]
            return super::copy::avro::copy(self.open(path)?, path, &self.transfers);
            #[cfg(not(feature = "avro"))]
            Err(super::lacks("avro", path))
        })
    }

    pub(super) fn delta_copy(&self, path: &str) -> Result<Arc<File>, Error> {
        self.kept.get(path, CopyOf::Rows, || {
            #[cfg(feature = "delta")]
            return self.delta_table(path)?.copy(&self.transfers);
            #[cfg(not(feature = "delta"))]
            Err(super::lacks("delta", path))
        })
    }

    pub(super) fn delta_version(&self, path: &str) -> Result<FileVersion, Error> {
        #[cfg(feature = "delta")]
        return self.delta_table(path)?.version();
        #[cfg(not(feature = "delta"))]
        Err(super::lacks("delta", path))
    }

    #[cfg(feature = "delta")]
    fn delta_table(&self, path: &str) -> Result<Arc<DeltaTable>, Error> {
        let mut known = self.typed.table.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        if let Some(table) = &*known {
            return Ok(Arc::clone(table));
        }
        let name = path.to_owned();
        #[cfg(feature = "url")]
        if snowplan_model::protocol::paths::is_url(path)
            && let Some(bucket) = self.remote.bucket(&self.transfers)?
        {
            let table =
                DeltaTable::open(path, bucket.folder(path)?, Box::new(move |error| bucket.explain(&name, error)))?;
            return Ok(Arc::clone(known.insert(Arc::new(table))));
        }
        let explain =
            move |error: &object_store::Error| super::unreadable(&name, &std::io::Error::other(error.to_string()));
        let store = object_store::local::LocalFileSystem::new_with_prefix(self.folder.join(path))
            .map_err(|error| explain(&error))?;
        Ok(Arc::clone(known.insert(Arc::new(DeltaTable::open(path, Arc::new(store), Box::new(explain))?))))
    }
}
