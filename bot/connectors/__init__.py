"""One package for each platform. None of them knows another."""
