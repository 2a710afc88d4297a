"""Scores trial separations and the finished result, with weights fitted on drawn scenes."""
