"""Where early releases of FECoM, named `tool`, kept the calls that they insert."""
