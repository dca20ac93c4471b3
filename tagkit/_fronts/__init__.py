"""The methods of `Graph` and `View`, a family to a module. They hold no logic."""
