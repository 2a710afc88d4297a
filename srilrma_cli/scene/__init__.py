"""Detectors that propose who sounds where and when. None of them decides."""
