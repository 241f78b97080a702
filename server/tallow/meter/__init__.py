"""Record usage, check the caps, latch and announce, in one transaction."""
