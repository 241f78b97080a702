"""What a person sees, worked out once for the editor and the terminal."""
