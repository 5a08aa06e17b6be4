"""Running the protocol: scoring, checking and timing networks."""
