"""An *export* is for other tools: a folder of PNGs, of Parquet files or of tar files, or an HDF5 file.

One process writes it, and it appears only once it is complete.
"""

# In a folder of shards. It is hidden, or Hugging Face and Arrow would take it for data.
SHARD_DESCRIPTION = ".worldgen.json"
