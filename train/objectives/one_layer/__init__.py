"""What the one-layer learners share."""
