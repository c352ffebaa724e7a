"""The kinds of experiment, and running them."""
