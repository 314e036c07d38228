"""What is known of values at each step of a function: null or not, constants, ranges, lengths and keys."""
