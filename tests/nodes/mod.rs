//! Several nodes on one PostgreSQL database. These tests run through `scripts/postgres`.
