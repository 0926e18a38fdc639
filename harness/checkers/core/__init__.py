"""What the checkers are built from."""
