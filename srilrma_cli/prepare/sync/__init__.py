"""Puts the channels of separate recorders on one clock. Start at `recorders.synchronise`.

A clock differs from the common time by an offset, a sampling-rate offset (SRO) that makes it
drift, and jumps where a recorder lost samples. A lag is how much later a sound lies in one track
than in another.
"""
