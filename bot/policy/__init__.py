"""Who is answered, by which agent, and with what authority: pure functions of a loaded workspace."""
