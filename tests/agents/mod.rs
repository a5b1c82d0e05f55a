//! Several agents in one gateway.
