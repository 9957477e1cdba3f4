"""What lies behind a `Dataset`: a *source* of numbered rows, live or stored, and the ways to index it."""
