"""What `import morphoscale as ms` offers: whole runs, and each stage as a function."""
