"""The structural causal model: from noise words to values. Nothing here is public."""
