"""The studio's kernel. `kernel` has the steps of one image; z is up, and light is linear until `film` shows it."""
