"""What people typed to their agents, and what they were told. A module an agent."""
