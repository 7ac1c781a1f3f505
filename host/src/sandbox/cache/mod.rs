//! Keeps compiled code between runs. A cache that is damaged, untrusted or cannot be written only costs time.

mod folder;

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;
use std::path::Path;

use flate2::{Crc, CrcReader};
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use self::folder::PrivateFolder;
use super::compile_afresh;

/// Ends an entry. It is against damage, since only this user can write there. It has the entry's key too, so that one
/// under another's name is not taken for it.
type Checksum = [u8; 32];

pub(super) fn compile(engine: &Engine, folder: &Path, wasm: &[u8], sha256: &str) -> wasmtime::Result<Component> {
    let folder = match PrivateFolder::open(folder) {
        Ok(folder) => folder,
        Err(error) => {
            tracing::warn!(%error, folder = %folder.display(), "passing over the cache of compiled code");
            return compile_afresh(engine, wasm);
        }
    };
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let key = Sha256::new().chain_update(settings.finish().to_le_bytes()).chain_update(sha256).finalize();
    let (name, key) = (hex::encode(&key[..16]), key.into());
    if let Ok(Some(component)) = folder.read(&name).and_then(|entry| load(engine, entry, key)) {
        return Ok(component);
    }
    let component = compile_afresh(engine, wasm)?;
    let (mut entry, mut sum) = (component.serialize()?, Crc::new());
    sum.update(&entry);
    entry.extend(checksum(key, &sum));
    if let Err(error) = folder.write(&name, &entry).and_then(|()| folder.evict()) {
        tracing::debug!(%error, "cannot cache compiled code");
    }
    Ok(component)
}

fn checksum(mut key: [u8; 32], sum: &Crc) -> Checksum {
    key[28..].copy_from_slice(&sum.sum().to_le_bytes());
    key
}

/// None if the entry is damaged. It is mapped, since copying the planner's code takes longer than opening a database.
#[allow(unsafe_code)]
fn load(engine: &Engine, mut entry: File, key: [u8; 32]) -> io::Result<Option<Component>> {
    let (length, mut stored) = (entry.metadata()?.len().saturating_sub(size_of::<Checksum>() as u64), [0; 32]);
    let mut code = CrcReader::new((&entry).take(length));
    io::copy(&mut io::BufReader::with_capacity(1 << 16, &mut code), &mut io::sink())?;
    (&entry).read_exact(&mut stored)?;
    if stored != checksum(key, code.crc()) {
        return Ok(None);
    }
    // SAFETY: the checksum shows that this is what `serialize` wrote, in a file that only this user can write to. An
    // entry is replaced by renaming another, and never changed in place.
    if let Ok(mapped) = unsafe { Component::deserialize_file(engine, format!("/dev/fd/{}", entry.as_raw_fd())) } {
        return Ok(Some(mapped));
    }
    // A file system that is mounted `noexec` maps no code.
    let mut code = Vec::new();
    entry.rewind().and_then(|()| entry.read_to_end(&mut code))?;
    // SAFETY: as above.
    Ok(unsafe { Component::deserialize(engine, code) }.ok())
}
