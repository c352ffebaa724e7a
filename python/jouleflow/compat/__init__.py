"""Stand-ins that let programs written for other packages run after a change of import."""
