"""Learned shape and texture: aligned crops, two VAEs, and what UPSIDE builds on their codes."""
