vocabulary! {
    /// The SQL that an engine speaks.
    Dialect {
        /// Snowflake.
        Snowflake = "snowflake",
        /// DuckDB.
        DuckDb = "duckdb",
    }
}
