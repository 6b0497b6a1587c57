"""Tables of tracked cells, for people who bring their own tracker."""
