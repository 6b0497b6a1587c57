"""Each instrument's own way to name and store images.

A folder convention is a function from (images, all files, settings) to the images that it
recognises. A file format has one function that describes a file and one that opens it.
"""
