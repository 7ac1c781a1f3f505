//! Keeps delta_kernel's reads within the table's folder.

use std::sync::Arc;

use bytes::Bytes;
use delta_kernel::schema::SchemaRef;
use delta_kernel::{
    Engine, EngineData, EvaluationHandler, FileDataReadResultIterator, FileMeta, FileSize, FileSlice, JsonHandler,
    KernelError, KernelResult, KernelResultIteratorStatic, ParquetFooter, ParquetHandler, PredicateRef, StorageHandler,
};
use reqwest::Url;

/// The kernel sees the table as the root of its store, and so no path in the log leads outside it. Under this
/// scheme it sorts a listing, which a folder on disk needs.
pub(super) const ROOT: &str = "file:///";

/// The default engine would fetch a signed URL in the log by itself, past the store and any policy.
pub(super) struct WithinTable(pub(super) Arc<dyn Engine>);

impl Engine for WithinTable {
    fn evaluation_handler(&self) -> Arc<dyn EvaluationHandler> {
        self.0.evaluation_handler()
    }

    fn storage_handler(&self) -> Arc<dyn StorageHandler> {
        Arc::new(Self(Arc::clone(&self.0)))
    }

    fn json_handler(&self) -> Arc<dyn JsonHandler> {
        self.0.json_handler()
    }

    fn parquet_handler(&self) -> Arc<dyn ParquetHandler> {
        Arc::new(Self(Arc::clone(&self.0)))
    }
}

impl ParquetHandler for WithinTable {
    fn read_parquet_files(
        &self,
        files: &[FileMeta],
        schema: SchemaRef,
        predicate: Option<PredicateRef>,
    ) -> KernelResult<FileDataReadResultIterator> {
        files.iter().try_for_each(|file| check_place(&file.location))?;
        self.0.parquet_handler().read_parquet_files(files, schema, predicate)
    }

    fn read_parquet_footer(&self, file: &FileMeta) -> KernelResult<ParquetFooter> {
        check_place(&file.location)?;
        self.0.parquet_handler().read_parquet_footer(file)
    }

    fn write_parquet_file(&self, _: Url, _: KernelResultIteratorStatic<Box<dyn EngineData>>) -> KernelResult<FileSize> {
        not_needed()
    }
}

/// It reads deletion vectors.
impl StorageHandler for WithinTable {
    fn list_from(&self, path: &Url) -> KernelResult<KernelResultIteratorStatic<FileMeta>> {
        self.0.storage_handler().list_from(path)
    }

    fn read_files(&self, files: Vec<FileSlice>) -> KernelResult<KernelResultIteratorStatic<Bytes>> {
        files.iter().try_for_each(|(url, _)| check_place(url))?;
        self.0.storage_handler().read_files(files)
    }

    fn head(&self, path: &Url) -> KernelResult<FileMeta> {
        self.0.storage_handler().head(path)
    }

    fn copy_atomic(&self, _: &Url, _: &Url) -> KernelResult<()> {
        not_needed()
    }

    fn put(&self, _: &Url, _: Bytes, _: bool) -> KernelResult<()> {
        not_needed()
    }

    fn delete(&self, _: &Url) -> KernelResult<()> {
        not_needed()
    }
}

fn not_needed<T>() -> KernelResult<T> {
    Err(KernelError::unsupported("snowplan only reads"))
}

fn check_place(url: &Url) -> KernelResult<()> {
    if url.as_str().starts_with(ROOT) {
        Ok(())
    } else {
        Err(KernelError::unsupported("its log names a file by an absolute address"))
    }
}
