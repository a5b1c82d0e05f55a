//! `hermes batch`: a file of prompts, run side by side.

mod files;
mod limits;
mod lines;
mod resuming;
mod trajectories;
