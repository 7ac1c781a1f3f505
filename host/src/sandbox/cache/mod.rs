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
    let key = Sha256::new().chain_update(settings.finish().to_le_bytes()).chain_update(wasm);
    let name = hex::encode(&key.clone().finalize()[..16]);
    // The checksum covers the key too, so an entry under another's name is not taken for it.
    let checksum = |code: &[u8]| key.clone().chain_update(code).finalize();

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
