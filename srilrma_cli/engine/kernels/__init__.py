"""Compiled code. Every value in it holds a vector of frequency bins; see `lanes`."""
