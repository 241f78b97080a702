"""The story loop: develop, verify, review, commit."""
