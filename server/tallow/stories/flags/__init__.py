"""Find, by code, the parts of a change that a person should look at. See docs/report.md."""
