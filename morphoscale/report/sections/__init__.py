"""The report's sections. Each is a function from `ReportData` to a `Section`."""
