"""One module for each stage. Each builds its Dask graph from the science packages and the store."""
