"""What may be kept of real rows, and the statistics through which they are read."""
