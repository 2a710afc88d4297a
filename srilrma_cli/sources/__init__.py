"""Finds the sources: how many there are, where each is, and when it sounds."""
