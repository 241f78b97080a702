"""What an agent printed, as the things that it said and did."""
