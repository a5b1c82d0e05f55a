//! The Agent Client Protocol, by which an editor talks to the agent.
