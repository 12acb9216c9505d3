"""Whole TensorFlow models at realistic size: what they cost to import, and to run."""
