"""Folders and files of images, as an inventory of movies and their planes."""
