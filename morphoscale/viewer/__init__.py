"""`morphoscale view`: a run in the browser, from the hit list down to one cell.

`open_run` and `open_field` read the run folder. `routes` turns what the other modules make of it
into answers, `server` serves them behind the `guard`, and `static/` is the page.
"""
