"""The user's files, as an inventory of image planes, a plate map or a table of tracked cells."""
