"""Checks a recording and decides how to treat it, before any fit. It ends in a `Plan`."""
