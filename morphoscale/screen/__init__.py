"""The answers of a screen: quality, hits and dose response. The well is the replicate."""
