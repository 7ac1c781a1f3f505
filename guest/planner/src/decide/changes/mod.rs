//! What a load needs when its rows are more than upserts: slices, timelines and the state that they keep.

pub(crate) mod change_state;
pub(crate) mod slice;
pub(crate) mod timeline;
