"""A run in other tools' formats. Each writer takes a `Run` and a path that does not exist yet."""
