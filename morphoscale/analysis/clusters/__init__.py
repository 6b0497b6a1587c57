"""What UPSIDE's clusters hold and do, and the markers that their cells carry."""
