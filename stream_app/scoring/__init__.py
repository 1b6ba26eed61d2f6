"""Counting mistakes, and the bounds on them."""
