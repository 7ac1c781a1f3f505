//! Keeps compiled code between runs. A cache that is damaged, untrusted or cannot be written only costs time.

mod folder;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::Component;

use self::folder::PrivateFolder;
use super::compile_afresh;

pub(super) fn compile(engine: &Engine, folder: &Path, wasm: &[u8]) -> wasmtime::Result<Component> {
    let folder = match PrivateFolder::open(folder) {
        Ok(folder) => folder,
        Err(error) => {
            tracing::warn!(%error, folder = %folder.display(), "passing over the cache of compiled code");
            return compile_afresh(engine, wasm);
        }
    };
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let key = Sha256::new().chain_update(settings.finish().to_le_bytes()).chain_update(wasm).finalize();
    let name = hex::encode(&key[..16]);
    // It is against damage, since only this user can write there. It has the name too, so that an entry under
    // another's is not taken for it.
    let checksum = |code: &[u8]| {
        let mut sum = flate2::Crc::new();
        sum.update(code);
        [&key[..28], &sum.sum().to_le_bytes()].concat()
    };

    if let Ok(entry) = folder.read(&name)
        && let Some((stored, code)) = entry.split_first_chunk::<32>()
        && checksum(code)[..] == stored[..]
    {
        #[allow(unsafe_code)]
        // SAFETY: the checksum shows that this is what `serialize` wrote, in a file that only this user can write to.
        if let Ok(component) = unsafe { Component::deserialize(engine, code) } {
            return Ok(component);
        }
    }
    let component = compile_afresh(engine, wasm)?;
    let code = component.serialize()?;
    if let Err(error) = folder.write(&name, &[&checksum(&code)[..], &code].concat()).and_then(|()| folder.evict()) {
        tracing::debug!(%error, "cannot cache compiled code");
    }
    Ok(component)
}
