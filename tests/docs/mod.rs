//! The manual says what the program does.

mod bundled_skills;
