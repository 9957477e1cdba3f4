"""The local page of `worldgen explore`. Nothing here is public.

The page in `static/` sends its `state` to the `server`, whose `worker` process gives the `answers`. Every data set on
the page is made from command-line flags, which also spell its Python line and its command.
"""
