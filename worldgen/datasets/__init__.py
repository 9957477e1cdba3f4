"""What lies behind a `Dataset`: *sources* of numbered rows, live or stored, *tables* that select and join them, and
the ways to index a table."""
