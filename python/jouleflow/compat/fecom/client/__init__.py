"""Where early releases of FECoM, named `tool`, kept their folders."""
