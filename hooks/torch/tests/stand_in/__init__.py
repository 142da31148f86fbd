"""Stand-ins for devices. They run real CPU operators at once, and are never hardware."""
