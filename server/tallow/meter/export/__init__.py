"""Send the ledger's sums to a team's collector over OTLP. Only `otlp.py` imports OpenTelemetry."""
