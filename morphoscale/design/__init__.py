"""The experiment's design: wells, their treatments, and which are compared with which."""
