"""The trials table: reading it, checking it, and packing it into arrays."""
