"""How each system is installed, given work, and checked."""
