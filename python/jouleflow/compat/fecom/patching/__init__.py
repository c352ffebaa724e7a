"""The folders that a patched script asks for."""
