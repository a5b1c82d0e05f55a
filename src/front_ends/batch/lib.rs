//! Runs a file of prompts.
