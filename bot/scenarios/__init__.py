"""Scenario tests: an operator's claims about authority, checked through the real engine."""
