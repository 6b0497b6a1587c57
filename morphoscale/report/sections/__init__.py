"""The report's sections. Each is a function from `Findings` to a `Section`."""
