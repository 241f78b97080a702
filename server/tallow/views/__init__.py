"""What a person sees, worked out once for both clients. `editor/` has the editor's own."""
