"""Graphs of text."""
