"""Label-free images to label images, and the training of the small network that does it."""
