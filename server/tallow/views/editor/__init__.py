"""What only an editor shows: diagnostics, notices, the status bar, the Tallow view and charts."""
