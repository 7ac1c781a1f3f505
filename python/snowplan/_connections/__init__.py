"""Sessions on the caller's own connections. `python/src/lent.rs` is the Rust side."""
