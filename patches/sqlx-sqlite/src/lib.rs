compile_error!("this workspace cannot use sqlx's SQLite driver: see patches/sqlx-sqlite/Cargo.toml");
