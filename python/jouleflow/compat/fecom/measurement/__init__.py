"""The calls that FECoM inserts into a script."""
