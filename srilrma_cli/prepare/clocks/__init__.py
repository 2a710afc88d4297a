"""Puts the channels of separate recorders on one clock. `syncing.synchronise` is the way in."""
