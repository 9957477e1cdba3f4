"""From decoded assets to the arrays that the kernel reads. Like the kernel, it gives the same bits on every CPU."""
