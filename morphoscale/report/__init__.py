"""report.html: one offline page, made from the results tables and a few pictures of cells.

`data` is what goes in. Each module of `sections` turns it into `blocks`, and `page` draws
their charts and fills the templates. Nothing here reads the run folder.
"""
